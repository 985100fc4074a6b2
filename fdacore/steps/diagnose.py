"""How far the clusters can be trusted, and each curve's confidence and flags."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Floats, Ints
from fdacore.diagnostics.neighbours import Neighbours, fit_neighbours
from fdacore.diagnostics.screening import Screen, fit_screen
from fdacore.diagnostics.stability import STABILITY_CURVES, stability
from fdacore.settings.tree import ClusterPart
from fdacore.steps.base import Batch, Step
from fdacore.steps.cluster import ClusterStep, fit_cluster
from fdacore.steps.smooth import SmoothStep, fitted_curves

# Bit 0 upwards of the `flags` variable.
FLAGS = ("novel", "shape_outlier", "magnitude_outlier", "flat")


@dataclass(frozen=True)
class DiagnoseStep(Step, tag="diagnose-step"):
    """Whatever it holds for each cluster is in the method's own order."""

    name = "diagnose"

    stability: Floats
    neighbours: Neighbours
    screens: tuple[Screen, ...]

    def apply(self, batch: Batch) -> xr.Dataset:
        fitted, clusters = batch.fitted, _own_clusters(batch)
        raw = batch.data["cholesky"].to_numpy()
        confidence, novelty = self.neighbours.judge(batch.features, raw, clusters)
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
        if "confidence" in batch.data:  # The method has a probability model of its own.
            confidence = batch.data["confidence"].to_numpy()
        else:
            # Where a curve has no points its shape is a prediction, which counts for half.
            confidence = confidence * (1 + batch.data["coverage"].to_numpy()) / 2
        return xr.Dataset(
            {
                "confidence": ("curve", np.where(fitted, confidence, np.nan)),
                "novelty": ("curve", np.where(fitted, novelty, np.nan)),
                "flags": ("curve", np.where(fitted, flags, 0).astype(np.int8)),
                "MEI_in_cluster": (("curve", "channel"), mei),
                "MBD_in_cluster": (("curve", "channel"), mbd),
            }
        )


def fit_diagnose(sample: Batch, part: ClusterPart) -> DiagnoseStep:
    sample = fitted_curves(sample)
    clusters = _own_clusters(sample)
    channels = zip(sample.step(SmoothStep).smoothers, _coefficients(sample), strict=True)
    return DiagnoseStep(
        _stability(sample.take(slice(STABILITY_CURVES)), part),
        fit_neighbours(sample.features, sample.data["cholesky"].to_numpy(), clusters),
        tuple(fit_screen(smoother, own, clusters) for smoother, own in channels),
    )


def _stability(sample: Batch, part: ClusterPart) -> Floats:
    # Without the map, so that each refit trains its own.
    curves = replace(sample, steps={name: sample.steps[name] for name in ("smooth", "view")})

    def refit(rows: Ints) -> Ints:
        return fit_cluster(curves.take(rows), part).assign(curves)[0]

    return stability(_own_clusters(sample), len(sample.step(ClusterStep).numbers), refit)


def _own_clusters(batch: Batch) -> Ints:
    return batch.step(ClusterStep).own_order(batch.data["cluster"].to_numpy())


def _coefficients(batch: Batch) -> Floats:
    """Of the curves themselves, channel by channel."""
    return batch.data["coefficients"].to_numpy()[:, :, :1].swapaxes(0, 1)
