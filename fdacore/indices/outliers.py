"""Outliers within one cluster: by shape (the outliergram) and by magnitude (functional boxplot)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fdacore.compute.arrays import Bools, Floats
from fdacore.indices.reference import Indices, Reference, fit_reference
from fdacore.storage.state import State

MIN_CURVES = 10  # Quartiles and envelopes of fewer curves say little.
_WHISKER = 1.5
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Fences(State, tag="fences"):
    """The limits of one cluster's ordinary curves; infinite if it is too small to judge."""

    n_curves: int
    shape_limit: float
    """How far below the parabola a curve's MBD may lie."""
    lower: Floats
    upper: Floats


class Outliers(NamedTuple):
    shape: Bools
    magnitude: Bools
    mei: Floats
    mbd: Floats


def parabola(mei: Floats, n_curves: int) -> Floats:
    """The MBD of a curve with this MEI that crosses no other: the outliergram's upper edge."""
    at_or_above = n_curves * (1 - mei)
    pairs = at_or_above * (n_curves + 1 - at_or_above) - 1
    return 2 * pairs / max(n_curves * (n_curves - 1), 1)


def fit_fences(values: Floats, weights: Floats, tolerance: float) -> Fences:
    """Learn the limits from the (curves, points) of one cluster."""
    if len(values) < MIN_CURVES:
        unbounded = np.full(values.shape[1], np.inf)
        return Fences(len(values), np.inf, -unbounded, unbounded)
    indices = fit_reference(values, weights, tolerance).modified_indices(values)
    first, third = np.quantile(_shortfall(indices, len(values)), [0.25, 0.75])
    shape_limit = float(third + _WHISKER * (third - first)) + _ROUNDING

    deepest = values[indices["MBD"] >= np.median(indices["MBD"]) - _ROUNDING]
    lower, upper = deepest.min(axis=0), deepest.max(axis=0)
    margin = _WHISKER * (upper - lower) + tolerance
    return Fences(len(values), shape_limit, lower - margin, upper + margin)


def flag_outliers(fences: Fences, reference: Reference, values: Floats) -> Outliers:
    """Judge any curves against a cluster's fences and the reference of the same curves."""
    indices = reference.modified_indices(values)
    shape = _shortfall(indices, len(reference)) > fences.shape_limit
    magnitude = np.any((values < fences.lower) | (values > fences.upper), axis=1)
    return Outliers(shape, magnitude, indices["MEI"], indices["MBD"])


def _shortfall(indices: Indices, n: int) -> Floats:
    """How far MBD lies below the parabola: 0 for a curve that crosses no other."""
    mei = indices["MEI"]
    # The parabola counts the curve as one of the n. A new curve, which is not tied with itself,
    # lacks the bands that it would bound, and would seem odd for that alone.
    is_new = 1 - np.minimum(n * (indices["MHI"] - mei), 1)
    own_bands = 2 * (n * (1 - mei) - 1) / max(n * (n - 1), 1)
    shortfall: Floats = parabola(mei, n) - indices["MBD"] - is_new * own_bands
    return shortfall
