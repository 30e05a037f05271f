"""Measurements of speed, endurance and privacy. Each runs as `python -m pipelines.benchmarks.NAME`."""
