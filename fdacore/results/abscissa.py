"""The curves' axis as users know it: its label, and its places as words or dates."""

from dataclasses import dataclass
from typing import Any, Self

import cftime
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from fdacore.compute.arrays import Floats
from fdacore.results.text import with_units

STANDARD_CALENDAR = "proleptic_gregorian"


@dataclass(frozen=True)
class Abscissa:
    name: str
    units: str
    calendar: str
    """Set if the places are days since 1970."""
    span: float
    holes: tuple[tuple[float, float], ...] = ()
    """Stretches between the ranges that were kept."""

    @classmethod
    def of(cls, axis: xr.DataArray, holes: tuple[tuple[float, float], ...] = ()) -> Self:
        name, about = str(axis.name), axis.attrs
        units, calendar = about.get("units", ""), about.get("calendar", "")
        return cls(about.get("long_name", name), units, calendar, np.ptp(axis.to_numpy()), holes)

    @property
    def label(self) -> str:
        return "date" if self.calendar else with_units(self.name, self.units)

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
        number = f"{round(place, 2 - int(np.floor(np.log10(self.span or 1)))) + 0:.12g}"
        return f"{number} {self.units}" if self.units else f"{self.name} = {number}"

    def decoded(self, places: Floats) -> NDArray[Any]:
        """As the input had them: dates where they stand for dates."""
        if self.calendar == STANDARD_CALENDAR:
            return np.round(places * 86_400_000).astype(np.int64).astype("datetime64[ms]")
        if self.calendar:
            return np.asarray(cftime.num2date(places, self.units, self.calendar))
        return places
