"""The data's principal axes, where the prototypes start, and which way a line of them runs."""

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.compute.pca import Components, principal_components

_SAMPLE = 2000  # Curves enough to find the leading axes.
_MAX_AXES = 32


def direction(vectors: Floats) -> Floats:
    """The sign rule: +1 for a vector that points up, else -1.

    The weights are uneven so that centred and symmetric vectors have a direction too.
    """
    weights = np.sqrt(np.linspace(1, 2, vectors.shape[-1]))
    return np.where(vectors @ weights < 0, -1.0, 1.0)


def principal_axes(features: Floats) -> Components:
    """The leading axes of the first rows, which draw order makes a random sample."""
    mean, deviations, axes = principal_components(features[:_SAMPLE], _MAX_AXES)
    return Components(mean, deviations, axes * direction(axes.T))


def principal_start(leading: Components, positions: Floats) -> Floats:
    """Prototypes spread over the mean +- 2 SD of two axes, the first along the longer side."""
    spans = np.ptp(positions, axis=0)
    start = np.tile(leading.mean, (len(positions), 1))
    sides = np.argsort(-spans, stable=True)
    for side, vector, deviation in zip(sides, leading.axes.T, leading.deviations, strict=False):
        if spans[side]:
            start += np.outer(4 * positions[:, side] / spans[side] - 2, deviation * vector)
    return start
