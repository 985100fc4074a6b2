"""Which way a table runs: its axis lies along a header row, or down a column."""

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.errors import InputError
from fdacore.reading import names
from fdacore.reading.axes import (
    Labels,
    as_numbers,
    counts_up,
    is_even,
    is_monotone,
    is_ordered,
)
from fdacore.reading.axis_column import AxisColumn, find_axis_column
from fdacore.reading.context import Context
from fdacore.reading.grid import LEADING, Grid
from fdacore.reading.headers import AxisRow, find_axis_row

_MANY_POINTS = 20
_PERIODS_IN_A_YEAR = (12, 52, 53, 365, 366)
_PERIODS_IN_A_DAY = (24, 25, 48, 50, 96, 100, 144, 288)


def choose_layout(grid: Grid, context: Context) -> tuple[AxisRow | None, AxisColumn | None, bool]:
    """The header that spells an axis, the column that could, and whether curves lie in rows."""
    reading = context.reading
    row = find_axis_row(grid, context)
    column = find_axis_column(grid, row, context)
    if reading.layout != "auto":
        return row, column, reading.layout == "rows"
    if reading.time is not None:
        return row, column, False
    in_rows = _with_header(grid, row, column, context) if row else _without_header(grid, column)
    if in_rows is None:
        down = f"down {column.name!r}" if column and column.name else "down each column"
        raise InputError(
            f"the curves could run along each row or {down}. "
            "Say which: --layout rows (one curve a row) or --layout columns (one curve a column)."
        )
    return row, column, in_rows


def _with_header(
    grid: Grid, row: AxisRow, column: AxisColumn | None, context: Context
) -> bool | None:
    """Whether curves lie in rows, given a header that spells an axis. None if it is unclear."""
    labels = row.labels
    points = as_numbers(labels.axis.values)
    across, down = _smooth_ways(grid.numbers[row.start :, labels.cells])
    only_across, only_down = across and not down, down and not across
    if column is None or (counts_up(column.values) and not column.rank):
        return _with_header_only(grid, row, column is not None, across, down)
    if not column.ordered:
        is_narrow = len(points) < _MANY_POINTS and labels.affix and not _is_grid(labels)
        is_stacked = column.rank > 1 and only_down and not labels.names_points
        return not ((is_narrow and _ids_repeat(grid, row, column)) or is_stacked)
    if names.is_spectral(column.name):  # Over 1, 2, 3, it may be the header's caption.
        are_ids = len(column.values) < _MANY_POINTS and counts_up(column.values - column.values[:1])
        return (are_ids or counts_up(column.values)) and _is_grid(labels) and not only_down
    if labels.names_curves or (column.rank and labels.axis.is_calendar):
        return False
    if column.is_time and len(points) in _PERIODS_IN_A_DAY and _holds_days(grid, row, column):
        return across or labels.names_points or None
    if names.plain(column.name) in ("year", "jahr") and len(points) in _PERIODS_IN_A_YEAR:
        return across or labels.names_points or None
    if not _is_grid(labels):
        if only_across and column.rank < 2 and (len(points) >= _MANY_POINTS or not column.rank):
            return True
        return None if column.name and not column.rank and not only_down else False
    if labels.names_points:
        is_one_kind = column.rank > 1 and labels.axis.name == "time" and not column.is_time
        return None if is_one_kind and only_down else True
    if column.rank and (context.reading.cut or len(points) < _MANY_POINTS):
        return None if only_across and column.rank == 1 else False
    return across if across != down else _finer_way(points, column)


def _with_header_only(
    grid: Grid, row: AxisRow, is_counted: bool, across: bool, down: bool
) -> bool | None:
    """As `_with_header`, where the rows have no axis, or are just counted."""
    labels = row.labels
    is_neutral = labels.affix.lower() in ("", "x", "v") or labels.names_points
    is_text = ~(grid.numeric(row.start) | grid.blank(row.start))
    has_facts = is_text.any() or any(
        name in names.ID or name in names.GROUP for name in grid.text[row.row, :LEADING]
    )
    if has_facts or (is_neutral and _is_grid(labels)):
        return True
    if labels.names_curves or (down and not across and not is_neutral):
        return False
    return True if not down or (across and (is_neutral or not is_counted)) else None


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


def _without_header(grid: Grid, column: AxisColumn | None) -> bool | None:
    """Whether curves lie in rows, when no header spells an axis. None if it is unclear."""
    numeric = grid.numeric(grid.first)
    values = grid.numbers[grid.first :, numeric]
    if (column and column.rank) or numeric.sum() <= 2 or _has_runs(grid):
        return False
    across, down = _smooth_ways(values[:, 1:])
    if grid.headers:
        is_named_down = column is not None or (down and numeric[~grid.blank(grid.first)].all())
        return False if is_named_down else None
    if column is None:
        is_tall = values.shape[0] > values.shape[1]
        return None if down and not across and is_tall else True
    if numeric.sum() > min(_PERIODS_IN_A_DAY) and 19e6 < column.values.min() < 21e6:
        return None  # A date such as 20240131, and then a day's readings or those of many meters.
    if not counts_up(column.values):
        return across and not down and not is_even(column.values)
    return across if across != down else None


def _has_runs(grid: Grid) -> bool:
    """Whether a narrow table starts like a long one: an id that repeats while a time rises."""
    rows = grid.rows_from(grid.first)
    width = len(np.trim_zeros(~grid.blank(grid.first), "b"))
    if not 3 <= width <= 6 or len(rows) < 4:
        return False
    same_id = grid.text[rows[1:], 0] == grid.text[rows[:-1], 0]
    steps = np.diff(grid.numbers[rows, 1 : width - 1], axis=0)[same_id]
    return same_id.mean() >= 0.5 and any(is_monotone(np.cumsum(s), 0.95) for s in steps.T)


def _smooth_ways(values: Floats) -> tuple[bool, bool]:
    """Whether the values are smooth along the rows, and down the columns."""
    across, down = _roughness(values), _roughness(values.T)
    # A few columns can look mildly smooth by chance; that counts for nothing against a clear case.
    limit = 0.35 if min(across, down) < 0.15 else 0.6
    return across < limit, down < limit


def _roughness(lines: Floats) -> float:
    """How much neighbours along a line differ, against cells a third of the line apart."""
    apart = lines.shape[1] // 3 + 1
    near, far = np.abs(np.diff(lines, axis=1)), np.abs(lines[:, apart:] - lines[:, :-apart])
    near, far = near[~np.isnan(near)], far[~np.isnan(far)]
    can_tell = lines.shape[1] >= 5 and len(near) and far.any()
    return float(near.mean() / far.mean()) if can_tell else 1.0
