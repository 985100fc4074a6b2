"""A table and its spec into curves. Nothing here is guessed."""
