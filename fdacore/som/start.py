"""The data's principal axes, where the prototypes start, and which way a line of them runs."""

from dataclasses import dataclass

import numpy as np

from fdacore.compute.arrays import Floats

_SAMPLE = 2000  # Curves enough to find the leading axes.
_MAX_AXES = 32


@dataclass(frozen=True)
class Axes:
    mean: Floats
    vectors: Floats
    """Unit rows, in falling order of spread. There are none if all curves are the same."""
    deviations: Floats


def direction(vectors: Floats) -> Floats:
    """The sign rule: +1 for a vector that points up, else -1.

    The weights are uneven so that centred and symmetric vectors have a direction too.
    """
    weights = np.sqrt(np.linspace(1, 2, vectors.shape[-1]))
    return np.where(vectors @ weights < 0, -1.0, 1.0)


def principal_axes(features: Floats) -> Axes:
    """The leading axes of the first rows, which draw order makes a random sample."""
    sample = features[:_SAMPLE]
    mean = sample.mean(axis=0)
    scaled = sample - mean
    scale = np.abs(scaled).max() or 1.0
    scaled /= scale
    is_wide = len(scaled) < scaled.shape[1]
    squares, vectors = np.linalg.eigh(scaled @ scaled.T if is_wide else scaled.T @ scaled)
    # An axis of rounding noise is no axis.
    leading = np.flatnonzero(squares > 1e-12 * squares[-1])[::-1][:_MAX_AXES]
    lengths, vectors = np.sqrt(squares[leading]), vectors.T[leading]
    if is_wide:
        vectors = vectors @ scaled / lengths[:, None]
    return Axes(mean, vectors * direction(vectors)[:, None], lengths * scale / len(scaled) ** 0.5)


def principal_start(axes: Axes, positions: Floats) -> Floats:
    """Prototypes spread over the mean +- 2 SD of two axes, the first along the longer side."""
    spans = np.ptp(positions, axis=0)
    start = np.tile(axes.mean, (len(positions), 1))
    sides = np.argsort(-spans, stable=True)
    for side, vector, deviation in zip(sides, axes.vectors, axes.deviations, strict=False):
        if spans[side]:
            start += np.outer(4 * positions[:, side] / spans[side] - 2, deviation * vector)
    return start
