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
class IndicesStep(Step):
    name = "indices"

    reference: Floats
    """Coefficients of the reference curves."""
    measure: Measure
    columns: tuple[tuple[int, str], ...]
    """The index view's (derivative order, index) pairs; none under a coordinate view."""

    def apply(self, batch: Batch) -> xr.Dataset:
        channels = smoothed(batch)
        table = np.empty((len(INDEX_NAMES), len(batch), len(channels), len(ORDERS)))
        for channel, curves in enumerate(channels):
            for order in ORDERS:
                found = self._reference(batch, channel, order).indices(curves.on_grid(order))
                table[:, :, channel, order] = [found[name] for name in INDEX_NAMES]
        named = dict(zip(INDEX_NAMES, table, strict=True))
        indices = xr.Dataset(
            {name: (("curve", "channel", "derivative"), named[name]) for name in named}
        )
        if self.columns:
            features = index_features(_counting_itself(indices, len(self.reference)), self.columns)
            indices["index_features"] = (("curve", "index_feature"), features)
        return indices

    def _reference(self, batch: Batch, channel: int, order: int) -> Reference:
        def build() -> Reference:
            smoother = batch.step(SmoothStep).smoothers[channel]
            curves = smoother.restore(self.reference[:, channel])
            weights = curves.weights if self.measure == "lebesgue" else np.ones(len(curves.grid))
            return reference_of(curves, order, weights)

        return self.remembered((channel, order), build)


def fit_indices(sample: Batch, part: IndicesPart) -> IndicesStep:
    coefficients = fitted_curves(sample).data["coefficients"].to_numpy()
    return IndicesStep(coefficients[:REFERENCE_CURVES].copy(), part.measure, part.columns)


def _counting_itself(indices: xr.Dataset, n_reference: int) -> xr.Dataset:
    """Each curve's indices within a sample that holds it, as a reference curve's already are.

    Otherwise new curves would lie apart from the training curves, and look novel or drifting.
    """
    is_new = (indices["MHI"] - indices["MEI"]) * n_reference < 0.999
    # A curve is never strictly above itself, which is what EI and MEI count.
    itself = {"EI": 0, "MEI": 0, "HI": 1}
    joined = {
        name: (indices[name] * n_reference + itself[name]) / (n_reference + 1) for name in itself
    }
    return xr.Dataset({name: joined[name].where(is_new, indices[name]) for name in itself})


def index_features(indices: xr.Dataset, columns: tuple[tuple[int, str], ...]) -> Floats:
    """An index view, with each channel's columns side by side."""
    return np.hstack([indices[name].to_numpy()[:, :, order] for order, name in columns])
