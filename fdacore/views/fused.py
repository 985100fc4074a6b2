"""Several views as one."""

from dataclasses import dataclass

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.compute.pca import principal_components
from fdacore.settings.views import COORDINATE_VIEWS
from fdacore.smoothing.functions import Smoothed
from fdacore.views.base import View
from fdacore.views.channels import unit_scale
from fdacore.views.measured import COMPONENTS


@dataclass(frozen=True)
class FusedView(View, tag="fused-view"):
    """The leading principal components of the views' features, each view with the same variance."""

    views: tuple[View, ...]
    axes: Floats

    def apply(self, curves: Smoothed) -> Floats:
        return np.asarray(np.hstack([view.apply(curves) for view in self.views]) @ self.axes)


def fit_fused(sample: Smoothed, names: tuple[str, ...]) -> View:
    views = tuple(COORDINATE_VIEWS[name].fit(sample) for name in names)
    parts = [view.apply(sample) for view in views]
    scales = np.concatenate([np.full(part.shape[1], unit_scale(part)) for part in parts])
    axes = principal_components(np.hstack(parts) * scales, COMPONENTS).axes
    return FusedView(views, scales[:, None] * axes)
