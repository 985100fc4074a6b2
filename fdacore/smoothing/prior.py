"""What a sample says about a curve before its points are seen, and the fit that uses it."""

from dataclasses import dataclass

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.compute.threads import spans
from fdacore.smoothing.basis import Basis
from fdacore.smoothing.domain import Domain, thin
from fdacore.smoothing.functions import Functions
from fdacore.smoothing.kernels import normal_equations
from fdacore.storage.state import State

# The noise is taken as at least this share of the curves' spread, so that solves stay stable.
LEAST_NOISE = 1e-5
_MODES = 10
# Sizes differ widely if the largest twentieth of the curves are this many times the smallest.
_WIDE_RATIO = 30
# Fewer points than this may all lie near 0 by chance, and say little of a curve's size.
_SIZE_POINTS = 4


@dataclass(frozen=True)
class Prior(State, tag="prior"):
    """A Gaussian law of the coefficients."""

    mean: Floats
    modes: Floats
    """(modes, functions): the ways in which curves vary, one SD of each over the noise's SD."""
    usual: Floats | None = None
    """The usual curve, where that is not the mean."""

    @property
    def usual_curve(self) -> Floats:
        return self.mean if self.usual is None else self.usual

    def at_any_size(self, usual_size: float | None) -> "Prior":
        """A law of curves of size 1, made such that a multiple of a curve gets that multiple's fit.

        The mean becomes one more way to vary, and a far freer one than any other.
        """
        if usual_size is None:
            return self
        freedom = 10 * max(abs(self.modes).max(), 1.0)
        modes = np.vstack([freedom * self.mean, self.modes])
        return Prior(np.zeros_like(self.mean), modes, usual_size * self.mean)

    @classmethod
    def of_fits(cls, coefficients: Floats, residuals: Floats) -> "Prior":
        """The leading principal components of curves that were fitted alone."""
        mean = coefficients.mean(axis=0)
        scale = abs(coefficients).max() or 1.0
        deviations = (coefficients - mean) / (scale * np.sqrt(len(coefficients)))
        _, spreads, directions = np.linalg.svd(deviations, full_matrices=False)
        left_over = np.sum(spreads[_MODES:] ** 2) / len(mean)
        noise = max(np.sqrt(left_over + np.mean((residuals / scale) ** 2)), LEAST_NOISE)
        return cls(mean, spreads[:_MODES, None] / noise * directions[:_MODES])

    def expect(self, basis: Basis, axis: Floats, values: Floats) -> Floats:
        """Each curve's expected coefficients given its points (the best linear predictor)."""
        shapes = np.ascontiguousarray(Functions(basis, self.modes).at(axis).T)
        usual = Functions(basis, self.mean[None]).at(axis)
        first, size = np.zeros(len(axis), np.intp), len(self.modes)
        coefficients = np.empty((len(values), basis.size))
        for rows in spans(len(values), 512):
            products, sums = normal_equations(first, shapes, size, values[rows] - usual)
            scores = np.linalg.solve(products + np.eye(size), sums[..., None])[..., 0]
            coefficients[rows] = self.mean + scores @ self.modes
        return coefficients

    def bridge(
        self, domain: Domain, basis: Basis, axis: Floats, values: Floats, reach: float
    ) -> tuple[Floats, Floats]:
        """The axis and values, with a value at each anchor further than `reach` from any point.

        That value is the expected curve, moved to meet the points on either side of the gap.
        """
        anchors = domain.axis[thin(len(domain.axis), 2 * basis.size)]
        joint = np.union1d(axis, anchors)
        bridged = np.full((len(values), len(joint)), np.nan)
        bridged[:, np.searchsorted(joint, axis)] = values
        expected = Functions(basis, self.expect(basis, axis, values)).at(joint)
        places = np.searchsorted(joint, anchors)
        along, anchors = domain.scaled(joint), domain.scaled(anchors)
        for curve, guess in zip(bridged, expected, strict=True):
            seen = ~np.isnan(curve)
            points = along[seen]
            far = places[
                points.searchsorted(anchors - reach) == points.searchsorted(anchors + reach)
            ]
            curve[far] = guess[far] + np.interp(along[far], points, (curve - guess)[seen])
        return joint, bridged


def sizes_of(curves: Floats) -> Floats:
    """Each curve's mean absolute value, as a column that is safe to divide by."""
    counts = np.maximum(np.sum(~np.isnan(curves), axis=1), 1)
    return np.asarray(np.maximum(np.nansum(abs(curves), axis=1) / counts, 1e-300)[:, None])


def relative_size(curves: Floats) -> float | None:
    """The median size, if sizes differ so widely that one law would drown the small curves."""
    telling = (np.sum(~np.isnan(curves), axis=1) >= _SIZE_POINTS) & (abs(curves) > 0).any(axis=1)
    if 2 * telling.sum() < len(curves):
        return None
    small, usual, large = np.quantile(sizes_of(curves[telling]), [0.05, 0.5, 0.95])
    return float(usual) if large > _WIDE_RATIO * small else None
