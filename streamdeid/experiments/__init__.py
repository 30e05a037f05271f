"""Measure privacy and utility on a folder of portraits, beside baselines."""
