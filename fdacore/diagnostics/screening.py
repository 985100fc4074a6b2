"""Shape and magnitude outliers, each curve judged within its own cluster."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.indices.outliers import Fences, Outliers, fit_fences, flag_outliers
from fdacore.indices.reference import Reference
from fdacore.indices.smoothed import reference_of
from fdacore.smoothing.smoother import Smoother
from fdacore.storage.state import State

MEMBERS = 500


@dataclass(frozen=True)
class Screen(State, tag="screen"):
    """For one channel: each cluster's stored members, as coefficients, and its fences."""

    members: tuple[Floats, ...]
    fences: tuple[Fences, ...]

    def judge(self, smoother: Smoother, coefficients: Floats, clusters: Ints) -> Outliers:
        n = len(clusters)
        found = Outliers(np.zeros(n, bool), np.zeros(n, bool), np.zeros(n), np.zeros(n))
        for cluster in np.unique(clusters):
            rows = np.flatnonzero(clusters == cluster)
            build = partial(_reference, smoother, self.members[cluster])
            values = smoother.restore(coefficients[rows]).on_grid()
            judged = flag_outliers(self.fences[cluster], self.remembered(cluster, build), values)
            for whole, part in zip(found, judged, strict=True):
                whole[rows] = part
        return found


def fit_screen(smoother: Smoother, coefficients: Floats, clusters: Ints) -> Screen:
    members = [coefficients[clusters == cluster][:MEMBERS] for cluster in np.unique(clusters)]
    references = (_reference(smoother, rows) for rows in members)
    fences = (fit_fences(own.values, own.weights, own.tolerance) for own in references)
    return Screen(tuple(members), tuple(fences))


def _reference(smoother: Smoother, coefficients: Floats) -> Reference:
    curves = smoother.restore(coefficients)
    return reference_of(curves, 0, curves.weights)
