"""The ticks of a panel: plain numbers, hours or dates."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FixedFormatter, FixedLocator, Formatter, LogLocator, MaxNLocator

from fdacore.compute.arrays import Floats
from fdacore.figures.style import WASH
from fdacore.results.abscissa import STANDARD_CALENDAR, Abscissa
from fdacore.results.text import number, power_of_ten


class PlainNumbers(Formatter):
    """Never `1e6`. Numbers too long for the margin share a power of ten."""

    _exponent = 0

    def __call__(self, x: float, pos: int | None = None) -> str:
        rounded = x if abs(x) > 1e-9 * self._largest else 0
        return number(rounded / 10.0**self._exponent, 9).replace("-", "\N{MINUS SIGN}")

    def set_locs(self, locs: list[float]) -> None:
        self._largest = max(map(abs, locs), default=0) or 1
        exponent = int(np.floor(np.log10(self._largest)))
        self._exponent = 0 if -4 < exponent < 6 else exponent

    def get_offset(self) -> str:
        return power_of_ten(self._exponent) if self._exponent else ""


def round_places(bins: int) -> MaxNLocator:
    return MaxNLocator(bins, steps=[1, 2, 2.5, 5, 10])


def abscissa_ticks(abscissa: Abscissa, low: float, high: float) -> tuple[Floats, list[str]]:
    """Places between `low` and `high`, and their labels."""
    if abscissa.calendar == STANDARD_CALENDAR:
        locator = AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
        first, last = (np.datetime64(day).item() for day in abscissa.decoded(np.array([low, high])))
        places = np.asarray(locator.tick_values(first, last))  # type: ignore[no-untyped-call]
        places = places[(low <= places) & (places <= high)]
        formatter = ConciseDateFormatter(locator)  # type: ignore[no-untyped-call]
        return places, formatter.format_ticks(places)  # type: ignore[no-untyped-call]
    if abscissa.calendar:
        places = low + (high - low) * np.array([0.2, 0.8])
        return places, [abscissa.words(place) for place in places]
    if abscissa.log_offset is not None:
        places, labels = _log_ticks(low or abscissa.log_offset, high)
        return (places, labels) if low else (np.append(0, places), ["0", *labels])
    finder = MaxNLocator(6, steps=[1, 2, 3, 6, 10]) if abscissa.is_clock else round_places(6)
    places = np.asarray(finder.tick_values(low, high))
    places = places[(low <= places) & (places <= high)]
    if abscissa.is_clock:
        return places, [abscissa.words(place) for place in places]
    # Without separators, since the places may be years or wavelengths.
    return places, [number(place, 9).replace(",", "") for place in places]


def _log_ticks(low: float, high: float) -> tuple[Floats, list[str]]:
    is_short = high < 300 * low
    places = np.asarray(
        LogLocator(subs=(1, 3) if is_short else (1,), numticks=7).tick_values(low, high)
    )
    places = places[(low <= places) & (places <= high)]
    if is_short or 0.001 <= low < high < 100_000:
        return places, [number(place, 9).replace(",", "") for place in places]
    return places, [power_of_ten(round(np.log10(place)))[1:] for place in places]


def draw_abscissa(axes: Axes, abscissa: Abscissa, x: Floats) -> None:
    if abscissa.log_offset is not None:
        axes.set_xscale("function", functions=(abscissa.scaled, abscissa.unscaled))
    places, labels = abscissa_ticks(abscissa, x[0], x[-1])
    axes.xaxis.set_major_locator(FixedLocator(places.tolist()))
    axes.xaxis.set_major_formatter(FixedFormatter(labels))
    if x[0] < x[-1]:
        axes.set_xlim((x[-1], x[0]) if abscissa.descends else (x[0], x[-1]))
    for hole in abscissa.holes:
        axes.axvspan(*hole, color=WASH, lw=0, zorder=5)
