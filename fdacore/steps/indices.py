"""Epigraph and hypograph indices of each curve and its derivatives, against a stored sample."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Floats
from fdacore.indices.reference import Reference
from fdacore.indices.smoothed import reference_of
from fdacore.settings.tree import IndicesPart, Measure
from fdacore.steps.base import Batch, Step
from fdacore.steps.smooth import SmoothStep, fitted_curves, smoothed

REFERENCE_CURVES = 2000
INDEX_NAMES = ("EI", "HI", "MEI", "MHI", "MBD")
ORDERS = (0, 1, 2)


@dataclass(frozen=True)
class IndicesStep(Step, tag="indices-step"):
    name = "indices"

    reference: Floats
    """Coefficients of the reference curves."""
    measure: Measure

    def apply(self, batch: Batch) -> xr.Dataset:
        channels = smoothed(batch)
        table = np.empty((len(INDEX_NAMES), len(batch), len(channels), len(ORDERS)))
        for channel, curves in enumerate(channels):
            for order in ORDERS:
                found = self._reference(batch, channel, order).indices(curves.on_grid(order))
                table[:, :, channel, order] = [found[name] for name in INDEX_NAMES]
        named = dict(zip(INDEX_NAMES, table, strict=True))
        return xr.Dataset(
            {name: (("curve", "channel", "derivative"), named[name]) for name in named}
        )

    def _reference(self, batch: Batch, channel: int, order: int) -> Reference:
        def build() -> Reference:
            smoother = batch.step(SmoothStep).smoothers[channel]
            curves = smoother.restore(self.reference[:, channel])
            weights = curves.weights if self.measure == "lebesgue" else np.ones(len(curves.grid))
            return reference_of(curves, order, weights)

        return self.remembered((channel, order), build)


def fit_indices(sample: Batch, part: IndicesPart) -> IndicesStep:
    coefficients = fitted_curves(sample).data["coefficients"].to_numpy()
    return IndicesStep(coefficients[:REFERENCE_CURVES].copy(), part.measure)
