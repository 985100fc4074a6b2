"""A view's name to the features on which curves are compared, with the channels joined."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Floats
from fdacore.settings.entry import LEARNING_ROWS
from fdacore.settings.tree import ViewPart
from fdacore.settings.views import COORDINATE_VIEWS, INDEX_VIEWS
from fdacore.steps.base import Batch, Step
from fdacore.steps.cholesky import learning_curves
from fdacore.steps.indices import IndicesStep
from fdacore.steps.smooth import SmoothStep, smoothed
from fdacore.views.base import View
from fdacore.views.channels import channel_scales

_SCALING_ROWS = 125


@dataclass(frozen=True)
class ViewStep(Step, tag="view-step"):
    name = "view"
    needs = ("coefficients", "values")

    views: tuple[View, ...]
    scales: Floats
    """One of each for each channel."""

    def apply(self, batch: Batch) -> xr.Dataset:
        channels = zip(self.views, smoothed(batch), self.scales, strict=True)
        joined = np.hstack([view.apply(curves) * scale for view, curves, scale in channels])
        joined = batch.step(SmoothStep).rounded(joined)
        return xr.Dataset({"coordinates": (("curve", "coordinate"), joined)})


@dataclass(frozen=True)
class IndexViewStep(Step, tag="index-view-step"):
    name = "view"

    columns: tuple[tuple[int, str], ...]
    """Pairs of a derivative's order and an index."""

    def apply(self, batch: Batch) -> xr.Dataset:
        indices = _counting_itself(batch.data, len(batch.step(IndicesStep).reference))
        joined = np.hstack([indices[name].to_numpy()[:, :, order] for order, name in self.columns])
        return xr.Dataset(
            {
                "coordinates": (("curve", "coordinate"), batch.data["cholesky"].to_numpy()),
                "index_features": (("curve", "index_feature"), joined),
            }
        )


def fit_view(sample: Batch, part: ViewPart) -> Step:
    if part.view in INDEX_VIEWS:
        return IndexViewStep(INDEX_VIEWS[part.view])
    learning = learning_curves(sample, most=LEARNING_ROWS)
    views = tuple(COORDINATE_VIEWS[part.view].fit(curves) for curves in smoothed(learning))
    if len(views) == 1:
        return ViewStep(views, np.ones(1))
    channels = smoothed(learning.take(slice(None, None, -(-len(learning) // _SCALING_ROWS))))
    features = [view.apply(curves) for view, curves in zip(views, channels, strict=True)]
    return ViewStep(views, channel_scales(features))


def view_features(sample: Batch, view: str) -> Floats:
    """The features that a run under this view would give a sample."""
    return sample.then(fit_view(sample, ViewPart(view=view))).features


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
