"""Long series cut into days, weeks or years, also where they run on from one file into the next."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import PurePath

import cftime
import numpy as np
import pandas as pd

from fdacore.errors import InputError
from fdacore.reading import dates
from fdacore.reading.columns import numbered
from fdacore.reading.combine.readings import as_readings
from fdacore.reading.curves import EPOCH
from fdacore.reading.extract.rows import IN_ROWS
from fdacore.reading.parts import Array, Axis, Input, Part, Readings, join_blocks
from fdacore.reading.summary import Log, located
from fdacore.settings.reading import Reading

_DAY = np.timedelta64(1, "D")
_EPOCH = np.datetime64(0, "us")
_MAX_OVERLAP = 0.1
_STEPS = np.array([1, 2, 3, 5, 6, 10, 15, 20, 30, 60, 120, 180, 240, 360]) * np.timedelta64(60, "s")
_WEEKDAYS = np.array([*pd.date_range("2024-01-01", periods=7).day_name(), ""], object)
_MONTHS = np.array([*pd.date_range("2024-01", periods=12, freq="MS").month_name(), ""], object)
_PERIOD = re.compile(
    rf"(?i)(?<!\d)(19|20)\d\d([-_.]?\d\d){{0,4}}(?!\d)|(?<![a-z])({'|'.join(dates.MONTHS)})[a-z]*"
)


def cut_inputs(inputs: list[Input], reading: Reading, log: Log) -> tuple[list[Input], str]:
    """One curve for each period in which a series has a reading; and what the stamps mark."""
    cut, dated = reading.cut or "day", {}
    stamps: str = reading.stamps
    for place, one in enumerate(inputs):
        with located(one.path):
            axis = one.part.axis
            is_days = (
                cut == "day"
                and one.part.layout == IN_ROWS
                and axis.units in ("h", "")
                and axis.name == "time"
            )
            if axis.is_calendar:
                dated[place] = replace(one.part, curves=as_readings(one.part))
            elif is_days:
                inputs[place] = replace(one, part=_with_weekdays(one.part, reading))
            elif cut == "day" and axis.units == "h" and not axis.long_name:
                inputs[place] = replace(one, part=_numbered_days(one.part))
            elif axis.long_name == f"time of {cut}":
                stamps = axis.stamps or stamps
            else:
                raise InputError(
                    f"--cut {cut} needs dates, but the axis is {axis.long_name or axis.name!r}, in "
                    "numbers. Name the column of dates with --time, or leave out --cut."
                )
    clock = Clock()
    if dated and all(part.axis.values.dtype.kind == "M" for part in dated.values()):
        clocks = [local_moments(part.axis) for part in dated.values()]
        times_of_day = np.concatenate([pd.unique(own - own.astype("M8[D]")) for own in clocks])
        clock = Clock.of(list(dated.values()), np.unique(times_of_day), log)
    for place, part in dated.items():
        own = clock.with_stamps(part, stamps, log)
        stamps = own.stamps or stamps
        inputs[place] = replace(inputs[place], part=cut_part(part, own, cut))
    return inputs, stamps


def local_moments(axis: Axis) -> Array:
    """Periods follow the clock that times were written in, so 08:00 is 8 h all through the year."""
    return axis.values if axis.local is None else axis.local


@dataclass(frozen=True)
class Clock:
    """How a stamp becomes the start of its reading's interval."""

    step: np.timedelta64 | None = None
    """The grid to which stamps are moved, if meters' clocks are off."""
    stamps: str | None = None
    shift: np.timedelta64 | None = None
    """The length of an interval, if stamps mark its end."""

    @classmethod
    def of(cls, parts: list[Part], times_of_day: Array, log: Log) -> "Clock":
        if not (times_of_day % np.timedelta64(30, "m")).any():
            return cls()
        steps = [_steps(as_readings(part), local_moments(part.axis)) for part in parts[:50]]
        step = min((step for own in steps for step in own), default=None)
        if step is None or len(times_of_day) <= 1.25 * (_DAY / step):
            return cls()
        moments, minute = _EPOCH + times_of_day, np.timedelta64(1, "m")
        most = np.abs(cls(step).starts(moments) - moments).max()
        log.note(
            f"The clocks do not agree, so times are moved by at most {most / minute:.3g} min to "
            f"one grid of {step / minute:g} min."
        )
        return cls(step)

    def with_stamps(self, part: Part, stamps: str, log: Log, span: Array | None = None) -> "Clock":
        """Times that run from one step after midnight until a midnight mark intervals' ends."""
        moments = local_moments(part.axis)
        if moments.dtype.kind != "M" or len(distinct := np.unique(self.starts(moments))) < 2:
            return self
        step = np.median(np.diff(distinct))
        first, last = distinct[[0, -1]] if span is None else self.starts(span)
        edges = np.array([first - step, last])
        fits = "end" if (edges == edges.astype("M8[D]")).all() else "start"
        if stamps == "auto":
            stamps = (part.axis.stamps or fits) if step < _DAY else "start"
        if stamps == "end":
            log.note(
                "Times mark the ends of intervals, so each reading is placed at its interval's "
                "start (--stamps start leaves them as written)."
            )
        return Clock(self.step, stamps, step if stamps == "end" else None)

    def starts(self, moments: Array) -> Array:
        if self.step is not None:
            # As integers, which NumPy divides several times as fast.
            step = self.step // np.timedelta64(1, "us")
            ticks = moments.astype("M8[us]", copy=False).view(np.int64)
            moments = ((ticks + step // 2) // step * step).view("M8[us]")
        return moments if self.shift is None else moments - self.shift


def _steps(readings: Readings, moments: Array) -> list[np.timedelta64]:
    """The interval of each of the first series that is logged at a usual, steady one."""
    found = []
    for series in range(0, readings.n_series, 1 + readings.n_series // 20):
        gaps = np.diff(np.unique(moments[readings.times[readings.series == series]]))
        if len(gaps) >= 10:
            step = _STEPS[np.abs(_STEPS - np.median(gaps)).argmin()]
            found += [step] if np.mean(np.abs(gaps - step) <= step / 5) > 0.7 else []
    return found


def cut_part(part: Part, clock: Clock, cut: str) -> Part:
    readings, moments = as_readings(part), clock.starts(local_moments(part.axis))
    starts, days = (_standard if moments.dtype.kind == "M" else _other_calendar)(moments, cut)
    distinct, period = np.unique(starts, return_inverse=True)
    keys = readings.series.astype(np.int64) * len(distinct) + period[readings.times]
    curve, pairs = numbered(keys, sort=True)
    series, period = np.divmod(pairs, len(distinct))
    columns = {name: values[series] for name, values in readings.columns.items()}
    ids = first_days = distinct.astype(str).astype(object)[period]
    if readings.ids is not None:
        columns["series"] = readings.ids.astype(object)[series]
        ids = columns["series"] + " " + first_days
    columns["date"] = first_days
    own = {*columns, *(column.name for column in readings.beside)}
    columns |= {k: v[period] for k, v in _calendar(distinct, cut).items() if k not in own}
    within = (
        Axis(np.round(days * 24, 9), "time", "h", "time of day")
        if cut == "day"
        else Axis(np.round(days, 9), "time", "d", f"time of {cut}")
    )
    span = part.axis.values.min(), part.axis.values.max()
    return replace(
        part,
        axis=within,
        curves=replace(readings, series=curve, ids=ids, columns=columns),
        span=span,
    )


def _numbered_days(part: Part) -> Part:
    """A log of clock times with no dates, cut at each midnight."""
    moments = _EPOCH + dates.duration(part.axis.values)
    days = cut_part(replace(part, axis=Axis(moments, "time")), Clock(), "day")
    readings = as_readings(days)
    numbers = readings.columns["date"].astype("M8[D]").astype(int) + 1
    ids = np.array([f"day {number}" for number in numbers], object)
    columns = {k: v for k, v in readings.columns.items() if k not in ("date", "weekday", "month")}
    ids = columns["series"] + " " + ids if "series" in columns else ids
    return replace(days, curves=replace(readings, ids=ids, columns=columns), span=None)


def _calendar(days: Array, cut: str) -> dict[str, Array]:
    """The weekday of each day, and the month in which each day or week starts."""
    if cut == "year":
        return {}
    if days.dtype.kind != "M":  # Other calendars have no weekdays that people keep.
        return {"month": _MONTHS[[int(day[-5:-3]) - 1 for day in days]]}
    weekday, month = (
        (days.astype("M8[D]").astype(int) + 3) % 7,
        days.astype("M8[M]").astype(int) % 12,
    )
    found = {"weekday": _WEEKDAYS[np.where(np.isnat(days), -1, weekday)]} if cut == "day" else {}
    return found | {"month": _MONTHS[np.where(np.isnat(days), -1, month)]}


def _with_weekdays(part: Part, reading: Reading) -> Part:
    """A table of one day a row, with the calendar of its first column of dates."""
    block = join_blocks(list(part.blocks))
    for text in (block.ids, *block.columns.values()):
        if text is not None and text.dtype.kind != "f":
            codes, distinct = pd.factorize(text)
            order = dates.date_order(distinct, reading.dates)
            if (axis := dates.moments(distinct, order)) and axis.is_calendar:
                days = local_moments(axis)[codes]
                block = replace(
                    block,
                    columns=block.columns
                    | {k: v for k, v in _calendar(days, "day").items() if k not in block.columns},
                )
                break
    return replace(part, curves=[block])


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


def follow_on(parts: list[Part]) -> bool:
    """Whether there are several dated parts, and each starts about where one ends, or later."""
    spans = [
        part.span or (part.axis.values.min(), part.axis.values.max())
        for part in parts
        if part.span or part.axis.is_calendar
    ]
    return len(spans) == len(parts) > 1 and all(
        start < later and end - later <= _MAX_OVERLAP * min(end - start, last - later)
        for (start, end), (later, last) in pairwise(sorted(spans))
    )


def join_series(inputs: list[Input], log: Log) -> list[Input]:
    """The inputs, with each day, week or year that spans files made one curve."""
    folders: dict[object, list[Input]] = defaultdict(list)
    for one in (one for one in inputs if one.part.span):
        channels = tuple(c.name for c in one.part.channels) if len(one.part.channels) > 1 else ()
        folders[one.subfolder, channels, "series" in one.part.is_text].append(one)
    joined: dict[int, Input] = {}
    for folder in folders.values():
        # Several meters' files are told apart by their names without the dates.
        meters: dict[str, list[Input]] = defaultdict(list)
        for one in folder:
            meters[_PERIOD.sub("", PurePath(one.name).stem)].append(one)
        for group in [folder] if follow_on([one.part for one in folder]) else meters.values():
            joined |= dict(zip(map(id, group), _joined(group, log), strict=True))
    return [joined.get(id(one), one) for one in inputs]


def _joined(inputs: list[Input], log: Log) -> list[Input]:
    """The same inputs, with all their curves in the first if they follow on and share some."""
    if not follow_on([one.part for one in inputs]):
        return inputs
    pieces, axes = [as_readings(one.part) for one in inputs], [one.part.axis for one in inputs]
    ids = np.concatenate([piece.ids for piece in pieces if piece.ids is not None])
    curve, distinct = pd.factorize(ids, sort=True)
    if len(distinct) == len(ids):
        return inputs
    log.note("Files that follow one another in time are read as one series.")
    # A curve's columns come from the first file that has them.
    tables = [
        pd.DataFrame({"file": one.name} | piece.columns)
        for one, piece in zip(inputs, pieces, strict=True)
    ]
    table = pd.concat(tables, ignore_index=True).groupby(curve).first()
    texts = table.select_dtypes(exclude="float").fillna("")
    columns = {name: (texts if name in texts else table)[name].to_numpy() for name in table.columns}
    curves = np.split(curve, np.cumsum([len(table) for table in tables]))
    offsets = np.cumsum([0, *(len(axis.values) for axis in axes)])
    readings = Readings(
        np.concatenate([own[piece.series] for own, piece in zip(curves, pieces, strict=False)]),
        np.concatenate([piece.times + at for at, piece in zip(offsets, pieces, strict=False)]),
        [np.concatenate(channel) for channel in zip(*(p.values for p in pieces), strict=True)],
        distinct,
        columns,
    )
    axis = replace(axes[0], values=np.concatenate([axis.values for axis in axes]))
    return [
        replace(one, part=replace(one.part, axis=axis, curves=[] if place else readings))
        for place, one in enumerate(inputs)
    ]
