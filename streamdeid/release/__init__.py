"""Whole archives: resumable, recorded and checked."""
