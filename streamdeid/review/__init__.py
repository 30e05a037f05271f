"""A local page on which a person corrects the tracks of one file."""
