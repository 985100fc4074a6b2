"""From a table and its TableSpec to curves. Nothing is guessed here."""
