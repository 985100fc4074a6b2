"""Coefficients to Cholesky coordinates, whose Euclidean distances are the curves' L2 distances."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.compute.sampling import redrawn
from fdacore.diagnostics.oddities import lone_curves, rare_groups, replicates
from fdacore.settings.tree import CholeskyPart
from fdacore.steps.base import Batch, Step
from fdacore.steps.smooth import fitted_curves, smoothed
from fdacore.views.channels import channel_scales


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

    def found_by(find: Callable[[Floats], Bools], step: CholeskyStep) -> Ints:
        curves = _ordered(sample, step)
        return _rows(curves)[find(step.apply(curves)["cholesky"].to_numpy())]

    step = replace(step, replicates=found_by(replicates, step))
    return replace(step, rare=found_by(rare_groups, step))


def learning_curves(sample: Batch, at_least: int = 0) -> Batch:
    """The curves that views, maps and methods learn from, in the order in which they see them.

    One bad curve, or more scans of the same specimens, changes neither these nor their order.
    """
    if (
        "cholesky" in sample.steps
        and len(curves := _ordered(sample, sample.step(CholeskyStep))) >= at_least
    ):
        return curves
    return fitted_curves(sample)


def _ordered(sample: Batch, step: CholeskyStep) -> Batch:
    rows = _rows(sample)
    kept = sample.fitted & ~np.isin(rows, np.concatenate([step.lone, step.replicates]))
    if kept.all() and not len(step.rare):
        return sample
    order = redrawn(kept)
    return sample.take(order[np.argsort(~np.isin(rows[order], step.rare), kind="stable")])


def _rows(batch: Batch) -> Ints:
    return batch.data["curve"].to_numpy()


def _coordinates(batch: Batch) -> list[Floats]:
    return [curves.derivative(0).coordinates() for curves in smoothed(batch)]
