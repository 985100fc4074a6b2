"""Coefficients to Cholesky coordinates, whose Euclidean distances are the curves' L2 distances."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Floats
from fdacore.settings.tree import CholeskyPart
from fdacore.steps.base import Batch, Step
from fdacore.steps.smooth import fitted_curves, smoothed
from fdacore.views.channels import channel_scales


@dataclass(frozen=True)
class CholeskyStep(Step, tag="cholesky-step"):
    name = "cholesky"

    scales: Floats
    """One for each channel."""

    def apply(self, batch: Batch) -> xr.Dataset:
        channels = zip(_coordinates(batch), self.scales, strict=True)
        joined = np.hstack([coordinates * scale for coordinates, scale in channels])
        return xr.Dataset({"cholesky": (("curve", "cholesky_coordinate"), joined)})


def fit_cholesky(sample: Batch, part: CholeskyPart) -> CholeskyStep:
    return CholeskyStep(channel_scales(_coordinates(fitted_curves(sample))))


def _coordinates(batch: Batch) -> list[Floats]:
    return [curves.derivative(0).coordinates() for curves in smoothed(batch)]
