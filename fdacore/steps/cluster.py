"""Each curve's cluster, with its confidence and flags."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Floats, Ints
from fdacore.diagnostics.neighbours import Neighbours, fit_neighbours
from fdacore.diagnostics.screening import Screen, fit_screen
from fdacore.diagnostics.stability import stability
from fdacore.methods.base import Problem
from fdacore.methods.driver import FittedMethod, fit_method
from fdacore.settings.tree import CholeskyPart, ClusterPart
from fdacore.steps.base import Batch, Step
from fdacore.steps.cholesky import CholeskyStep, fit_cholesky
from fdacore.steps.smooth import SmoothStep, fitted_curves
from fdacore.steps.som import SomStep

# Bit 0 upwards of the `flags` variable.
FLAGS = ("novel", "shape_outlier", "magnitude_outlier", "flat")


@dataclass(frozen=True)
class ClusterStep(Step):
    name = "cluster"

    method: FittedMethod
    numbers: Ints
    """The number that users see for each of the method's clusters."""
    stability: Floats
    """In the method's order, like all that follows."""
    raw: CholeskyStep
    neighbours: Neighbours
    screens: tuple[Screen, ...]

    def apply(self, batch: Batch) -> xr.Dataset:
        features, fitted = batch.features, batch.fitted
        clusters = self.method.assign(features)
        confidence, novelty = self.neighbours.judge(features, self.raw.coordinates(batch), clusters)
        posterior = self.method.posterior(features)
        channels = zip(
            self.screens, batch.step(SmoothStep).smoothers, _coefficients(batch), strict=True
        )
        judged = [screen.judge(smoother, own, clusters) for screen, smoother, own in channels]
        shape, magnitude, mei, mbd = (np.column_stack(part) for part in zip(*judged, strict=True))
        raised = (
            novelty > 1,
            shape.any(axis=1),
            magnitude.any(axis=1),
            batch.data["flat"].to_numpy(),
        )
        flags = sum(flag.astype(np.int8) << bit for bit, flag in enumerate(raised))
        # Where a curve has no points its shape is a prediction, which counts for half.
        confidence = confidence * (1 + batch.data["coverage"].to_numpy()) / 2
        variables = {
            "cluster": ("curve", np.where(fitted, self.numbers[clusters], -1).astype(np.int32)),
            "confidence": ("curve", np.where(fitted, confidence, np.nan)),
            "novelty": ("curve", np.where(fitted, novelty, np.nan)),
            "flags": ("curve", np.where(fitted, flags, 0).astype(np.int8)),
            "MEI_in_cluster": (("curve", "channel"), mei),
            "MBD_in_cluster": (("curve", "channel"), mbd),
        }
        if posterior is not None:
            variables["posterior"] = (("curve", "group"), posterior[:, np.argsort(self.numbers)])
        return xr.Dataset(variables)


def fit_cluster(sample: Batch, part: ClusterPart) -> ClusterStep:
    sample = fitted_curves(sample)
    features, trained = sample.features, sample.step(SomStep).map
    method = fit_method(part.method, Problem(features, part.k, part.seed, part.tuning, trained))
    clusters = method.assign(features)

    def refit(rows: Floats) -> FittedMethod:
        return fit_method(part.method, Problem(rows, part.k, part.seed, part.tuning))

    raw = fit_cholesky(sample, CholeskyPart(view="raw"))
    channels = zip(sample.step(SmoothStep).smoothers, _coefficients(sample), strict=True)
    return ClusterStep(
        method,
        np.arange(method.n_clusters),
        stability(features, clusters, refit),
        raw,
        fit_neighbours(features, raw.coordinates(sample), clusters),
        tuple(fit_screen(smoother, own, clusters) for smoother, own in channels),
    )


def _coefficients(batch: Batch) -> Floats:
    """Of the curves themselves, channel by channel."""
    return batch.data["coefficients"].to_numpy()[:, :, :1].swapaxes(0, 1)
