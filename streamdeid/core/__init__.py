"""The few records and helpers that every part shares."""
