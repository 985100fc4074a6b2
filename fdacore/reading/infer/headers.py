"""Which header row names the columns, and which one spells an axis."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import dropwhile

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.reading import names
from fdacore.reading.dates import DateOrderError, date_order
from fdacore.reading.infer.grid import LEADING, Grid
from fdacore.reading.labels import (
    Labels,
    as_numbers,
    captioned,
    counts_up,
    is_even,
    is_monotone,
    is_ordered,
    read_labels,
)
from fdacore.settings.reading import Reading


@dataclass(frozen=True)
class AxisRow:
    """A header row that spells an axis."""

    row: int
    labels: Labels
    start: int
    """The first row below all headers."""
    channel_row: int | None = None
    """A header above it that names the channels, where the axis repeats."""


def names_row(grid: Grid) -> int | None:
    """The header row that names the columns, as against their groups or units."""

    def merit(row: int) -> tuple[bool, int, int]:
        words = grid.text[row][grid.is_word[row]]
        ranks = [names.axis_rank(word) for word in words[:LEADING]]
        known = {word for word in words[:LEADING] if names.is_known(word) and word[0] not in "(["}
        return max(ranks, default=0) > 1 and bool(known), len(known), len(set(words))

    return max(grid.headers, key=merit, default=None)


def find_axis_row(grid: Grid, reading: Reading) -> AxisRow | None:
    """The header that spells an axis. Of several, the first that does more than count."""
    found: list[AxisRow] = []
    start = grid.first
    # Short rows of a title may stand above a header of numbers.
    below = grid.rows_from(grid.first)
    widest = grid.is_value[below].sum(axis=1).max(initial=0)
    if not grid.headers:
        below = list(dropwhile(lambda row: 2 * grid.is_value[row].sum() <= widest, below))
    for row in [*grid.headers, *([] if grid.table.has_names else below[:3])]:
        is_data = row >= grid.first
        order = None
        with suppress(DateOrderError):  # That is asked later, if the header is the axis.
            order = date_order(grid.text[row], None)
        labels = read_labels(grid.text[row], grid.decimal, order)
        # A header may count more cycles than were run.
        numeric = grid.numeric(max(grid.first, row + 1))
        is_text = ~numeric & ~grid.blank(max(grid.first, row + 1))
        is_over_text = (
            labels
            and len(labels.places) == 1
            and is_text[labels.cells].mean() > 0.5
            and labels.affix
        )
        if (
            labels
            and not is_over_text
            and _is_axis(labels, int(numeric.sum()), is_alone=grid.headers in ([], [row]))
        ):
            if is_data and not _is_header(grid, row, labels, found, reading):
                break
            found.append(AxisRow(row, _with_caption(grid, row, _without_flags(grid, labels)), 0))
            start = max(start, row + 1)
        elif is_data:
            break
    # Plate readers log their temperature above the wells.
    if len(ids := grid.text[start:, 0]) > 1 and ids[0] in names.TEMPERATURE:
        start += ids[1] in names.WELL or (len(ids) > 6 and ids[1] not in names.TEMPERATURE)
    best = min(found, key=lambda one: counts_up(as_numbers(one.labels.axis.values)), default=None)
    for above in range(best.row)[-3:] if best else ():
        if best and (grouped := best.labels.under(grid.text[above])):
            return AxisRow(best.row, grouped, start, above)
    return best and replace(best, start=start)


def _is_axis(labels: Labels, n_numeric: int, is_alone: bool) -> bool:
    """Whether labels cover the table. Beside other headers, numbers in no order are doses or so."""
    points = as_numbers(labels.axis.values)
    is_constant = not np.ptp(points)  # As in `Raw Data (600)` over every column.
    return (
        labels.covers(n_numeric)
        and not is_constant
        and (is_alone or bool(labels.affix) or is_ordered(points))
    )


def _without_flags(grid: Grid, labels: Labels) -> Labels:
    """The labels without a family such as `flag_1, flag_2`, which is no channel."""
    numeric = grid.numeric(grid.first) | grid.blank(grid.first)
    places = {
        name: cells
        for name, cells in labels.places.items()
        if numeric[cells].any() and name not in names.BOOKKEEPING
    }
    return replace(labels, places=places or labels.places)


def _with_caption(grid: Grid, row: int, labels: Labels) -> Labels:
    """The labels, named by a cell such as `Wavelength (nm)` above them or over the ids."""
    if row and names.axis_rank(above := grid.text[row - 1, labels.cells[0]]) > 1:
        return replace(labels, axis=captioned(labels.axis, above))
    beside = np.flatnonzero(grid.filled[row, : labels.cells[0]])
    place = beside[0] if len(beside) == 1 else 0
    corner = grid.text[row, place]
    below = grid.numbers[row + 1 :, place]
    over_words = 2 * grid.is_word[row + 1 :, place].sum() > (~np.isnan(below)).sum()
    over_ids = over_words or counts_up(below[~np.isnan(below)])
    is_caption = names.is_spectral(corner) or (corner in names.TIME and over_words)
    if (
        over_ids
        and is_caption
        and not labels.affix
        and not counts_up(as_numbers(labels.axis.values))
    ):
        return replace(labels, axis=captioned(labels.axis, corner))
    return labels


def _is_header(
    grid: Grid, row: int, labels: Labels, earlier: list[AxisRow], reading: Reading
) -> bool:
    """Whether a row of numbers or times is an axis, and not the first curve."""
    if reading.header == "no":
        return False
    if reading.header == "yes" and not earlier and not grid.headers:
        return True
    points = as_numbers(labels.axis.values)
    rest = grid.rows_from(row + 1)
    others = grid.numbers[rest][:, labels.cells[: len(points)]]
    beside = np.setdiff1d(np.arange(grid.width), labels.cells)
    captions = grid.text[row, beside[:LEADING]]
    lacks_id = (grid.text[row, 0] == "") and bool(rest) and (grid.text[rest, 0] != "").all()
    if earlier or grid.headers:
        # Below another header, only a caption, or nm against cm-1, marks a second axis.
        is_named = any(names.axis_rank(caption) > 1 for caption in captions) or (
            lacks_id and _is_far(points, others)
        )
        above = as_numbers(earlier[0].labels.axis.values) if earlier else points[:0]
        is_inverse = len(above) == len(points) and np.allclose(above * points, 1e7, rtol=0.01)
        return is_monotone(points, 0.9) and (is_named or is_inverse)
    if labels.axis.name == "time":
        return not np.isnan(others).all() or not rest
    over_values = grid.is_word[row] & (grid.is_value[rest].sum(axis=0) > len(rest) / 2)
    is_captioned = over_values.any() or any(
        names.is_known(caption)
        and not any(map(str.isdigit, caption))
        and caption not in grid.text[rest, :8]
        for caption in captions
        if len(caption) > 1
    )
    if is_captioned or (lacks_id and is_ordered(points)):
        return True
    return is_ordered(points) and (is_even(points) or _stands_out(points, others))


def _stands_out(points: Floats, others: Floats) -> bool:
    """Whether an ordered row is unlike the rows below it; growth curves are ordered too."""
    if not len(others) or _is_far(points, others):
        return bool(len(others))
    n_ordered = sum(is_monotone(row[~np.isnan(row)], 0.8) for row in others[:50])
    return len(points) >= 10 and is_monotone(points) and not n_ordered


def _is_far(points: Floats, others: Floats) -> bool:
    """Whether most of a row lies well outside the range of the rows below it."""
    low, high = np.fmin.reduce(others), np.fmax.reduce(others)
    margin = high - low if len(others) > 4 else np.fmax(high - low, 0.3 * np.abs(high))
    return bool(np.mean((points < low - margin) | (points > high + margin)) > 0.5)
