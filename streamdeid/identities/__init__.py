"""Who a track shows: people to keep, and people to give the same stranger again."""
