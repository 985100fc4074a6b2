"""The curves' axis as users know it: its label, and its places as words or dates."""

from dataclasses import dataclass
from typing import Any, Self

import cftime
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from fdacore.compute.arrays import Floats
from fdacore.reading import names
from fdacore.results.text import with_units

STANDARD_CALENDAR = "proleptic_gregorian"
# An axis is shown on a log scale if half of its points lie in this first share of it.
# A few points can still be told apart when they lie closer.
_CROWDED, _CROWDED_IF_FEW = 0.1, 0.02
_FEW_POINTS = 20


@dataclass(frozen=True)
class Abscissa:
    name: str
    units: str
    calendar: str
    """Set if the places are days since 1970."""
    span: float
    holes: tuple[tuple[float, float], ...] = ()
    """Stretches between the ranges that were kept."""
    log_offset: float | None = None
    """Set for a log scale: what is added to each place, so that 0 has a logarithm."""

    @classmethod
    def of(cls, axis: xr.DataArray, holes: tuple[tuple[float, float], ...] = ()) -> Self:
        name, about = str(axis.name), axis.attrs
        units, calendar = about.get("units", ""), about.get("calendar", "")
        return cls.along(axis.to_numpy(), about.get("long_name", name), units, calendar, holes)

    @classmethod
    def along(
        cls,
        x: Floats,
        name: str,
        units: str,
        calendar: str,
        holes: tuple[tuple[float, float], ...] = (),
    ) -> Self:
        share = _CROWDED if len(x) > _FEW_POINTS else _CROWDED_IF_FEW
        is_log = x[0] >= 0 and np.median(x) < share * x[-1]
        offset = None if calendar or not is_log else 0.0 if x[0] else float(x[1])
        return cls(name, units, calendar, float(np.ptp(x)), holes, offset)

    def scaled(self, places: ArrayLike) -> Floats:
        """Places on the scale on which they are drawn."""
        x = np.asarray(places, float)
        return x if self.log_offset is None else np.log(np.maximum(x + self.log_offset, 1e-300))

    def unscaled(self, positions: ArrayLike) -> Floats:
        x = np.asarray(positions, float)
        return x if self.log_offset is None else np.exp(x) - self.log_offset

    def spaced(self, first: float, last: float, count: int) -> Floats:
        """Places that lie evenly on that scale."""
        places = self.unscaled(np.linspace(self.scaled(first), self.scaled(last), count))
        places[[0, -1]] = first, last
        return places

    @property
    def label(self) -> str:
        if self.calendar:
            return "date"
        # A caption such as `days` or `Time (h)` gives its units itself.
        is_whole = names.axis_meaning(self.name)[1] == self.units
        scale = "" if self.log_offset is None else ", log scale"
        return (self.name if is_whole else with_units(self.name, self.units)) + scale

    @property
    def descends(self) -> bool:
        """Spectroscopists read wavenumbers from high to low."""
        return self.name == "wavenumber"

    @property
    def is_clock(self) -> bool:
        return (self.name, self.units) == ("time of day", "h")

    def words(self, place: float) -> str:
        """A place, as exactly as one can see it in a figure."""
        if self.calendar:
            date = cftime.num2date(place, self.units, self.calendar)
            return str(date.strftime("%Y-%m-%d" if self.span > 10 else "%Y-%m-%d %H:%M"))
        if self.is_clock:
            return "{:02}:{:02}".format(*divmod(round(place * 60), 60))
        span = self.span if self.log_offset is None else place + self.log_offset
        number = f"{round(place, 2 - int(np.floor(np.log10(span or 1)))) + 0:.12g}"
        is_one_period = number == "1" and self.units in ("weeks", "months", "years")
        units = self.units.removesuffix("s") if is_one_period else self.units
        return f"{number} {units}" if units else f"{self.name} = {number}"

    def decoded(self, places: Floats) -> NDArray[Any]:
        """As the input had them: dates where they stand for dates."""
        if self.calendar == STANDARD_CALENDAR:
            return np.round(places * 86_400_000).astype(np.int64).astype("datetime64[ms]")
        if self.calendar:
            return np.asarray(cftime.num2date(places, self.units, self.calendar))
        return places
