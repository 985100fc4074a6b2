"""Which column could hold the axis."""

from dataclasses import dataclass

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.reading import names
from fdacore.reading.axes import as_numbers, counts_up, is_even, is_ordered, read_labels
from fdacore.reading.context import Context
from fdacore.reading.grid import LEADING, Grid
from fdacore.reading.headers import AxisRow, names_row

_FEW_NUMBERS = 20


@dataclass(frozen=True)
class AxisColumn:
    """A column that may hold the axis, as far as the table's head shows."""

    place: int
    name: str
    values: Floats
    ordered: bool
    is_time: bool
    """Whether its cells are dates or clock times."""

    @property
    def rank(self) -> int:
        return max(names.axis_rank(self.name), 2 * self.is_time)

    def merit(self, is_narrow: bool, is_cut: bool) -> tuple[int, ...]:
        """How well the column would serve as the axis; earlier entries count for more."""
        name, is_counter = names.plain(self.name), counts_up(self.values)
        return (
            self.rank > 1 and not is_narrow,
            self.ordered and (self.rank > 0 or not is_counter),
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
        is_rising = (np.diff(self.values) > 0).sum() > 0.6 * len(self.values)
        return bool(is_rising) and self.name in names.ELAPSED


def find_axis_column(grid: Grid, row: AxisRow | None, context: Context) -> AxisColumn | None:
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
        is_other = name in names.ID or name in names.GROUP or name == context.reading.id
        if is_other and not names.axis_rank(name):
            continue
        column = _axis_column(grid, place, name, start, context)
        # An unnamed axis comes first, just after a row counter or the ids, or among named curves.
        is_only_unnamed = (
            header is not None and not name and (grid.text[header, filled] == "").sum() == 1
        )
        leads = all(counts_up(other.values) for other in found) and position < 2
        if column and (column.rank or (column.ordered and (leads or is_only_unnamed))):
            found += [] if _is_like_next(grid, column, header, start) else [column]
    is_cut = bool(context.reading.cut)
    if not is_cut and not row and any(column.is_elapsed for column in found):
        found = [column for column in found if not column.is_time]  # Visits' dates line up no one.
    return max(found, key=lambda column: column.merit(len(filled) == 2, is_cut), default=None)


def _is_like_next(grid: Grid, column: AxisColumn, header: int | None, start: int) -> bool:
    """Whether a rising column is just a growth curve, with the next one's name and range."""
    pair = slice(column.place, column.place + 2)
    if header is None or column.rank or not column.name or is_even(column.values):
        return False
    values = grid.numbers[start:, pair]
    gaps = np.abs(np.diff(values, axis=1))
    is_close = (gaps < np.ptp(column.values) / 2).sum() > 0.8 * len(column.values)
    return bool(is_close) and names.are_alike(list(grid.text[header, pair]))


def _axis_column(
    grid: Grid, place: int, name: str, start: int, context: Context
) -> AxisColumn | None:
    numbers = grid.numbers[start:, place]
    values = numbers[~np.isnan(numbers)]
    n_times = grid.is_value[start:, place].sum() - len(values)
    n_words = grid.is_word[start:, place].sum()
    if n_times > max(len(values), n_words):
        cells = grid.text[start:, place][grid.is_value[start:, place]]
        return AxisColumn(place, name, np.empty(0), len(set(cells)) > 0.9 * len(cells) > 1, True)
    if n_words > len(values) and len(values) < _FEW_NUMBERS:
        labels = read_labels(grid.text[start:, place], grid.decimal, context)
        if labels is None or 2 * len(labels.cells) < n_words or labels.names_curves:
            return None
        values = as_numbers(labels.axis.values)
        is_from_r = labels.affix == "X" and not counts_up(values)
        if not (labels.names_points or is_from_r or names.axis_rank(name)):
            return None
        name = name if names.axis_rank(name) else labels.affix
    if not len(values):
        return None
    is_long_enough = len(values) >= min(5, grid.width) or names.axis_rank(name) > 0
    return AxisColumn(place, name, values, is_long_enough and is_ordered(values), False)
