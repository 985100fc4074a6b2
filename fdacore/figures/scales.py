"""The horizontal scale of a panel of curves, and its places in words."""

from dataclasses import dataclass

import cftime
import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from fdacore.compute.arrays import Floats
from fdacore.figures.style import WASH


@dataclass(frozen=True)
class Scale:
    name: str
    units: str = ""
    calendar: str | None = None
    """Set if the places are dates."""
    holes: tuple[tuple[float, float], ...] = ()
    """Stretches between the ranges that were kept."""
    ticks: tuple[str, ...] = ()
    """Names of the places 0, 1, ..., if they have names."""

    @property
    def label(self) -> str:
        return "date" if self.calendar else with_units(self.name, self.units)

    def words(self, place: float, x: Floats) -> str:
        """A place, as exactly as one can see it on a scale over `x`."""
        span = np.ptp(x)
        if self.calendar:
            date = cftime.num2date(place, self.units, self.calendar)
            return str(date.strftime("%Y-%m-%d" if span > 10 else "%Y-%m-%d %H:%M"))
        number = f"{round(place, 2 - int(np.floor(np.log10(span)))) + 0:.12g}"
        return f"{number} {self.units}" if self.units else f"{self.name} = {number}"

    def draw(self, axes: Axes, x: Floats) -> None:
        # Spectroscopists read wavenumbers from high to low.
        axes.set_xlim((x[-1], x[0]) if self.name == "wavenumber" else (x[0], x[-1]))
        for hole in self.holes:
            axes.axvspan(*hole, color=WASH, lw=0, zorder=5)
        if self.ticks:
            axes.set_xticks(x, self.ticks, size=8)
            axes.set_xlim(-0.3, x[-1] + 0.3)
        elif self.calendar == "proleptic_gregorian":
            locator = AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        elif self.calendar:
            places = np.quantile(x, [0.2, 0.8])
            axes.set_xticks(places, [self.words(place, x) for place in places])


def with_units(name: str, units: str) -> str:
    return f"{name} ({units})" if units and units.rstrip("s") != name.lower().rstrip("s") else name
