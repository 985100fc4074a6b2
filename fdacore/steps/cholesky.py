"""Coefficients to Cholesky coordinates, whose Euclidean distances are the curves' L2 distances."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Bools, Floats, Ints, redrawn
from fdacore.diagnostics.oddities import lone_curves, rare_groups, replicates
from fdacore.settings.tree import CholeskyPart
from fdacore.steps.base import Batch, Step
from fdacore.steps.smooth import SmoothStep, fitted_curves, smoothed
from fdacore.views.channels import channel_scales

# Fewer curves than this for each cluster are too few to learn from, or to judge.
LEAST_MEAN_SIZE = 3


def _none() -> Ints:
    return np.zeros(0, int)


@dataclass(frozen=True)
class CholeskyStep(Step, tag="cholesky-step"):
    name = "cholesky"

    scales: Floats
    """One for each channel."""
    lone: Ints = field(default_factory=_none)
    """Input rows of the wild curves that no later fit learns from."""
    replicates: Ints = field(default_factory=_none)
    """Input rows that repeat another, and would pass for small groups."""
    rare: Ints = field(default_factory=_none)
    """Input rows that later fits see first."""

    def apply(self, batch: Batch) -> xr.Dataset:
        channels = zip(_coordinates(batch), self.scales, strict=True)
        joined = np.hstack([coordinates * scale for coordinates, scale in channels])
        joined = batch.step(SmoothStep).rounded(joined)
        return xr.Dataset({"cholesky": (("curve", "cholesky_coordinate"), joined)})


def fit_cholesky(sample: Batch, part: CholeskyPart) -> CholeskyStep:
    usable = fitted_curves(sample)
    residuals, flat = usable.data["residual"].to_numpy(), usable.data["flat"].to_numpy() > 0
    channels = _coordinates(usable)
    # Channel by channel, since a wild curve would shrink its channel's scale.
    lone = np.any(
        [lone_curves(own, residuals[:, c], flat) for c, own in enumerate(channels)], axis=0
    )
    lone &= lone.mean() < 0.5
    step = CholeskyStep(channel_scales([own[~lone] for own in channels]), _rows(usable)[lone])
    coordinates = step.apply(sample)["cholesky"].to_numpy()

    def found_by(find: Callable[[Floats], Bools], step: CholeskyStep) -> Ints:
        order = _order(sample, step)
        return _rows(sample)[order][find(coordinates[order])]

    step = replace(step, replicates=found_by(replicates, step))
    return replace(step, rare=found_by(rare_groups, step))


def learning_order(sample: Batch, k: int = 0) -> Ints:
    """The places of the curves that views, maps and methods learn from, as they see them.

    One bad curve, or more scans of the same specimens, changes neither these nor their order.
    If too few remain for `k` clusters, all usable curves count.
    """
    if "cholesky" in sample.steps:
        order = _order(sample, sample.step(CholeskyStep))
        if len(order) >= LEAST_MEAN_SIZE * k:
            return order
    return np.flatnonzero(sample.fitted)


def learning_curves(sample: Batch, k: int = 0, most: int | None = None) -> Batch:
    order = learning_order(sample, k)[:most]
    if not len(order):
        return fitted_curves(sample)  # It says why no curve can be used.
    is_prefix = np.array_equal(order, np.arange(len(order)))
    return sample.take(slice(len(order)) if is_prefix else order)


def _order(sample: Batch, step: CholeskyStep) -> Ints:
    rows = _rows(sample)
    order = redrawn(sample.fitted & ~np.isin(rows, np.concatenate([step.lone, step.replicates])))
    return order[np.argsort(~np.isin(rows[order], step.rare), kind="stable")]


def _rows(batch: Batch) -> Ints:
    return batch.data["curve"].to_numpy()


def _coordinates(batch: Batch) -> list[Floats]:
    return [curves.derivative(0).coordinates() for curves in smoothed(batch)]
