"""A 3-D mesh of a face, which gives its pose and expression."""
