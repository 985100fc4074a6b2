"""Peaks that cross-validation takes for noise, and the fit that keeps them.

Cross-validation minimises the mean error, to which a narrow peak adds little.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fdacore.compute.arrays import Bools, Floats
from fdacore.smoothing.functions import Functions
from fdacore.smoothing.separate import LeastSquares

# The largest of n Gaussian errors is near sqrt(2 log n) SDs. A peak is this many SDs beyond that.
_BEYOND_NOISE = 3.0
_MAD_TO_SD = 1.4826
# An error under this share of a curve's own range is no peak, however quiet the curve.
_VISIBLE = 0.01
# Peaks in no more than this share of the curves, or in one curve, are faults.
_RARE = 0.05
# Noise may vary along the axis, so it is measured among this many points on either side too.
_NEARBY = 12


@dataclass(frozen=True)
class LostPeaks:
    """The curves of one channel from which a fit cuts more than noise."""

    curves: Floats
    places: Bools
    heights: Floats
    """What that fit cuts at each of the places."""

    def share_lost(self, squares: LeastSquares, penalty: float) -> float:
        """How much of the usual peak another fit still cuts."""
        return float(np.median(_errors(squares, self.curves, penalty)[self.places] / self.heights))


def find_lost_peaks(squares: LeastSquares, curves: Floats, penalty: float) -> LostPeaks | None:
    errors = _errors(squares, curves, penalty)
    ranges = np.nanmax(curves, axis=1) - np.nanmin(curves, axis=1)
    limit = _MAD_TO_SD * (np.sqrt(2 * np.log(curves.shape[1])) + _BEYOND_NOISE)
    places = errors > np.maximum(limit * np.nanmedian(errors, axis=1), _VISIBLE * ranges)[:, None]
    if places.any():
        padded = np.pad(errors, ((0, 0), (_NEARBY, _NEARBY)), constant_values=np.nan)
        nearby = sliding_window_view(padded, 2 * _NEARBY + 1, axis=1)[places]
        places[places] = errors[places] > limit * np.nanmedian(nearby, axis=1)
    peaked = places.any(axis=1)
    if peaked.sum() <= max(1, _RARE * len(curves)):
        return None
    return LostPeaks(curves[peaked], places[peaked], errors[places])


def _errors(squares: LeastSquares, curves: Floats, penalty: float) -> Floats:
    return abs(
        curves - Functions(squares.basis, squares.solve(curves, penalty)[0]).at(squares.axis)
    )
