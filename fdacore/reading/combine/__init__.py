"""From the curves of tables and files to one sample."""
