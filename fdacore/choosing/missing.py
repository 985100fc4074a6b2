"""Groupings that only tell which values are missing.

A filled stretch has no noise and leans towards the mean, and most views can see that.
"""

import numpy as np

from fdacore.choosing.score import explained_share
from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.pca import principal_components

_PATTERNS = 3
# Shares of variance, beyond chance: of the values by a pattern, and of a pattern by the clusters.
_RELATED, _FOLLOWED = 0.1, 0.2


def unrelated_patterns(signal: Floats) -> Floats:
    """The main ways in which curves lack values, but for those that go with the measured ones.

    Each is a column, with mean 0 and length 1.
    """
    values = signal.reshape(len(signal), -1)
    seen = ~np.isnan(values)
    if (seen == seen[0]).all():
        return np.zeros((len(values), 0))
    lacking = seen[:, seen.any(axis=0) & ~seen.all(axis=0)].astype(float)
    patterns = principal_components(lacking, _PATTERNS).scores(lacking)
    patterns /= np.linalg.norm(patterns, axis=0)
    usable = seen.sum(axis=0) > 3
    related = [
        _squared_correlation(values[:, usable], pattern) > _RELATED for pattern in patterns.T
    ]
    return np.asarray(patterns[:, ~np.array(related)])


def follows(clusters: Ints, patterns: Floats) -> bool:
    return any(explained_share(clusters, pattern) > _FOLLOWED for pattern in patterns.T)


def _squared_correlation(values: Floats, pattern: Floats) -> float:
    """The mean squared correlation of a point's values with the pattern, less that of chance."""
    seen = ~np.isnan(values)
    own, other = (
        np.nan_to_num(part - np.nanmean(part, axis=0))
        for part in (values, np.where(seen, pattern[:, None], np.nan))
    )
    squares, other_squares = np.square(own).sum(axis=0), np.square(other).sum(axis=0)
    # A point is weighed by the variance of the pattern among the curves that have it.
    weights = np.where(squares > 0, other_squares, 0)
    shared = (own * other).sum(axis=0) ** 2 / np.where(squares > 0, squares, np.inf)
    chance = weights / (seen.sum(axis=0) - 1)
    return float((shared - chance).sum() / max(weights.sum(), 1e-9))
