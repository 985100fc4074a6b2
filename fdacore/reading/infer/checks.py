"""Tests of a reading before it is trusted. One that fails asks a question, or refuses."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError, listed
from fdacore.reading import names
from fdacore.reading.columns import count_pairs
from fdacore.reading.infer.grid import LEADING
from fdacore.reading.infer.headers import Headed
from fdacore.reading.labels import is_monotone
from fdacore.reading.parts import Column
from fdacore.settings.spec import TableSpec

FEW_COLUMNS = 30
FEW = 6
_MAX_REPEATS = 0.1
"""The share of rows that may repeat a time of their curve, as when clocks go back."""
_NO_LAYOUT = "so the table has no one layout. Export it with one curve, or one reading, a row."


def differ_in_size(samples: Sequence[Floats], factor: float) -> bool:
    """Whether values differ this many times in size, in spread, or in level against spread."""
    known = [own for sample in samples if len(own := sample[~np.isnan(sample)][:100_000])]
    sizes = [size for own in known if (size := np.abs(own).mean())]
    if len(sizes) < 2:
        return False
    gap, spreads = np.ptp([own.mean() for own in known]), [own.std() for own in known]
    is_steadier = max(spreads) > 5 * factor * min(spreads) > 0
    return bool(max(sizes) > factor * min(sizes) or gap > factor * max(spreads) > 0 or is_steadier)


def move_together(samples: Sequence[Floats]) -> bool:
    """Whether nearly all columns rise and fall with the typical one, as one quantity's tend to."""
    table = pd.DataFrame(np.column_stack([sample[:10_000] for sample in samples]))
    table = table.loc[:, table.std() > 0.2 * table.std().median()]  # Some wells do not grow.
    ranks = table.rank(pct=True)
    with warnings.catch_warnings(action="ignore"):  # Too few values correlate with nothing.
        is_apart = [ranks[own].corr(ranks.drop(columns=own).mean(axis=1)) < 0.5 for own in ranks]
    return sum(is_apart) <= len(is_apart) / 4


def ask_about_quantities(titles: Sequence[str]) -> InputError:
    return InputError(
        f"the columns {listed(list(titles))} could be different quantities, or one quantity at "
        "different places. Pick one with --channel NAME, read all as channels with "
        "--layout long, or read each as curves of its own with --layout columns "
        "(--aside NAME leaves one out)."
    )


def sites_have_one_quantity(titles: Sequence[str]) -> None:
    if patterns := names.crossed(titles):
        picks = " or ".join(f"--channel {pattern!r}" for pattern in patterns)
        raise InputError(
            f"the columns {listed(list(titles), 6)} could be several quantities at each place. "
            f"Pick one with {picks}, or read each column as curves of its own with "
            "--layout columns."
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


def readings_make_curves(ids: list[Column], bare: list[Column]) -> None:
    """Ask if each id has one reading, or if `bare` columns start with a header of numbers."""
    for column in ids:
        if column.n_distinct == len(column.data) > FEW:
            raise InputError(
                f"each {column.name!r} has just one reading. Name another column with --id, make "
                "one mean curve with --id none, or keep them apart with --layout long."
            )
    for sizes in (np.abs(np.nan_to_num(column.data)) for column in bare):
        if len(sizes) > 20 and sizes[0] > 100 * sizes[10:].max() > 0:
            raise InputError(
                f"its first number, {sizes[0]:g}, dwarfs the others, as a header's would. Skip the "
                "header with first_row in a --spec, or read every number with --layout columns."
            )


def rows_are_alike(head: Headed) -> None:
    """Refuse records of several kinds, and rows in which a blank shifts the cells after it."""
    data = head.data
    lengths = data.filled.sum(axis=1)[data.is_value.sum(axis=1) > 1]
    if data.table.delimiter == " " and len(lengths) > 2:
        n_odd = (lengths != np.bincount(lengths).argmax()).sum()
        has_names = head.rows or data.is_word[:, 1:].any(axis=1).mean() > 0.1
        if has_names and n_odd > max(2, 0.02 * len(lengths)):
            raise InputError(
                f"between its spaces, rows have from {lengths.min()} to {lengths.max()} cells, "
                f"as with fixed widths and blanks, {_NO_LAYOUT}"
            )
    is_word = data.is_word & data.numeric
    is_odd = (is_word.sum(axis=1) > 3) & (2 * data.is_value.sum(axis=1) < data.numeric.sum())
    for row in () if head.rows or head.labels else 1 + np.flatnonzero(is_odd[1:-1]):
        if len(set(data.text[row, is_word[row]])) > 2:
            raise InputError(f"row {data.row_numbers[row]} is another kind of record, {_NO_LAYOUT}")


def rows_are_curves(head: Headed, signal: list[int], beside: list[int]) -> None:
    """Refuse a row that is too long, one that is an axis, and grids of wells."""
    data, after = head.data, signal[-1] + 1
    if head.labels and after in beside and not head.grid.filled[head.axis_row, after]:
        longer = data.row_numbers[~np.isnan(data.numbers[:, after])]
        if 0 < len(longer) <= len(data.text) / 2:
            raise InputError(
                f"row {longer[0]} has more cells than the header. "
                "Remove the extra cell, or quote the text that holds a delimiter."
            )
    for (row, _), name in np.ndenumerate(data.text[:LEADING, beside[:3]]):
        values = data.numbers[row, signal]
        if names.is_caption(name) and is_monotone(values[~np.isnan(values)]):
            raise InputError(
                f"row {data.row_numbers[row]}, {name!r}, looks like an axis, but stands among the"
                " curves. Move it up to the header, or name it as axis_row in a --spec."
            )
    # A time or a wavelength at every eighth row heads a grid of wells, not eight curves.
    has_ids = any(2 * len(set(data.text[:, p])) > len(data.text) for p in beside[:LEADING])
    for place in () if has_ids else beside[:2]:
        steps = np.diff(np.flatnonzero(data.filled[:, place]))
        is_regular = len(steps) > 1 and 2 < steps.min() == steps.max()
        if is_regular and place < signal[0] and not data.is_word[:, place].any():
            raise InputError(f"it has a grid of {steps[0]} rows for each reading, {_NO_LAYOUT}")


def values_are_numbers(head: Headed, spec: TableSpec) -> None:
    """Refuse if many of the signal's numbers would be lost, since letters cling to them."""
    data, roles = head.data, spec.roles(head.grid.table.width)
    signal = [place for place, role in roles.items() if role == "signal"]
    words = data.text[:, signal][data.is_word[:, signal]]
    lost = [word for word in words if re.fullmatch(r"-?[\d.,]+ ?[A-Za-z*]{1,3}", word)]
    if len(set(lost)) > 5 and len(lost) > 0.05 * data.is_value[:, signal].sum():
        raise InputError(
            f"{len(lost):,} of its values are run together with letters, as in {lost[0]!r}, "
            f"{_NO_LAYOUT} To take those as missing, give --layout {spec.layout}."
        )


def points_are_one_quantity(values: Floats) -> None:
    """With no header to go by, neighbouring points of curves are of about one size."""
    sizes = np.abs(np.nan_to_num(values)).mean(axis=0)
    # A logger writes a few quantities, so among few columns one leap is enough.
    factor, n_allowed = (5, 0) if len(sizes) <= 2 * FEW else (10, len(sizes) / 4)
    leaps = np.abs(np.diff(np.log(sizes[sizes > 0]))) > np.log(factor)
    if len(values) >= 10 and leaps.sum() > n_allowed:
        raise InputError(
            "its columns differ so in size that they may be different quantities. Give them a "
            "header with a time column, pick one with --layout columns --channel NUMBER, or give "
            "--layout rows if each row is a curve."
        )
