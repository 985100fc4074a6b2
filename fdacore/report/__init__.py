"""Self-contained pages: the report of a run, and the state of an inbox."""
