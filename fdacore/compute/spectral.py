"""The spectral embedding of a graph."""

import numpy as np
from scipy.linalg import eigh

from fdacore.compute.arrays import Floats


def spectral_embedding(links: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` smallest eigenvalues of the normalised Laplacian, and their eigenvectors."""
    roots = np.sqrt(links.sum(axis=1))
    laplacian = np.eye(len(links)) - links / roots / roots[:, None]
    values, vectors = eigh(laplacian, subset_by_index=(0, min(count, len(links)) - 1))
    return values, vectors
