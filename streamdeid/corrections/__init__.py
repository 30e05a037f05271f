"""Tracks as a file that a person can correct, and the stages that record and replay them."""
