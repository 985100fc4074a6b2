"""Which way a table runs: its axis lies along a header row, or down a column."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Floats
from fdacore.errors import InputError
from fdacore.reading import names
from fdacore.reading.infer.grid import LEADING, Grid
from fdacore.reading.infer.headers import AxisRow, names_row
from fdacore.reading.labels import (
    Labels,
    as_numbers,
    counts_up,
    is_even,
    is_monotone,
    is_ordered,
    read_labels,
    smooth_ways,
)
from fdacore.settings.reading import Reading

_MANY_POINTS = 20
_PERIODS_IN_A_YEAR = (12, 52, 53, 365, 366)
_PERIODS_IN_A_DAY = (24, 25, 48, 50, 96, 100, 144, 288)

_Rule = tuple[object, bool | None, str]
"""Whether it applies; whether curves then lie in rows, or None if that is open; and why."""


@dataclass(frozen=True)
class AxisColumn:
    """A column that may hold the axis, as far as the table's head shows."""

    place: int
    name: str
    values: Floats
    ordered: bool
    is_time: bool
    """Whether its cells are dates or clock times."""
    restarts: bool = False
    """Whether it rises or falls anew under each id, as the times of a long table do."""

    @property
    def rank(self) -> int:
        rank = max(names.axis_rank(self.name), 2 * self.is_time)
        # The waves of a study are counted, and those of light are not.
        return 1 if names.plain(self.name) == "wave" and counts_up(np.unique(self.values)) else rank

    def merit(self, is_narrow: bool, is_cut: bool, has_row_names: bool) -> tuple[int, ...]:
        """How well the column would serve as the axis; earlier entries count for more."""
        name, is_counter = names.plain(self.name), counts_up(self.values)
        # R names its rows 1, 2, 4 or 1.1, 1.2, 2.1, under no name.
        is_row_name = not self.name and not (self.values % 1).any()
        return (
            len(self.values) < 3 or bool(np.ptp(self.values)),
            self.rank > 1 and not is_narrow,
            (self.ordered and (self.rank > 0 or not (is_counter or is_row_name)))
            or (self.restarts and has_row_names),
            self.rank,
            not is_counter,
            self.is_time or self.name in names.DATE or self.name in names.MAYBE_TIME,
            int(np.count_nonzero(np.diff(self.values))),  # `hour` changes more often than `day`.
            "visit" not in name,  # It only counts.
            name in ("day", "days", "week", "weeks", "months"),  # Time in a study, before age.
            len(np.unique(self.values)),
            not (is_cut and "utc" in name),  # Days follow the local clock.
        )

    @property
    def is_elapsed(self) -> bool:
        """Whether it is a subject's age or time in a study, rising from visit to visit."""
        steps = np.diff(self.values)
        is_rising = (steps > 0).sum() > max(0.6 * np.count_nonzero(steps), 0.1 * len(steps))
        return bool(is_rising) and self.name in names.ELAPSED


def find_axis_column(grid: Grid, row: AxisRow | None, reading: Reading) -> AxisColumn | None:
    header = row.row if row else names_row(grid)
    start = row.start if row else grid.first
    filled = np.flatnonzero(~grid.blank(start)).tolist()
    places = filled[:LEADING] + filled[LEADING:][-2:]
    found: list[AxisColumn] = []
    for position, place in enumerate(places):
        name = "" if header is None else grid.text[header, place]
        if row and place in row.labels.cells:
            if position:
                continue
            name = "" if row.row >= grid.first else name
        is_other = name in names.ID or name in names.GROUP or name == reading.id
        if is_other and not names.axis_rank(name):
            continue
        column = _axis_column(grid, place, name, start)
        # An unnamed axis comes first, just after a row counter or the ids, or among named curves.
        is_only_unnamed = (
            header is not None and not name and (grid.text[header, filled] == "").sum() == 1
        )
        leads = all(counts_up(other.values) for other in found) and position < 2
        if column and (column.rank or (column.ordered and (leads or is_only_unnamed))):
            found += [] if _is_like_next(grid, column, header, start) else [column]
    if not any(column.rank for column in found) and (not row or row.labels.affix):
        # Of several that do, a time has fewer distinct values than a growing measurement.
        restarting = _restarting(grid, header, start, filled)
        if restarting and (not row or len(filled) < _MANY_POINTS):
            return min(
                restarting, key=lambda c: (len(np.unique(c.values)), counts_up(np.unique(c.values)))
            )
    elif len(filled) < LEADING:
        places = [column.place for column in _restarting(grid, header, start, filled)]
        found = [replace(column, restarts=column.place in places) for column in found]
    if any(c.rank and (c.ordered or c.restarts or len(names.plain(c.name)) > 2) for c in found):
        # In no order, a `t` is a temperature.
        found = [
            c for c in found if c.ordered or c.restarts or c.is_time or len(names.plain(c.name)) > 2
        ]
    is_cut = bool(reading.cut)
    if not is_cut and not row and any(column.is_elapsed for column in found):
        found = [column for column in found if not column.is_time]  # Visits' dates line up no one.
    has_row_names = any(not column.name for column in found)
    return max(found, key=lambda c: c.merit(len(filled) == 2, is_cut, has_row_names), default=None)


def _restarting(grid: Grid, header: int | None, start: int, filled: list[int]) -> list[AxisColumn]:
    """The columns of numbers that run one way while another column stays the same."""
    rows = np.flatnonzero(grid.is_value[start:].any(axis=1)) + start
    if len(rows) < 4 or not 3 <= len(filled) <= (6 if header is None else LEADING):
        return []
    same = grid.text[rows[1:]][:, filled] == grid.text[rows[:-1]][:, filled]
    keys, found = same[:, same.mean(axis=0) >= 0.5].T, []
    for place in filled:
        values, name = grid.numbers[rows, place], "" if header is None else grid.text[header, place]
        steps, is_shared = np.diff(values), 2 * len(np.unique(values)) <= len(values)
        # A column that never starts again is an axis only if the head holds a single id.
        is_endless = is_monotone(values) and (place == filled[0] or not keys.all())
        if (
            not is_endless
            and (is_shared or place != filled[-1])
            and any(is_monotone(np.cumsum(steps[key]), 0.95) for key in keys)
        ):
            found.append(AxisColumn(place, name, values, False, False, restarts=True))
    return found


def _is_like_next(grid: Grid, column: AxisColumn, header: int | None, start: int) -> bool:
    """Whether a rising column is just a growth curve, with the next one's name and range."""
    pair = slice(column.place, column.place + 2)
    if header is None or column.rank or not column.name or is_even(column.values):
        return False
    values = grid.numbers[start:, pair]
    gaps = np.abs(np.diff(values, axis=1))
    is_close = (gaps < np.ptp(column.values) / 2).sum() > 0.8 * len(column.values)
    return bool(is_close) and names.are_alike(list(grid.text[header, pair]))


def _axis_column(grid: Grid, place: int, name: str, start: int) -> AxisColumn | None:
    numbers = grid.numbers[start:, place]
    values = numbers[~np.isnan(numbers)]
    n_times = grid.is_value[start:, place].sum() - len(values)
    n_words = grid.is_word[start:, place].sum()
    if n_times > max(len(values), n_words):
        cells = grid.text[start:, place][grid.is_value[start:, place]]
        return AxisColumn(place, name, np.empty(0), len(set(cells)) > 0.9 * len(cells) > 1, True)
    if n_words > len(values) and len(values) < _MANY_POINTS:
        codes, distinct = pd.factorize(grid.text[start:, place])
        labels = read_labels(distinct, grid.decimal)
        if (
            labels is None
            or 2 * np.isin(codes, labels.cells).sum() < n_words
            or labels.names_curves
        ):
            return None
        places = dict(zip(labels.cells, as_numbers(labels.axis.values), strict=False))
        values = np.array([places[code] for code in codes.tolist() if code in places])
        is_from_r = labels.affix == "X" and not counts_up(values)
        if not (labels.names_points or is_from_r or names.axis_rank(name)):
            return None
        name = name if names.axis_rank(name) else labels.affix
    if not len(values):
        return None
    is_long_enough = len(values) >= min(5, grid.width) or names.axis_rank(name) > 0
    return AxisColumn(place, name, values, is_long_enough and is_ordered(values), False)


def lies_in_rows(
    grid: Grid, row: AxisRow | None, column: AxisColumn | None, reading: Reading
) -> tuple[bool, str]:
    """Whether each row is a curve, and why. The first rule that applies decides."""
    if reading.layout != "auto" or reading.time is not None:
        return reading.layout == "rows", "an option says so"
    if row is None:
        rules = _without_header(grid, column)
    elif column is None or (counts_up(column.values) and not column.rank):
        rules = _with_header_only(grid, row, column is not None)
    else:
        rules = _with_both(grid, row, column, bool(reading.cut))
    in_rows, why = next((answer, why) for applies, answer, why in rules if applies)
    if in_rows is None:
        down = f"down {column.name!r}" if column and column.name else "down each column"
        raise InputError(
            f"the curves could run along each row or {down}. "
            "Say which: --layout rows (one curve a row) or --layout columns (one curve a column)."
            + ("" if column else " For one reading a row, name the axis column with --time.")
        )
    return in_rows, why


def _with_both(grid: Grid, row: AxisRow, column: AxisColumn, is_cut: bool) -> list[_Rule]:
    """A header spells an axis, and a column could hold one too."""
    labels, points, rank = row.labels, as_numbers(row.labels.axis.values), column.rank
    across, down = smooth_ways(grid.numbers[row.start :, labels.cells])
    only_across, only_down = across and not down, down and not across
    is_grid, is_few = _is_grid(labels), len(points) < _MANY_POINTS
    if not column.ordered:
        is_numbered = labels.affix and not is_grid and _ids_repeat(grid, row, column)
        return [
            (
                is_numbered
                and (is_few or (column.restarts and not across and not labels.names_points)),
                False,
                "times repeat under each id",
            ),
            (
                rank > 1 and only_down and not labels.names_points,
                False,
                "values are smooth downwards",
            ),
            (True, True, "the header spells an axis, and no column is in order"),
        ]
    # Over 1, 2, 3, `wavelength` may be the header's caption.
    are_ids = counts_up(column.values - column.values[:1] * (len(column.values) < _MANY_POINTS))
    is_spectral = names.is_spectral(column.name)
    is_period = (
        column.is_time and len(points) in _PERIODS_IN_A_DAY and _holds_days(grid, row, column)
    ) or (names.plain(column.name) in ("year", "jahr") and len(points) in _PERIODS_IN_A_YEAR)
    is_twice_time = rank > 1 and labels.axis.name == "time" and not column.is_time
    is_named = rank and (is_cut or is_few)
    return [
        (is_spectral and are_ids and is_grid and not only_down, True, "the header spells an axis"),
        (rank and 2 * len(np.unique(points)) <= len(points), False, "the header repeats itself"),
        (is_spectral, False, "a column is named as a spectral axis"),
        (
            labels.names_curves or (rank and labels.axis.is_calendar),
            False,
            "the header names curves",
        ),
        (is_period, across or labels.names_points or None, "each row holds a day or a year"),
        (
            not is_grid and only_across and rank < 2 and not (is_few and rank),
            True,
            "values are smooth along the rows",
        ),
        (not is_grid and column.name and not rank and not only_down, None, ""),
        (not is_grid, False, "a column is in order, and the header only numbers the columns"),
        (
            labels.names_points,
            None if is_twice_time and only_down else True,
            "the header names places on an axis",
        ),
        (is_named, None if only_across and rank == 1 else False, "a column is named as the axis"),
        (across != down, across, "values are smooth that way"),
        (True, _finer_way(points, column), "the axis is much finer that way"),
    ]


def _with_header_only(grid: Grid, row: AxisRow, is_counted: bool) -> list[_Rule]:
    """A header spells an axis, and the rows have none, or are just counted."""
    labels = row.labels
    across, down = smooth_ways(grid.numbers[row.start :, labels.cells])
    is_neutral = labels.affix.lower() in ("", "x", "v") or labels.names_points
    has_facts = (~(grid.numeric(row.start) | grid.blank(row.start))).any() or any(
        name in names.ID or name in names.GROUP
        for name in grid.text[row.row, :LEADING]
        if names.stem(name) != names.stem(labels.affix)
    )
    return [
        (has_facts or (is_neutral and _is_grid(labels)), True, "the header spells an axis"),
        (labels.names_curves, False, "the header names curves"),
        (down and not across and not is_neutral, False, "values are smooth downwards"),
        (
            not down or (across and (is_neutral or not is_counted)),
            True,
            "the header numbers the points",
        ),
        (True, None, ""),
    ]


def _without_header(grid: Grid, column: AxisColumn | None) -> list[_Rule]:
    """No header spells an axis."""
    numeric = grid.numeric(grid.first)
    values = grid.numbers[grid.first :, numeric]
    across, down = smooth_ways(values[:, 1:])
    only_across, only_down = across and not down, down and not across
    rules: list[_Rule] = [
        (column and column.rank, False, "a column holds times, or is named as the axis"),
        (column and column.restarts, False, "a column rises anew under each id"),
        (numeric.sum() <= 2, False, "it has too few columns of numbers for curves in rows"),
        (grid.headers and column, False, "the columns have names, and one is in order"),
        (
            grid.headers and down and numeric[~grid.blank(grid.first)].all(),
            False,
            "values are smooth downwards",
        ),
        (grid.headers, None, ""),
    ]
    if column is None:
        is_open = only_down and values.shape[0] > values.shape[1]
        return [*rules, (True, None if is_open else True, "no column is in order")]
    # A date such as 20240131, and then a day's readings or those of many meters.
    is_dated = (
        numeric.sum() > min(_PERIODS_IN_A_DAY) and 19e6 < column.values.min(initial=1e9) < 21e6
    )
    is_counted = counts_up(column.values)
    return [
        *rules,
        (is_dated or (is_counted and across == down), None, ""),
        (
            only_across and (is_counted or not is_even(column.values)),
            True,
            "values are smooth along the rows",
        ),
        (True, False, "the first column is in order"),
    ]


def _is_grid(labels: Labels) -> bool:
    """Whether a header gives real places, and does not just number or name the columns."""
    points = as_numbers(labels.axis.values)
    is_count = bool((np.diff(np.sort(points)) == 1).all() and points.min() < 10)
    if labels.names_points:
        # `T1, T2, T3` and `ch1, ch2, ch3` are as likely to be treatments and probes.
        is_vague = len(labels.affix) == 1 or (labels.affix and len(points) < _MANY_POINTS)
        return not (is_count and is_vague)
    return not (is_count or labels.names_curves) and is_ordered(points)


def _finer_way(points: Floats, column: AxisColumn) -> bool | None:
    """With a real grid each way, as in spectra over time, the axis is the much finer one."""
    n_points, n_rows = len(points), len(column.values)
    if column.is_time:  # Dated spectra, or meters that are known by number.
        return True if (points % 1).any() or is_even(points) else None
    is_elapsed = column.rank or column.values[0] == 0 != points[0]
    if n_points >= 3 * n_rows or (is_elapsed and n_points >= 5 * _MANY_POINTS):
        return True
    # A name that means no axis is more likely a lab value that the rows were sorted by.
    return False if n_rows >= 3 * n_points and (column.rank or not column.name) else None


def _holds_days(grid: Grid, row: AxisRow, column: AxisColumn) -> bool:
    """Whether a column of moments has one time of day at most."""
    cells = grid.text[row.start :, column.place]
    return len({cell.partition(":")[0][-2:] for cell in cells if ":" in cell}) <= 1


def _ids_repeat(grid: Grid, row: AxisRow, column: AxisColumn) -> bool:
    """Whether the first column beside the times and values repeats, as a long table's ids do."""
    others = sorted(set(range(grid.width)) - {column.place, *row.labels.cells})
    named = [place for place in others if grid.text[row.row, place] in names.ID]
    ids = grid.text[grid.rows_from(row.start), (named or others or [column.place])[0]]
    return len(set(ids)) < len(ids)
