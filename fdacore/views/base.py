"""What every view offers."""

from dataclasses import dataclass

from fdacore.compute.arrays import Floats
from fdacore.smoothing.functions import Smoothed
from fdacore.storage.state import State


@dataclass(frozen=True)
class View(State):
    """Turns one channel of smoothed curves into features, each curve alone."""

    def apply(self, curves: Smoothed) -> Floats:
        """The features, as (curves, features)."""
        raise NotImplementedError

    def along_axis(self, curves: Smoothed) -> Floats | None:
        """For figures: the view as curves, or None if its features have no place on the axis.

        They are given on the grid, or at the sampled points if the view reads those.
        """
        return None
