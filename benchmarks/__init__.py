"""Measurements of speed and accuracy. `python -m benchmarks` runs those of speed."""
