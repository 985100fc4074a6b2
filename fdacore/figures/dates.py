"""Clusters by date, for series that were cut into days, weeks or years."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from numpy.typing import ArrayLike

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError
from fdacore.figures.marks import badge, stacked_shares
from fdacore.figures.sheet import PANEL, Sheet
from fdacore.figures.style import MUTED, colour, lettering
from fdacore.figures.ticks import draw_abscissa
from fdacore.reading.dates import MONTHS
from fdacore.results.abscissa import STANDARD_CALENDAR, Abscissa
from fdacore.results.assigned import cluster_counts
from fdacore.results.findings import Findings, FittedModel, findings_of
from fdacore.results.text import shortened_apart

SHOWN_SERIES = 60
_NAMED_SERIES = 20
_MOST_YEARS = 12
_MOST_BARS = 400
_CELL = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def has_dates(found: Findings) -> bool:
    return "date" in found.assigned and found.assigned["date"].nunique() > 1


def calendar(model: FittedModel) -> Sheet:
    """One series' days on a calendar; else the clusters' shares by date, and a row a series."""
    found = findings_of(model)
    if not has_dates(found):
        raise InputError("A calendar needs curves of several dates: read a series with cut='day'.")
    counts = cluster_counts(found.assigned, "date")
    days, years = _day_numbers(counts.index), pd.DatetimeIndex(counts.index).year
    step = int(np.diff(days).min())
    if step == 1 and counts.sum(axis=1).max() == 1 and years.nunique() <= _MOST_YEARS:
        dated = found.assigned.dropna(subset="date")
        sheet = Sheet(years.nunique())
        for year, own in dated.groupby(dated["date"].dt.year):
            axes = sheet.canvas_panel(str(year))
            _year(axes, own)
            _key(axes, found)
        return sheet
    names = found.assigned["series"].unique() if "series" in found.assigned else np.array([""])
    sheet = Sheet(1 + (len(names) > 1), (PANEL[0], 3.4))
    axes = _dated_panel(sheet, "Share of each cluster", "share of the curves", days, step)
    _shares(axes, days, counts, step)
    _key(axes, found)
    if len(names) > 1:
        is_shown = found.assigned["series"].isin(names[:SHOWN_SERIES])
        shown = found.assigned[is_shown & found.assigned["date"].notna()]
        series, shown_names = pd.factorize(shown["series"].astype(str))
        count, clusters = len(shown_names), shown["cluster"].to_numpy()
        named = count <= _NAMED_SERIES
        height = 0.9 if named else 1
        title = "Each series" if count == len(names) else f"The first {count} series"
        axes = _dated_panel(sheet, title, "" if named else "a row a series", days, step)
        # Series with the same usual cluster stand together.
        order = pd.Series(clusters).groupby(series).mean().argsort(kind="stable")
        rows = np.argsort(order.to_numpy())[series]
        _cells(axes, np.column_stack([_day_numbers(shown["date"]), rows]), clusters, (step, height))
        labels = shortened_apart(shown_names[order.to_numpy()].tolist(), 11) if named else []
        axes.set_yticks(np.arange(len(labels)) + 0.45, labels, **lettering(8, MUTED))
        axes.set_ylim(count, 0)
    return sheet


def _day_numbers(dates: ArrayLike) -> Ints:
    return np.asarray(dates).astype("datetime64[D]").astype(int)


def _year(axes: Axes, dated: pd.DataFrame) -> None:
    """Two half years, with a column a week and a row a weekday."""
    year = dated["date"].iloc[0].year

    def corners(dates: pd.DatetimeIndex) -> Floats:
        starts = pd.DatetimeIndex([pd.Timestamp(year, month, 1) for month in (1, 7)])
        half = (dates.month > 6).astype(int)
        week = ((dates - starts[half]).days + starts[half].day_of_week) // 7
        return np.column_stack([week, dates.day_of_week + 9 * half]).astype(float)

    every = pd.date_range(pd.Timestamp(year, 1, 1), pd.Timestamp(year, 12, 31))
    axes.add_collection(PolyCollection(list(corners(every)[:, None] + 0.88 * _CELL), fc="#f5f6f8"))
    _cells(
        axes, corners(pd.DatetimeIndex(dated["date"])), dated["cluster"].to_numpy(), (0.88, 0.88)
    )
    for month, (week, row) in zip(MONTHS, corners(every[every.day == 1]), strict=True):
        axes.text(week, row // 9 * 9 - 0.3, month.title(), **lettering(8, MUTED))
    for row, day in ((0, "Mon"), (6, "Sun"), (9, "Mon"), (15, "Sun")):
        axes.text(-0.3, row + 0.45, day, ha="right", va="center", **lettering(7.5, MUTED))
    axes.set(xlim=(-2.4, 27.2), ylim=(16.2, -1.6))


def _dated_panel(sheet: Sheet, title: str, y_label: str, days: Ints, step: int) -> Axes:
    first, last = float(days.min()), float(days.max() + step)
    label = " to ".join(str(np.datetime64(int(day), "D")) for day in (days.min(), days.max()))
    axes = sheet.panel(title, label, y_label)
    abscissa = Abscissa("date", "", STANDARD_CALENDAR, last - first)
    draw_abscissa(axes, abscissa, np.array([first, last]))
    return axes


def _shares(axes: Axes, days: Ints, by_day: pd.DataFrame, step: int) -> None:
    if np.ptp(days) > _MOST_BARS * step:  # Whole weeks, so that no bar has more weekends.
        step = 7 * int(np.ceil(np.ptp(days) / _MOST_BARS / 7))
    bars = (days - days.min()) // step
    counts = by_day.groupby(bars).sum().reindex(range(bars.max() + 1), fill_value=0)
    stacked_shares(axes, days.min() + step * np.arange(len(counts) + 1.0), counts)


def _cells(axes: Axes, corners: Floats, clusters: Ints, size: tuple[float, float]) -> None:
    numbers, which = np.unique(clusters, return_inverse=True)
    fills = to_rgba_array([colour(cluster) for cluster in numbers])[which]
    cells = corners[:, None] + _CELL * size
    axes.add_collection(PolyCollection(cells, fc=fills, lw=0, antialiased=False))


def _key(axes: Axes, found: Findings) -> None:
    """The clusters' numbers on their colours, above the panel on the right."""
    shown = list(found.drawn)[:14]
    for place, cluster in enumerate(reversed(shown)):
        badge(axes, 0.97 - 0.062 * place, 1.05, cluster, transform=axes.transAxes)
