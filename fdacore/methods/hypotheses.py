"""Test-based k-means: a reconstruction of the method of Zambom, Collazos and Dias (2019).

Each row is read as a curve on an even grid. It joins the centre that it resembles most under a
test of parallelism and a test of equal means.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.interpolate import BSpline
from sklearn.cluster import kmeans_plusplus

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.jit import kernel
from fdacore.errors import InputError
from fdacore.methods.base import Assigner, Problem, assign_in_blocks
from fdacore.methods.kmeans import fit_kmeans
from fdacore.methods.linkage import fit_linkage

Start = Literal["random", "kmeans", "ward", "plusplus"]

_N_BASIS = 10
_WINDOW = 9
_CRITICAL = 1.96
_MAX_ROUNDS = 50
# The least variance, in a typical deviation squared, so that noiseless curves divide by no zero.
_FLOOR = 1e-18


@kernel()
def parallelism(curves: Floats, centres: Floats, window: int) -> Floats:
    """The statistic T of each curve and centre: an analysis of variance over moving windows."""
    r, m = curves.shape[1], window
    n_windows = r - m + 1
    statistics = np.empty((len(curves), len(centres)))
    gap = np.empty(r)
    for row in range(len(curves)):
        for centre in range(len(centres)):
            # T ignores the gap's level, and without it the sums below keep their digits.
            level = curves[row, 0] - centres[centre, 0]
            for j in range(r):
                gap[j] = curves[row, j] - centres[centre, j] - level
            total = squares = all_totals = all_totals_squared = all_squares = 0.0
            for j in range(r):
                leaving = gap[j - m] if j >= m else 0.0
                total += gap[j] - leaving
                squares += gap[j] ** 2 - leaving**2
                if j >= m - 1:
                    all_totals += total
                    all_totals_squared += total**2
                    all_squares += squares
            between = (all_totals_squared - all_totals**2 / n_windows) / (m * (n_windows - 1))
            within = (all_squares - all_totals_squared / m) / (n_windows * (m - 1))
            products = 0.0
            for j in range(1, r - 2):
                products += ((gap[j] - gap[j - 1]) * (gap[j + 2] - gap[j + 1])) ** 2
            noise = max(np.sqrt(products / (4 * (r - 3))), _FLOOR)
            statistics[row, centre] = abs(between - within) / noise
    statistics *= np.sqrt(n_windows * 3 * (m - 1) / (2 * m * (2 * m - 1)))
    return statistics


def combine(parallel: Floats, level: Floats, critical: float = _CRITICAL) -> Floats:
    """Score by the one test that tells the centres apart, or else by both. Lower is closer."""
    many_parallel = (parallel < critical).sum(axis=1, keepdims=True) >= 2
    many_level = (level < critical).sum(axis=1, keepdims=True) >= 2
    both = sum(part / part.max(axis=1, keepdims=True).clip(min=1e-6) for part in (parallel, level))
    return np.where(many_parallel == many_level, both, np.where(many_parallel, level, parallel))


@dataclass(frozen=True)
class HypothesisCentres(Assigner, tag="test-based"):
    centres: Floats
    splines: Floats
    """Orthonormal columns that span the smooth curves."""
    unit: float
    """A typical deviation. Curves and centres are measured in it, so fourth powers stay finite."""
    window: int = _WINDOW
    critical: float = _CRITICAL

    def assign(self, features: Floats) -> Ints:
        curves = np.ascontiguousarray(features, np.float64) / self.unit
        return assign_in_blocks(self._closest, curves, 2048)

    def _closest(self, curves: Floats) -> Ints:
        parallel = parallelism(curves, self.centres, self.window)
        return np.asarray(combine(parallel, self.equal_means(curves), self.critical).argmin(axis=1))

    def equal_means(self, curves: Floats) -> Floats:
        """The statistic W of each smoothed curve and centre."""
        r = curves.shape[1]
        means = curves.mean(axis=1, keepdims=True)  # Smoothing keeps a curve's mean.
        variances = np.square((curves - means) @ self.splines).sum(axis=1, keepdims=True) / (r - 1)
        pooled = (variances + self.centres.var(axis=1, ddof=1)).clip(min=_FLOOR)
        return np.asarray(np.abs(means - self.centres.mean(axis=1)) / np.sqrt(pooled / r))


def fit_test_based(problem: Problem, start: Start) -> HypothesisCentres:
    curves = problem.features
    if curves.shape[1] < _N_BASIS:
        raise InputError(
            f"Test-based k-means reads the features as a curve of at least {_N_BASIS} points, and "
            f"this view has {curves.shape[1]}. Use --view values, or another --method."
        )
    splines = _orthonormal_splines(curves.shape[1])
    deviations = np.abs(curves - np.median(curves, axis=0)).max(axis=1)
    unit = float(np.median(deviations[deviations > 1e-12 * deviations.max()]))
    smooth = curves / unit @ splines @ splines.T
    centres = _first_centres(replace(problem, features=smooth), start)
    rule = HypothesisCentres(centres, splines, unit)
    for _ in range(_MAX_ROUNDS):
        centres = _moved(rule.centres, smooth, rule.assign(curves))
        if np.array_equal(centres, rule.centres):
            break
        rule = replace(rule, centres=centres)
    return rule


def _orthonormal_splines(n_points: int) -> Floats:
    knots = np.pad(np.linspace(0, 1, _N_BASIS - 2), 3, mode="edge")
    design = BSpline.design_matrix(np.linspace(0, 1, n_points), knots, 3).toarray()
    return np.asarray(np.linalg.qr(design).Q)


def _first_centres(problem: Problem, start: Start) -> Floats:
    rows, k = problem.features, problem.k
    match start:
        case "random":
            # No repeats, since two equal centres would never part.
            shuffled = np.random.default_rng(problem.seed).permutation(rows)
            _, first_seen = np.unique(shuffled, axis=0, return_index=True)
            return np.asarray(shuffled[np.resize(np.sort(first_seen), k)])
        case "plusplus":
            _, chosen = kmeans_plusplus(rows - rows.mean(axis=0), k, random_state=problem.seed)
            return np.asarray(rows[chosen])
        case "kmeans":
            return fit_kmeans(problem).points
        case "ward":
            return _moved(rows[:k], rows, fit_linkage(problem, "ward").clusters)


def _moved(centres: Floats, rows: Floats, clusters: Ints) -> Floats:
    """Each centre at the mean of its rows. One without rows stays."""
    moved = centres.copy()
    for cluster in np.unique(clusters):
        moved[cluster] = rows[clusters == cluster].mean(axis=0)
    return moved
