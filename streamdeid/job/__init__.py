"""Whole jobs: the stages in order, over files or a caller's frames."""
