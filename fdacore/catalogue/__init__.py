"""The tables of views and methods, light enough to import for `--help`."""
