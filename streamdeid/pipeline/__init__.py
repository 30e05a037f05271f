"""The stages that a frame goes through, the chain that joins them, and its two runners."""
