"""Which way a table runs: its axis lies along a header row, or down a column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Bools, Floats
from fdacore.errors import InputError
from fdacore.reading import names
from fdacore.reading.infer.grid import LEADING, Grid
from fdacore.reading.infer.headers import Headed
from fdacore.reading.infer.roles import GIVEN
from fdacore.reading.labels import (
    EITHER_WAY,
    Labels,
    counts_up,
    is_even,
    is_monotone,
    is_ordered,
    read_labels,
    smooth_ways,
)
from fdacore.reading.parts import Array
from fdacore.settings.reading import Reading

_MANY_POINTS = 20
_PERIODS_IN_A_YEAR = (12, 52, 53, 365, 366)
_PERIODS_IN_A_DAY = (24, 25, 48, 50, 96, 100, 144, 288)
_STUDY_TIME = names.Words("", "days? weeks? months")
_ROWS, _DOWN, _ASK = "rows", "down", "ask"
_SMOOTH = "the values are smooth that way"

_Rule = tuple[object, str, str]
"""Whether it applies, which way the curves then run, and why."""


@dataclass(frozen=True)
class AxisColumn:
    """A column that may hold the axis, as far as the table's head shows."""

    place: int
    name: str
    values: Floats
    """Dates and clock times are numbered as they come."""
    is_time: bool
    restarts: bool
    """Whether it rises or falls anew under each id, as the times of a long table do."""

    @cached_property
    def distinct(self) -> Floats:
        return np.unique(self.values)

    @cached_property
    def is_counter(self) -> bool:
        return not self.is_time and counts_up(self.values)

    @property
    def is_shared(self) -> bool:
        """Whether most of its values come again, as the times of a long table do."""
        return 2 * len(self.distinct) <= len(self.values)

    @cached_property
    def is_ordered(self) -> bool:
        if self.is_time:
            return len(self.distinct) > 0.9 * len(self.values) > 1
        return is_ordered(self.values)

    @cached_property
    def rank(self) -> int:
        """How surely it is an axis by its name and its kind of cells, from 0 to 3."""
        name = names.plain(self.name)
        # `t` and `Ts` may be temperatures. A study's waves are counted, and light's are not.
        is_doubtful = (
            (name == "t" and not (self.is_ordered or self.restarts))
            or (self.name == "Ts" and not self.is_time)
            or (name == "wave" and counts_up(self.distinct))
        )
        return max(1 if is_doubtful else names.axis_rank(self.name), 2 * self.is_time)

    @property
    def why(self) -> str:
        reasons = {
            "it holds times": self.is_time,
            "it is in order": self.is_ordered,
            "it runs one way under each id": self.restarts,
        }
        return next(filter(reasons.get, reasons), "it is named as an axis")

    @property
    def is_elapsed(self) -> bool:
        """Whether it is a subject's age or time in a study, rising from visit to visit."""
        steps = np.diff(self.values)
        is_rising = (steps > 0).sum() > max(0.6 * np.count_nonzero(steps), 0.1 * len(steps))
        return bool(is_rising) and self.name in names.ELAPSED

    def merit(self, is_narrow: bool, is_cut: bool) -> tuple[int, ...]:
        """How well the column would serve as the axis; earlier entries count for more."""
        name, steps = names.plain(self.name), np.diff(self.values)
        is_sorted = bool((steps >= 0).all() or (steps <= 0).all())
        if not self.rank:  # A time has fewer distinct values than a growing measurement.
            is_real = self.restarts or not self.is_counter
            return (True, False, is_real, 0, -len(self.distinct), not counts_up(self.distinct))
        return (
            len(self.distinct) > 1 or len(self.values) < 3,
            self.rank > 1 and not is_narrow,
            self.is_ordered or self.restarts or (self.is_shared and is_sorted),
            self.rank,
            not self.is_counter,
            self.is_time or self.name in names.DATE or self.name in names.MAYBE_TIME,
            int(np.count_nonzero(steps)),  # `hour` changes more often than `day`.
            (self.name in _STUDY_TIME) - ("visit" in name),  # An age differs, a visit only counts.
            len(self.distinct),
            not (is_cut and "utc" in name),  # Days follow the local clock.
        )


def find_axis_column(head: Headed, reading: Reading) -> AxisColumn | None:
    """The best of the columns that are named as an axis, hold times, or run one way."""
    data, labels = head.data, head.labels
    header = head.axis_row if labels else head.names_row
    titles = np.full(len(data.blank), "") if header is None else head.grid.text[header]
    filled = np.flatnonzero(~data.blank).tolist()
    # Where a column stays the same from row to row, the rows may belong to one curve.
    is_narrow = 3 <= len(filled) <= (6 if header is None else LEADING) and len(data.text) > 3
    same = (data.text[1:] == data.text[:-1]).T[filled if is_narrow else []]
    runs = [own for own in same if own.mean() >= 0.5]
    found: list[AxisColumn] = []
    for place in filled[:LEADING] + filled[LEADING:][-2:]:
        name, is_label = titles[place], bool(labels and place in labels.cells)
        is_other = name in names.ID or name in names.GROUP or name == reading.id
        if (is_label and place != filled[0]) or (is_other and not names.axis_rank(name)):
            continue
        name = "" if is_label and header not in head.rows else name
        if not (column := _profile(data, place, name, runs)):
            continue
        # An unnamed axis comes first, just after a row counter or the ids, or among named curves.
        leads = place in filled[:2] and all(other.is_counter for other in found)
        stands_out = not name and (titles[filled] == "").sum() == 1
        is_long = len(column.values) >= min(5, len(titles))
        is_time = column.restarts and (column.is_shared or place != filled[-1])
        if (
            column.rank
            or (is_time and not (labels and not labels.affix))
            or (column.is_ordered and is_long and (leads or stands_out))
        ) and not _is_like_next(column, data, titles):
            found.append(column)
    if not reading.cut and not labels and any(column.is_elapsed for column in found):
        found = [column for column in found if not column.is_time]  # Visits' dates line up no one.
    return max(found, key=lambda c: c.merit(len(filled) == 2, bool(reading.cut)), default=None)


def _profile(data: Grid, place: int, name: str, runs: list[Bools]) -> AxisColumn | None:
    """A column of numbers, of times, or of labels such as `Week 2`."""
    values, is_time = data.numbers[:, place], False
    if not data.numeric[place]:
        codes, distinct = pd.factorize(data.text[:, place])
        is_time = data.is_value[:, place].sum() > data.is_word[:, place].sum()
        points = np.arange(float(len(distinct)))
        if not is_time:
            labels = read_labels(distinct, data.decimal)
            if not labels or labels.names_curves or np.isin(codes, labels.cells).mean() < 0.5:
                return None
            is_from_r = labels.affix == "X" and not counts_up(labels.points)
            if not (labels.names_points or is_from_r or names.axis_rank(name)):
                return None
            name = name if names.axis_rank(name) else labels.affix
            points[:] = np.nan
            points[labels.cells[: len(labels.points)]] = labels.points
        values = np.where(data.is_value[:, place] | (not is_time), points[codes], np.nan)
    known, steps = values[~np.isnan(values)], np.diff(values)
    # A column that never starts again is an axis only if the head holds a single id.
    is_endless = is_monotone(values) and (place == 0 or not all(run.all() for run in runs))
    restarts = not is_endless and any(is_monotone(np.cumsum(steps[run]), 0.95) for run in runs)
    return AxisColumn(place, name, known, bool(is_time), restarts) if len(known) else None


def _is_like_next(column: AxisColumn, data: Grid, titles: Array) -> bool:
    """Whether a rising column is just a growth curve, with the next one's name and range."""
    pair = slice(column.place, column.place + 2)
    if column.rank or not column.name or is_even(column.values):
        return False
    gaps = np.abs(np.diff(data.numbers[:, pair], axis=1))
    is_close = (gaps < np.ptp(column.values) / 2).sum() > 0.8 * len(column.values)
    return bool(is_close) and names.are_alike(list(titles[pair]))


def lies_in_rows(head: Headed, column: AxisColumn | None, reading: Reading) -> tuple[bool, str]:
    """Whether each row is a curve, and why. The first rule that applies decides."""
    if reading.layout != "auto" or reading.time is not None:
        return reading.layout == "rows", GIVEN
    if head.labels is None:
        rules = _without_axis_row(head, column)
    elif column and column.is_ordered and (column.rank or not column.is_counter):
        rules = _with_both(head, head.labels, column, bool(reading.cut))
    else:
        rules = _with_axis_row(head, head.labels, column)
    way, why = next(((way, why) for applies, way, why in rules if applies), (_ASK, ""))
    if way == _ASK:
        hint = "" if column else " For one reading a row, name the axis column with --time."
        raise InputError(EITHER_WAY + hint)
    return way == _ROWS, why


def _without_axis_row(head: Headed, column: AxisColumn | None) -> list[_Rule]:
    data = head.data
    n_rows, n_columns = len(data.text), data.numeric.sum()
    across, down = smooth_ways(data.numbers[:, data.numeric][:, 1:])
    is_counted = column and column.is_counter
    # A date such as 20240131, and then a day's readings or those of many meters.
    is_dated = column and n_columns > min(_PERIODS_IN_A_DAY) and 19e6 < column.distinct[0] < 21e6
    is_uneven = column and (is_counted or not is_even(column.values))
    return [
        (column and column.rank, _DOWN, "a column holds times, or is named as the axis"),
        (column and column.restarts, _DOWN, "a column rises anew under each id"),
        (n_columns <= 2, _DOWN, "it has too few columns of numbers for curves in rows"),
        (head.rows and column, _DOWN, "the columns have names, and one is in order"),
        (head.rows and down and data.numeric[~data.blank].all(), _DOWN, _SMOOTH),
        (head.rows or is_dated or (is_counted and across == down), _ASK, ""),
        (not column and down and not across and n_rows > n_columns, _ASK, ""),
        (not column, _ROWS, "no column is in order"),
        (is_uneven and across and not down, _ROWS, _SMOOTH),
        (True, _DOWN, "the first column is in order"),
    ]


def _with_axis_row(head: Headed, labels: Labels, column: AxisColumn | None) -> list[_Rule]:
    """A header spells an axis, and no column is in order, unless it just counts the rows."""
    across, down = smooth_ways(head.data.numbers[:, labels.cells])
    is_grid, is_few = _is_grid(labels), len(labels.points) < _MANY_POINTS
    is_neutral = labels.affix.lower() in ("", "x", "v") or labels.names_points
    has_facts = not (head.data.numeric | head.data.blank).all() or any(
        name in names.ID or name in names.GROUP
        for name in head.grid.text[head.axis_row or 0, :LEADING]
        if names.stem(name) != names.stem(labels.affix)
    )
    is_long = column and (column.restarts or column.is_shared)
    are_channels = labels.affix and not is_grid and (is_few or not (across or labels.names_points))
    is_named = column and column.rank > 1 and not labels.names_points
    return [
        (is_long and are_channels and (is_named or not across), _DOWN, "times repeat under ids"),
        (is_named and down and not across, _DOWN, _SMOOTH),
        (has_facts or (is_neutral and is_grid), _ROWS, "the header spells an axis"),
        (labels.names_curves, _DOWN, "the header names curves"),
        (down and not across and not is_neutral, _DOWN, _SMOOTH),
        (not down or (across and (is_neutral or not column)), _ROWS, "the header numbers points"),
    ]


def _with_both(head: Headed, labels: Labels, column: AxisColumn, is_cut: bool) -> list[_Rule]:
    """A header spells an axis, and a column is in order too."""
    points, rank, n_rows = labels.points, column.rank, len(column.values)
    across, down = smooth_ways(head.data.numbers[:, labels.cells])
    only_across, only_down = across and not down, down and not across
    is_grid, is_few = _is_grid(labels), len(points) < _MANY_POINTS
    # Over 1, 2, 3 or 101, 102, 103, `wavelength` may be the header's caption.
    are_ids = counts_up(column.values - column.values[0] * (n_rows < _MANY_POINTS))
    is_spectral = names.is_spectral(column.name)
    hours = {c.partition(":")[0][-2:] for c in head.data.text[:, column.place] if ":" in c}
    is_period = (column.is_time and len(hours) < 2 and len(points) in _PERIODS_IN_A_DAY) or (
        names.plain(column.name) in ("year", "jahr") and len(points) in _PERIODS_IN_A_YEAR
    )
    is_twice_time = rank > 1 and labels.axis.name == "time" and not column.is_time
    is_named = rank and (is_cut or is_few)
    # With a real grid each way, as in spectra over time, the axis is the much finer one.
    if column.is_time:  # Dated spectra, as against meters that are known by number.
        is_finer = bool((points % 1).any()) or is_even(points)
    else:
        is_finer = len(points) >= 3 * n_rows or (rank > 0 and len(points) >= 5 * _MANY_POINTS)
    # A name that means no axis is more likely a lab value that the rows were sorted by.
    is_fact = column.name and not rank
    return [
        (is_spectral and are_ids and is_grid and not only_down, _ROWS, "the header spells an axis"),
        (is_spectral, _DOWN, "a column is named as a spectral axis"),
        (rank and 2 * len(np.unique(points)) <= len(points), _DOWN, "the header repeats itself"),
        (labels.names_curves or (rank and labels.axis.is_calendar), _DOWN, "the header has names"),
        (is_period, _ROWS if across or labels.names_points else _ASK, "a row is a day or a year"),
        (not is_grid and only_across and rank <= (not is_few), _ROWS, _SMOOTH),
        (not is_grid, _ASK if is_fact and not only_down else _DOWN, "the header only counts"),
        (labels.names_points, _ASK if is_twice_time and only_down else _ROWS, "the header says so"),
        (is_named, _ASK if only_across and rank == 1 else _DOWN, "a column is named as the axis"),
        (across != down, _ROWS if across else _DOWN, _SMOOTH),
        (is_finer, _ROWS, "the axis is much finer that way"),
        (n_rows >= 3 * len(points) and not (is_fact or column.is_time), _DOWN, "it is much longer"),
    ]


def _is_grid(labels: Labels) -> bool:
    """Whether a header gives real places, and does not just number or name the columns."""
    points = labels.points
    is_count = bool((np.diff(np.sort(points)) == 1).all() and points.min() < 10)
    if labels.names_points:
        # `T1, T2, T3` and `ch1, ch2, ch3` are as likely to be treatments and probes.
        is_vague = len(labels.affix) == 1 or (labels.affix and len(points) < _MANY_POINTS)
        return not (is_count and is_vague)
    return not (is_count or labels.names_curves) and is_ordered(points)
