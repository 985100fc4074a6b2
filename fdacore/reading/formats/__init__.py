"""From the bytes of a file to tables of cells, or straight to curves."""
