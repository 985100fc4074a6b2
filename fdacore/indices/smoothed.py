"""A reference of smoothed curves, in which values that differ only by rounding are tied."""

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.indices.reference import Reference, fit_reference
from fdacore.smoothing.functions import Smoothed

# A curve smoothed alone rounds differently than in a batch, yet must still tie with itself.
_TIE = 1e-9


def reference_of(curves: Smoothed, order: int, weights: Floats) -> Reference:
    values = curves.on_grid(order)
    # The derivative of a straight line is all rounding error, whose size the curves' own sets.
    step = np.ptp(curves.scaled(curves.grid)) / curves.coefficients.shape[-1]
    rounding = 1e-13 * np.median(np.abs(curves.coefficients[:, 0]).max(axis=1)) / step**order
    spread = np.median(np.abs(values - np.median(values)).max(axis=1))
    return fit_reference(values, weights, max(_TIE * spread, rounding))
