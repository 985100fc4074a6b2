"""A patient's visits as the few sums that the likelihood needs, whatever their number and times."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from fdacore.compute.arrays import Floats
from fdacore.smoothing.basis import Basis, BSplines
from fdacore.smoothing.domain import Domain
from fdacore.smoothing.functions import Functions
from fdacore.storage.state import State

FUNCTIONS = 12
_SPLINES = 25
_CUBIC = 4
# A value counts as at most this many spreads from the level, so that its square stays in range.
_FURTHEST = 1e6
# Among values that lie this many spreads apart, a class could fit equal ones without any error.
_COARSE = 0.25


@dataclass(frozen=True)
class VisitBasis(State, tag="visit-basis"):
    """One channel's functions, smoothest first and orthonormal over the training visits."""

    basis: Basis
    functions: Floats
    """Their coefficients. The first is 1; those beyond the number of distinct times are 0.

    All are 0 in a channel that never varied or is derived, whose visits then count for nothing.
    """
    level: float
    spread: float
    is_derived: bool = False
    """Other channels determine this one."""
    rounding: float = 0.0
    """For coarse scores: the variance of the rounding error, in squared spreads."""
    log_offset: float = 0.0
    """Above 0, the law is of log(value + this), and a negative value counts as 0."""

    def log_jacobian(self, grams: Floats) -> float:
        """Added to a log-likelihood of these scaled values, it gives one in their own units."""
        count, total = grams[0, 0].sum(), grams[0, -1].sum()
        logarithms = count * self.level + self.spread * total if self.log_offset else 0.0
        return float(-count * np.log(self.spread) - logarithms)

    def sums(self, axis: Floats, values: Floats) -> Floats:
        """The upper triangle of [F y]'[F y], for functions F and scaled values y at the visits."""
        values, seen = _on_scale(values, self.log_offset), ~np.isnan(values)
        scaled = np.where(seen, (values - self.level) / self.spread, 0.0).clip(
            -_FURTHEST, _FURTHEST
        )
        scaled *= self.functions.any()
        rows, columns = np.triu_indices(len(self.functions) + 1)
        at = Functions(self.basis, self.functions).at(axis) if len(axis) else self.functions[:, :0]
        of_times = columns < len(at)
        sums = np.empty((len(values), len(rows)))
        sums[:, of_times] = seen @ (at[rows[of_times]] * at[columns[of_times]]).T
        # The expected square, had each score been drawn from the interval that it stands for.
        squares = np.sum(scaled**2, axis=1) + self.rounding * sums[:, 0]
        sums[:, ~of_times] = np.column_stack([scaled @ at.T, squares])
        return sums


def _on_scale(values: Floats, log_offset: float) -> Floats:
    return np.log(np.maximum(values, 0) + log_offset) if log_offset else values


def learn_visit_basis(domain: Domain, values: Floats, log_offset: float = 0.0) -> VisitBasis:
    """`values` lie on the domain's axis. After a cubic come Demmler and Reinsch's splines."""
    values, seen = _on_scale(values, log_offset), np.isfinite(values)
    axis, shares = domain.axis, seen.sum(axis=0) / seen.sum()
    periodic = domain.period is not None
    basis = (
        domain.basis(_SPLINES)
        if periodic
        else BSplines.on_grid(axis, _SPLINES, log_offset=domain.log_offset)
    )
    design = basis.design(axis).toarray() * np.sqrt(shares)[:, None]
    gram, roughness = design.T @ design, basis.roughness_matrix
    functions = eigh(gram, gram + roughness / np.trace(roughness))[1][:, ::-1]
    if not periodic:
        points = np.interp(np.linspace(0, len(axis) - 1, 4 * _SPLINES), range(len(axis)), axis)
        along = domain.scaled(points)
        powers = np.vander((along - along[0]) / basis.length - 0.5, _CUBIC, increasing=True)
        functions[:, :_CUBIC] = np.linalg.lstsq(basis.design(points).toarray(), powers)[0]
    functions = functions[:, : min(FUNCTIONS, np.count_nonzero(shares))]
    triangle = np.asarray(np.linalg.qr(design @ functions, mode="r"))
    # Times that nearly coincide, or a cycle's two ends, support no function of their own.
    count = int(np.cumprod(abs(triangle.diagonal()) > 1e-7).sum())
    triangle = triangle[:count, :count] * np.sign(triangle.diagonal()[:count, None])
    orthonormal = np.zeros((FUNCTIONS, basis.size))
    orthonormal[:count] = np.linalg.solve(triangle.T, functions[:, :count].T)
    level = np.median(values[seen])
    distances = abs(values[seen] - level)
    spread = np.quantile(distances, 0.68) or distances.mean() or 1.0
    steps = np.diff(np.unique(values[seen])) / spread
    rounding = float(steps.min() ** 2 / 12) if len(steps) and steps.min() > _COARSE else 0.0
    orthonormal *= distances.any()
    return VisitBasis(
        basis, orthonormal, float(level), float(spread), rounding=rounding, log_offset=log_offset
    )


def as_grams(sums: Floats) -> Floats:
    """Sums of (patients, channels, products) as matrices: (channels, size, size, patients)."""
    size = int(np.sqrt(2 * sums.shape[-1]))
    places = np.zeros((size, size), int)
    places[np.triu_indices(size)] = np.arange(sums.shape[-1])
    return np.ascontiguousarray(sums.transpose(1, 2, 0)[:, np.maximum(places, places.T)])
