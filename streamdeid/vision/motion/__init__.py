"""Find what moves in front of a fixed camera."""
