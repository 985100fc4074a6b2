"""From a table to its TableSpec. Every guess of the reader about a table is made here."""
