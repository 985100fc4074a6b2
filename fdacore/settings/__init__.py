"""The one tree of settings behind the command line, TOML files, forms and cache keys."""
