"""What code computed a result."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

import fdacore

_LIBRARIES = (
    "numpy",
    "scipy",
    "scikit-learn",
    "numba",
    "pandas",
    "matplotlib",
    "xarray",
    "pyarrow",
    "python-calamine",
)


@cache
def code_fingerprint() -> str:
    """Of the source and the libraries that shape results. Prefect sees a task's body alone."""
    digest = hashlib.sha256(" ".join(map(version, _LIBRARIES)).encode())
    for folder in (Path(fdacore.__file__).parent, Path(__file__).parent):
        for file in sorted(folder.rglob("*")):
            if file.suffix in (".py", ".html", ".css", ".js"):
                digest.update(file.read_bytes())
    return digest.hexdigest()
