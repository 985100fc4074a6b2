"""Cluster curves without labels, explain the groups, and assign new data."""

from pathlib import Path as _Path

__version__ = "0.1.0"

# In a checkout, tasks/, flows/ and deployments/ lie beside this folder; in a wheel, inside it.
if not (_Path(__file__).parent / "tasks").is_dir():
    __path__.append(str(_Path(__file__).parent.parent))
