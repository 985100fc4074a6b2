"""Where each moment falls in its day, week or year."""

from itertools import pairwise

import cftime
import numpy as np

from fdacore.compute.arrays import Ints
from fdacore.errors import InputError
from fdacore.reading.context import Context
from fdacore.reading.curves import EPOCH
from fdacore.reading.parts import Array, Axis, Part

_DAY = np.timedelta64(1, "D")
_MAX_OVERLAP = 0.1


def periods_of(axis: Axis, context: Context) -> tuple[Ints, Array, Axis]:
    """Each moment's period, the periods' first dates as text, and each moment's place within.

    Periods follow the clock that the times were written in, so 08:00 is 8 h in summer and winter.
    """
    cut = context.reading.cut or "day"
    if not axis.is_calendar:
        raise InputError(
            f"--cut {cut} needs dates, but the axis is {axis.long_name or axis.name!r}, in "
            "numbers. Name the column of dates with --time, or leave out --cut."
        )
    moments = axis.values if axis.local is None else axis.local
    if moments.dtype.kind == "M":
        starts, days = _standard(_interval_starts(moments, context), cut)
    else:
        starts, days = _other_calendar(moments, cut)
    names, period = np.unique(starts, return_inverse=True)
    if cut == "day":
        within = Axis(np.round(days * 24, 9), "time", "h", "time of day")
    else:
        within = Axis(np.round(days, 9), "time", "d", f"time of {cut}")
    return period, names.astype(str).astype(object), within


def follow_on(parts: list[Part]) -> bool:
    """Whether there are several dated parts, and each starts about where one ends, or later."""
    spans = []
    for part in parts:
        if part.axis.is_calendar:
            spans.append((part.axis.values.min(), part.axis.values.max()))
        elif part.readings and part.readings.span:
            spans.append(part.readings.span)
    return len(spans) == len(parts) > 1 and all(
        start < later and end - later <= _MAX_OVERLAP * min(end - start, last - later)
        for (start, end), (later, last) in pairwise(sorted(spans))
    )


def _interval_starts(moments: Array, context: Context) -> Array:
    """Times that run from one step after midnight until a midnight mark the ends of intervals."""
    distinct = np.unique(moments)
    if len(distinct) < 2:
        return moments
    step = np.median(np.diff(distinct))
    stamps = context.reading.stamps
    if stamps == "auto":
        edges = np.array([distinct[0] - step, distinct[-1]])
        are_ends = step < _DAY and (edges == edges.astype("datetime64[D]")).all()
        stamps = context.learnt.setdefault("stamps", "end" if are_ends else "start")
    if stamps == "start":
        return moments
    context.note(
        "Times mark the ends of intervals, so each reading is placed at its interval's start "
        "(--stamps start leaves them as written)."
    )
    return np.asarray(moments - step)


def _standard(moments: Array, cut: str) -> tuple[Array, Array]:
    starts = moments.astype("datetime64[Y]" if cut == "year" else "datetime64[D]")
    if cut == "week":  # Day 0, 1 January 1970, was three days after a Monday.
        starts = starts - (starts.astype(int) + 3) % 7 * _DAY
    days = (moments - starts) / _DAY
    if cut == "year" and (np.diff(np.unique(moments)) >= 28 * _DAY).all():
        # A leap day would put each later month beside its place in other years.
        is_leap = (starts + np.timedelta64(1, "Y")).astype("datetime64[D]") - starts > 365 * _DAY
        days = days - (is_leap & (days >= 59))
    return starts, days


def _other_calendar(moments: Array, cut: str) -> tuple[Array, Array]:
    calendar = moments[0].calendar
    elapsed = np.asarray(cftime.date2num(moments, EPOCH, calendar), dtype=float)
    whole = np.floor(elapsed)
    if cut == "year":
        years = np.array([f"{moment.year:04}" for moment in moments])
        return years, elapsed - whole + [moment.dayofyr - 1 for moment in moments]
    first = whole - (np.array([moment.dayofwk for moment in moments]) if cut == "week" else 0)
    starts = [date.isoformat()[:10] for date in cftime.num2date(first, EPOCH, calendar)]
    return np.array(starts), elapsed - first
