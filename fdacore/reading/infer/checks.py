"""Tests of a reading before it is trusted. One that fails asks a question, or refuses."""

import re
from collections.abc import Sequence

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError, listed
from fdacore.reading import names, units
from fdacore.reading.columns import count_pairs
from fdacore.reading.infer.grid import LEADING, Grid
from fdacore.reading.infer.headers import AxisRow
from fdacore.reading.labels import is_monotone
from fdacore.settings.spec import TableSpec

FEW_COLUMNS = 30
_MAX_REPEATS = 0.1
"""The share of rows that may repeat a time of their curve, as when clocks go back."""
_NO_LAYOUT = "so the table has no one layout. Export it with one curve, or one reading, a row."


def differ_by_name(titles: Sequence[str], share: float = 0.25) -> bool:
    """Whether names give different units, or at least this share speak of different quantities."""
    titles = titles[:200]
    if len({units.measure("", names.bracketed(title)).lower() for title in titles} - {""}) > 1:
        return True
    kinds = [kind for title in titles if (kind := units.quantity(title))]
    is_mixed = len(set(kinds)) > 1 or (kinds and len(kinds) < len(titles) <= 3 and share < 0.5)
    return bool(is_mixed) and len(kinds) >= share * len(titles)


def differ_in_size(samples: Sequence[Floats], factor: float) -> bool:
    """Whether values differ this many times in size, in spread, or in level against spread."""
    known = [own for sample in samples if len(own := sample[~np.isnan(sample)][:100_000])]
    sizes = [size for own in known if (size := np.abs(own).mean())]
    if len(sizes) < 2:
        return False
    gap, spreads = np.ptp([own.mean() for own in known]), [own.std() for own in known]
    is_steadier = max(spreads) > 5 * factor * min(spreads) > 0
    return bool(max(sizes) > factor * min(sizes) or gap > factor * max(spreads) > 0 or is_steadier)


def ask_about_quantities(titles: Sequence[str]) -> InputError:
    return InputError(
        f"the columns {listed(list(titles))} could be different quantities, or one quantity at "
        "different places. Pick one with --channel NAME, read all as channels with "
        "--layout long, or read each as curves of its own with --layout columns."
    )


def times_are_distinct(series: Ints, times: Ints, key_names: list[str]) -> None:
    n_repeats = len(times) - count_pairs(series, times) if len(times) else 0
    if n_repeats > 1 + _MAX_REPEATS * len(times):
        under = f" under the same {listed(key_names)}" if key_names else ""
        raise InputError(
            f"{n_repeats:,} of {len(times):,} rows repeat a place on the axis{under}. Name the "
            "column that tells curves apart with --id (what still repeats is then averaged; "
            "--id none averages all), or the axis column with --time."
        )


def cells_line_up(grid: Grid) -> None:
    """Between spaces, a blank cell shifts those after it."""
    rows = [row for row in grid.rows_from(grid.first) if grid.is_value[row].sum() > 1]
    if grid.table.delimiter != " " or len(rows) < 3:
        return
    lengths = grid.filled[rows].sum(axis=1)
    usual = np.bincount(lengths).argmax()
    has_names = grid.headers or grid.is_word[rows, 1:].any(axis=1).mean() > 0.1
    if has_names and (lengths != usual).sum() > max(2, 0.02 * len(rows)):
        raise InputError(
            f"between its spaces, rows have from {lengths.min()} to {lengths.max()} cells, as with "
            f"fixed widths and blanks, {_NO_LAYOUT}"
        )


def rows_line_up(
    grid: Grid, header: AxisRow | None, start: int, signal: list[int], beside: list[int]
) -> None:
    """Refuse curves in rows if the rows are not all of one kind."""
    rows = np.array(grid.rows_from(start))
    place = signal[-1] + 1
    if header and place in beside and not grid.filled[header.row, place]:
        longer = rows[~np.isnan(grid.numbers[rows, place])]
        if 0 < len(longer) <= len(rows) / 2:
            raise InputError(
                f"row {grid.number(longer[0])} has more cells than the header. "
                "Remove the extra cell, or quote the text that holds a delimiter."
            )
    for row in rows[:LEADING] if beside else ():
        name, values = grid.text[row, beside[0]], grid.numbers[row, signal]
        if (
            names.axis_rank(name) > 1
            and not re.search(r"\d", names.plain(name))
            and is_monotone(values[~np.isnan(values)])
        ):
            raise InputError(
                f"row {grid.number(row)}, {name!r}, looks like an axis, but stands among the"
                " curves. Move it up to the header, or name it as axis_row in a --spec."
            )
    # A time or a wavelength at every eighth row heads a grid of wells, not eight curves.
    for place in beside[:2]:
        heads = np.flatnonzero(grid.is_value[rows, place])
        steps = set(np.diff(heads))
        is_bare = grid.filled[rows, place].sum() == len(heads) and place < signal[0]
        has_ids = any(len(set(grid.text[rows, p])) > len(rows) / 2 for p in beside[:LEADING])
        if is_bare and len(heads) > 2 and len(steps) == 1 and min(steps) > 2 and not has_ids:
            raise InputError(f"it has a grid of {min(steps)} rows for each reading, {_NO_LAYOUT}")


def records_are_alike(grid: Grid) -> None:
    """With no header, rows of words among the values are records of another kind."""
    rows = np.flatnonzero(grid.is_value.any(axis=1))
    rows, numeric = rows[rows >= grid.first][:-1], grid.numeric(grid.first)
    for row in rows[grid.is_word[rows][:, numeric].sum(axis=1) > 3] if not grid.headers else ():
        words = set(grid.text[row, numeric & grid.is_word[row]])
        if len(words) > 2 and 2 * grid.is_value[row].sum() < numeric.sum() and row > rows[0]:
            raise InputError(f"row {grid.number(row)} is another kind of record, {_NO_LAYOUT}")


def values_are_numbers(grid: Grid, spec: TableSpec) -> None:
    """Refuse if many of the signal's numbers would be lost, since letters cling to them."""
    signal = [place for place, role in spec.roles(grid.width).items() if role == "signal"]
    rows = slice(spec.first_row - grid.top - 1, None)
    words = grid.text[rows, signal][grid.is_word[rows, signal]]
    lost = [word for word in words if re.fullmatch(r"-?[\d.,]+ ?[A-Za-z*]{1,3}", word)]
    if len(set(lost)) > 5 and len(lost) > 0.05 * grid.is_value[rows, signal].sum():
        raise InputError(
            f"{len(lost):,} of its values are run together with letters, as in {lost[0]!r}, "
            f"{_NO_LAYOUT} To take those as missing, give --layout {spec.layout}."
        )


def points_are_one_quantity(values: Floats) -> None:
    """With no header to go by, neighbouring points of curves are of about one size."""
    sizes = np.abs(np.nan_to_num(values)).mean(axis=0)
    jumps = np.abs(np.diff(np.log10(sizes[sizes > 0]))) > 1
    if len(values) >= 10 and jumps.sum() > max(2, len(jumps) / 4):
        raise InputError(
            "its columns differ so in size that they may be different quantities. Give them a "
            "header with a time column, or give --layout rows if each row is a curve."
        )
