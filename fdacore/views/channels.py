"""How much each channel counts when their features are joined."""

from collections.abc import Sequence

import numpy as np

from fdacore.compute.arrays import Floats


def channel_scales(channels: Sequence[Floats]) -> Floats:
    """Gives every channel the same total variance, so that none wins by its units."""
    return np.array([unit_scale(rows) for rows in channels]) if len(channels) > 1 else np.ones(1)


def unit_scale(features: Floats) -> float:
    spread = float(np.sqrt(features.var(axis=0).sum()))
    # A channel that is the same for all curves must not have its rounding errors blown up.
    return 1 / spread if spread > 1e-10 * np.abs(features).max() else 0.0
