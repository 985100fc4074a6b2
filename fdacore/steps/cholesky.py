"""Coefficients to the coordinates of a view, with the channels joined."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Floats
from fdacore.settings.tree import CholeskyPart
from fdacore.settings.views import COORDINATE_VIEWS
from fdacore.steps.base import Batch, Step
from fdacore.steps.smooth import fitted_curves, smoothed
from fdacore.views.base import View


@dataclass(frozen=True)
class CholeskyStep(Step):
    name = "cholesky"

    views: tuple[View, ...]
    scales: Floats
    """Gives every channel the same total variance, so that none wins by its units."""

    def apply(self, batch: Batch) -> xr.Dataset:
        return xr.Dataset({"coordinates": (("curve", "coordinate"), self.coordinates(batch))})

    def coordinates(self, batch: Batch) -> Floats:
        channels = zip(self.views, smoothed(batch), self.scales, strict=True)
        return np.hstack([view.apply(curves) * scale for view, curves, scale in channels])


def fit_cholesky(sample: Batch, part: CholeskyPart) -> CholeskyStep:
    channels = smoothed(fitted_curves(sample))
    views = tuple(COORDINATE_VIEWS[part.view].fit(curves) for curves in channels)
    if len(views) == 1:
        return CholeskyStep(views, np.ones(1))
    features = (view.apply(curves) for view, curves in zip(views, channels, strict=True))
    return CholeskyStep(views, np.array([_unit_scale(channel) for channel in features]))


def _unit_scale(features: Floats) -> float:
    spread = float(np.sqrt(features.var(axis=0).sum()))
    # A channel that is the same for all curves must not have its rounding errors blown up.
    return 1 / spread if spread > 1e-10 * np.abs(features).max() else 0.0
