"""A watched folder's results: the record of its files, their kept curves, and model versions."""
