"""Measure privacy and utility on a folder of people's photos and videos, beside baselines."""
