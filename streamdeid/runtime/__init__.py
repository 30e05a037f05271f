"""Run stages in threads."""
