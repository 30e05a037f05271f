"""What takes the place of a region: a mask, or a stranger."""
