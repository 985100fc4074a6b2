"""A mixture of mixed-effects splines, fitted to sparse visits (James and Sugar, 2003)."""
