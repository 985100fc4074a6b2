"""How far the clusters can be trusted, and each curve's confidence and flags."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.diagnostics.deviations import (
    Deviations,
    LargestDeviations,
    fit_deviations,
    keeping_clusters,
)
from fdacore.diagnostics.neighbours import Neighbours, fit_neighbours
from fdacore.diagnostics.screening import Screen, fit_screen
from fdacore.diagnostics.spikes import Spikes, fit_spikes
from fdacore.diagnostics.stability import STABILITY_CURVES, stability
from fdacore.settings.tree import ClusterPart
from fdacore.steps.base import Batch, Step
from fdacore.steps.cholesky import learning_curves
from fdacore.steps.cluster import ClusterStep
from fdacore.steps.smooth import SmoothStep, fitted_curves, smoothed

# Bit 0 upwards of the `flags` variable.
FLAGS = ("novel", "shape_outlier", "magnitude_outlier", "flat")
_PLAIN_OUTLIER = 2


@dataclass(frozen=True)
class DiagnoseStep(Step, tag="diagnose-step"):
    """Whatever it holds for each cluster is in the method's own order."""

    name = "diagnose"

    stability: Floats
    neighbours: Neighbours
    screens: tuple[Screen, ...]
    deviations: Deviations | None = None
    """A model of format 1 has none, and flags what leaves the fences of its `screens`."""
    spikes: Spikes | None = None
    uses_posterior: bool = False
    """Whether confidence is a mixture's posterior. Under format 1 the neighbours always vote."""

    def apply(self, batch: Batch) -> xr.Dataset:
        fitted, clusters = batch.fitted, _own_clusters(batch)
        raw = batch.data["cholesky"].to_numpy()
        votes, novelty = self.neighbours.judge(batch.features, raw, clusters)
        channels = zip(
            self.screens, batch.step(SmoothStep).smoothers, _coefficients(batch), strict=True
        )
        judged = [screen.judge(smoother, own, clusters) for screen, smoother, own in channels]
        fenced_shape, fenced_magnitude, mei, mbd = (
            np.column_stack(part) for part in zip(*judged, strict=True)
        )
        shape, magnitude, reasons = fenced_shape.any(axis=1), fenced_magnitude.any(axis=1), {}
        if self.deviations is not None:
            largest = self.deviations.judge(smoothed(batch), raw, clusters, _spans(batch))
            if self.spikes is not None:
                misfits, places = (batch.data[name].to_numpy() for name in ("misfit", "misfit_at"))
                largest = self.spikes.with_spikes(largest, raw, misfits, places)
            is_outlier = largest.excess > 1
            if "novelty" in batch.data:  # Of the visits themselves; the curves are mere estimates.
                novelty = batch.data["novelty"].to_numpy()
                is_outlier = novelty > 1
            shape, magnitude = is_outlier & ~largest.is_level, is_outlier & largest.is_level
            reasons = _reasons(largest, fitted & (is_outlier | (novelty > 1)))
        raised = (novelty > 1, shape, magnitude, batch.data["flat"].to_numpy())
        flags = sum(flag.astype(np.int8) << bit for bit, flag in enumerate(raised))
        return xr.Dataset(
            {
                "confidence": ("curve", np.where(fitted, self._confidence(batch, votes), np.nan)),
                "novelty": ("curve", np.where(fitted, novelty, np.nan)),
                "flags": ("curve", np.where(fitted, flags, 0).astype(np.int8)),
                "MEI_in_cluster": (("curve", "channel"), mei),
                "MBD_in_cluster": (("curve", "channel"), mbd),
                **reasons,
            }
        )

    def _confidence(self, batch: Batch, votes: Floats) -> Floats:
        if "confidence" in batch.data:  # The method has a model of the visits themselves.
            return batch.data["confidence"].to_numpy()
        own = batch.data["posterior"].to_numpy().max(axis=1) if self.uses_posterior else votes
        # Where a curve has no points its shape is a prediction, which counts for half.
        return np.asarray(own * (1 + batch.data["coverage"].to_numpy()) / 2)


def fit_diagnose(sample: Batch, part: ClusterPart) -> DiagnoseStep:
    usable = fitted_curves(sample)
    clusters, raw = _own_clusters(usable), usable.data["cholesky"].to_numpy()
    jumps = np.array([smoother.jump for smoother in usable.step(SmoothStep).smoothers])
    deviations = fit_deviations(smoothed(usable), raw, clusters, _spans(usable), jumps)
    # Novelty is measured without the plain outliers, which would raise its limit.
    excess = deviations.judge(smoothed(usable), raw, clusters, _spans(usable)).excess
    clean = keeping_clusters(excess < _PLAIN_OUTLIER, clusters)
    channels = zip(usable.step(SmoothStep).smoothers, _coefficients(usable), strict=True)
    return DiagnoseStep(
        _stability(learning_curves(sample, part.k, STABILITY_CURVES), part),
        fit_neighbours(usable.features[clean], raw[clean], clusters[clean]),
        tuple(fit_screen(smoother, own, clusters) for smoother, own in channels),
        deviations,
        fit_spikes(raw, usable.data["misfit"].to_numpy(), clusters, deviations.floors),
        uses_posterior="posterior" in sample.data,
    )


def _reasons(largest: LargestDeviations, flagged: Bools) -> dict[str, tuple[str, Floats | Ints]]:
    return {
        "deviation": ("curve", np.where(flagged, largest.deviation, 0)),
        "deviation_at": ("curve", np.where(flagged, largest.place, np.nan)),
        "deviation_channel": ("curve", np.where(flagged, largest.channel, -1).astype(np.int16)),
    }


def _stability(sample: Batch, part: ClusterPart) -> Floats:
    # Without the map, so that each refit trains its own.
    curves = replace(sample, steps={name: sample.steps[name] for name in ("smooth", "view")})

    step = sample.step(ClusterStep)

    def refit(rows: Ints) -> Ints:
        return step.refit(curves.take(rows), part).assign(curves)[0]

    return stability(_own_clusters(sample), len(step.numbers), refit)


def _spans(batch: Batch) -> Floats:
    """As (curves, channels, ends), and NaN in a channel that a curve lacks."""
    ends = np.column_stack([batch.data[end].to_numpy() for end in ("first_visit", "last_visit")])
    filled = batch.data["filled"].to_numpy() if "filled" in batch.data else np.zeros((1, 1))
    return np.where(filled[:, :, None], np.nan, ends[:, None])


def _own_clusters(batch: Batch) -> Ints:
    return batch.step(ClusterStep).own_order(batch.data["cluster"].to_numpy())


def _coefficients(batch: Batch) -> Floats:
    """Of the curves themselves, channel by channel."""
    return batch.data["coefficients"].to_numpy()[:, :, :1].swapaxes(0, 1)
