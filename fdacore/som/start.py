"""Where the prototypes start, and which way a line of them runs."""

import numpy as np

from fdacore.arrays import Floats

_SAMPLE = 2000  # Curves enough to find two axes.


def direction(vectors: Floats) -> Floats:
    """The sign rule: +1 for a vector that points up, else -1.

    The weights are uneven so that centred and symmetric vectors have a direction too.
    """
    weights = np.sqrt(np.linspace(1, 2, vectors.shape[-1]))
    return np.where(vectors @ weights < 0, -1.0, 1.0)


def principal_start(features: Floats, positions: Floats) -> Floats:
    """Prototypes spread over the mean +- 2 SD of the leading axes, the first on the longer side."""
    sample = features[:_SAMPLE]
    mean = sample.mean(axis=0)
    spans = np.ptp(positions, axis=0)
    start = np.tile(mean, (len(positions), 1))
    for side, axis in zip(
        np.argsort(-spans, stable=True), _leading_axes(sample - mean), strict=False
    ):
        if spans[side]:
            start += np.outer(4 * positions[:, side] / spans[side] - 2, axis)
    return start


def _leading_axes(centred: Floats) -> Floats:
    """Up to two principal axes as rows, each as long as the standard deviation along it."""
    scale = np.abs(centred).max() or 1.0
    scaled = centred / scale
    if len(scaled) < scaled.shape[1]:
        squares, scores = np.linalg.eigh(scaled @ scaled.T)
        axes = scores.T[:-3:-1] @ scaled
    else:
        squares, vectors = np.linalg.eigh(scaled.T @ scaled)
        axes = (vectors * np.sqrt(np.abs(squares))).T[:-3:-1]
    axes = axes[squares[:-3:-1] > 1e-12 * squares[-1]]  # An axis of rounding noise is no axis.
    deviations: Floats = axes * direction(axes)[:, None] * scale / np.sqrt(len(scaled))
    return deviations
