"""Views that reweigh the ways in which a sample's curves differ, so that small ones count too."""

from dataclasses import dataclass

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.compute.pca import principal_components
from fdacore.smoothing.functions import Smoothed
from fdacore.views.base import View
from fdacore.views.scales import cell_matrix, filters, negligible

_COMPONENTS = 20


@dataclass(frozen=True)
class LinearView(View, tag="linear-view"):
    origin: Floats
    matrix: Floats
    """Takes coefficients, less the origin, to features."""

    def apply(self, curves: Smoothed) -> Floats:
        return np.asarray((curves.coefficients[:, 0] - self.origin) @ self.matrix)


def fit_balanced(sample: Smoothed) -> View:
    """The leading principal components, each divided by the root of its standard deviation."""
    coefficients = sample.coefficients[:, 0]
    root = sample.basis.cholesky.T
    _, spreads, axes = principal_components(coefficients @ root, _COMPONENTS)
    weights = np.divide(1, np.sqrt(spreads), out=np.zeros_like(spreads), where=spreads > 0)
    return LinearView(coefficients.mean(axis=0), root @ (axes * weights))


def fit_multiscale(sample: Smoothed) -> View:
    """The values, and the slope and curvature at each scale, all with the same total variance."""
    coefficients = sample.coefficients[:, 0]
    origin, to_cells = coefficients.mean(axis=0), cell_matrix(sample)
    cells = (coefficients - origin) @ to_cells
    spreads = np.sqrt(np.mean((cells @ filters()) ** 2, axis=(1, 2)))
    varies = spreads > negligible(coefficients @ to_cells)
    joined = np.hstack(tuple(filters() / np.where(varies, spreads, np.inf)[:, None, None]))
    # The triangular factor gives the same distances with a seventh of the columns.
    root = np.asarray(np.linalg.qr(joined.T, mode="r")).T
    return LinearView(origin, to_cells @ root @ principal_components(cells @ root, _COMPONENTS)[2])
