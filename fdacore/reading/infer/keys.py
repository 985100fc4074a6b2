"""Which columns of a long table tell its curves apart, and which one its channels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError, listed
from fdacore.reading import names, units
from fdacore.reading.columns import (
    TIME_ROLES,
    Columns,
    combine,
    count_pairs,
    filled_down,
    series_of,
)
from fdacore.reading.infer import checks
from fdacore.reading.infer.grid import LEADING
from fdacore.reading.infer.roles import GIVEN, Roles
from fdacore.reading.labels import is_even, is_monotone
from fdacore.reading.parts import Column
from fdacore.settings.reading import Reading

_FEW_LEVELS = 12
_MEASURES = "it says what each row measures"


@dataclass(frozen=True)
class Body:
    """The rows of a table that have a place on the axis, and the roles that its columns have."""

    columns: Columns
    roles: Roles
    times: Ints
    """Equal for rows at one place."""
    places: Floats
    kind: str
    """Whether the places are `dates`, other `times`, a `spectrum`'s, or other `numbers`."""

    def of(self, *roles: str) -> list[Column]:
        return [self.columns[place] for place in self.roles.of(*roles) if place in self.columns]

    def series(self, *roles: str) -> Ints:
        return series_of([*map(filled_down, self.of(*roles))], len(self.times))

    def free_numbers(self) -> list[int]:
        return [p for p in self.roles.free(self.columns) if self.columns[p].texts is None]


def find_keys(body: Body, reading: Reading, are_wells: bool) -> None:
    """Give the roles id, channel and unit."""
    columns, roles = body.columns, body.roles
    leading = list(columns)[:LEADING]
    texts = [p for p in roles.free(leading) if columns[p].texts is not None]
    asked = {names.find(name, roles.titles) for name in reading.channel}
    roles.give([p for p in texts if p in asked], "channel", GIVEN)
    if not roles.of("channel"):
        roles.inherit("channel")
    named = [p for p in roles.free(texts) if columns[p].name in names.UNIT]
    # `Unit 1` and `Unit 2` are machines.
    named = [p for p in named if len(own := columns[p].levels) < 2 or not names.are_alike(own)]
    roles.give(named[:1], "unit", "it is named so")
    pivots = roles.of("channel") or [p for p in texts if columns[p].name in names.CHANNEL]
    pivots = [p for p in pivots if p in columns][:1]
    # A label may be what tells curves apart, but a guide is mostly blank.
    free = [
        p
        for p in leading
        if p not in roles and p not in pivots and reading.guide not in roles.scored.get(p, ())
        if p not in roles.withheld
        or (reading.id is None and (p in roles.scored or columns[p].texts is not None))
    ]
    times = combine(body.times, columns[pivots[0]].coded[0]) if pivots else body.times
    is_closed = reading.id == "none" or (reading.layout == "columns" and is_monotone(body.places))
    keys = [] if is_closed else _fewest_keys(body, free, times)
    values = [columns[p] for p in body.free_numbers() if p not in keys]

    def measures_differ(key: Column) -> bool:
        """Whether a key's values have units of their own, or are the names of quantities."""
        for unit in body.of("unit"):
            if len(unit.levels) > 1:
                return count_pairs(key.coded[0], unit.coded[0]) == len(key.levels)
        return len(key.levels) > 1 and units.differ_by_name(key.levels, 0.5)

    def sizes_differ(key: Column) -> bool:
        is_few = len(key.levels) <= _FEW_LEVELS and not names.are_alike(key.levels)
        if not values or not is_few or body.kind == "spectrum":
            return False
        codes = key.coded[0]
        return checks.differ_in_size([values[-1].data[codes == c] for c in pd.unique(codes)], 20)

    # With nothing else to tell curves apart, `variable` does, as in a melted table.
    is_lone = not (keys or roles.of("id") or reading.channel or reading.id) and len(values) == 1
    for key in (columns[place] for place in pivots if is_lone):
        if len(key.levels) > 1 and not (measures_differ(key) or sizes_differ(key)):
            roles.give(pivots, "id", "it names series of one kind")
    roles.give(pivots, "channel", _MEASURES)
    for place in keys:
        key, is_open = columns[place], not roles.of("channel")
        is_factor = key.name in names.ID or key.name in names.GROUP or key.texts is None
        is_picked = reading.channel and all(
            not name.isdigit() and names.find(name, key.levels) is not None
            for name in reading.channel
        )
        is_kind = key.name not in names.ID and (key.name in names.CHANNEL or measures_differ(key))
        is_doubted = is_open and reading.layout == "auto" and not (is_factor or roles.earlier)
        if is_open and (is_picked or is_kind or (are_wells and not is_factor)):
            roles.give([place], "channel", _MEASURES)
        elif reading.id is not None and not is_factor:
            raise InputError(
                f"rows with the same {reading.id} and time differ in {key.name!r} "
                f"({listed(key.levels, 4)}). Make channels of them with --channel {key.name!r}, "
                f"curves by leaving out --id, or their mean with --aside {key.name!r}."
            )
        elif is_doubted and sizes_differ(key):
            raise InputError(
                f"by {key.name!r}, its rows may hold different quantities: {listed(key.levels)}. "
                f"Pick one with --channel NAME, make channels of all with --channel {key.name!r}, "
                "or read each as a curve with --layout long."
            )
        elif reading.id is None:
            roles.give([place], "id", "times do not repeat under it")


def _fewest_keys(body: Body, free: list[int], times: Ints) -> list[int]:
    """The fewest further columns under which times do not repeat: ids, then texts, then numbers."""
    columns, given, series = body.columns, body.of("id"), body.series("id")
    n_rows, n_seen = len(times), count_pairs(series, times)
    if given and n_seen == n_rows:
        return []
    named = {p for p in free if columns[p].name in names.ID}
    merits = {
        p: (p in named, columns[p].texts is not None, columns[p].n_distinct)
        for p in _possible_keys(body, free, times)
    }
    keys: list[int] = []
    for place in sorted(merits, key=merits.__getitem__, reverse=True):
        column, is_first = filled_down(columns[place]), not (keys or given)
        if n_seen == n_rows and not is_first:
            break
        joined = column.coded[0] if is_first else combine(series, column.coded[0])
        n_new, n_repeats = count_pairs(joined, times) - n_seen, n_rows - n_seen
        # Visits at times of their own hardly repeat, even with no id.
        in_runs = column.n_runs == column.n_distinct > 1 and (column.is_whole or merits[place][1])
        is_subject = place in named or (n_seen > 0.8 * n_rows and in_runs)
        # A column of notes may tell two readings apart too, but it cuts whole curves in pieces.
        is_clean = (
            place in named
            or column.name in names.GROUP
            or (
                column.texts is not None and n_repeats > 8 and _n_moved(series, joined) <= 2 * n_new
            )
        )
        if (
            (is_first and is_subject)
            or n_new >= 0.2 * n_seen
            or (is_clean and n_new > 0.9 * n_repeats)
        ):
            keys, series, n_seen = [*keys, place], joined, n_seen + n_new
    for place in keys[:-1]:  # A later key may do the work of an earlier one.
        rest = [*given, *(columns[p] for p in keys if p != place)]
        if (
            place not in named
            and count_pairs(series_of([*map(filled_down, rest)], n_rows), times) == n_seen
        ):
            keys.remove(place)
    return sorted(keys)


def _n_moved(series: Ints, finer: Ints) -> int:
    """How many rows a finer grouping takes from the largest piece of their series."""
    largest = np.zeros(series.max() + 1, dtype=np.int64)
    np.maximum.at(largest, series, np.bincount(finer)[finer])
    return len(series) - int(largest.sum())


def _possible_keys(body: Body, free: list[int], times: Ints) -> list[int]:
    """The columns that may name curves, as against measurements, states and row numbers."""
    columns, places, n_rows = body.columns, body.places, len(times)
    in_order = is_monotone(places, 0.999)
    is_one_series = in_order and n_rows > 5 and is_even(places[:100_000])
    changing = [
        p for p in free if columns[p].texts is None and columns[p].n_runs > 1 + 0.4 * n_rows
    ]
    last, time_place = max(changing or free, default=0), min(body.roles.of(*TIME_ROLES), default=0)

    def is_possible(place: int) -> bool:
        column = columns[place]
        name, is_text = column.name, column.texts is not None
        if name in names.ID and (is_text or column.is_whole) and column.known().any():
            if is_one_series and not is_text:  # Whatever its name, it may be a measurement.
                return column.n_runs == column.n_distinct <= n_rows / 2
            are_single_visits = n_rows == 1 or (not in_order and len(free) < 3)
            return column.n_distinct < n_rows or are_single_visits
        is_value = name in names.QUANTITY and column.n_runs > 1 + 0.1 * n_rows
        if in_order or name in names.FLAG or is_value or column.n_distinct >= 0.67 * n_rows:
            return False
        if is_text or name in names.GROUP or name in names.CHANNEL:
            return True
        if place == last:  # Some column holds the values.
            return False
        if 2 * column.n_runs <= n_rows + 1:
            # A state such as the weather comes in runs too, but changes while time runs on.
            steps = np.diff(places)
            runs_on = np.sign(steps[np.diff(column.coded[0]) != 0]) == np.sign(np.median(steps))
            is_state = runs_on.sum() > 0.6 * len(runs_on) and np.median(steps)
            return not is_state or column.n_runs == column.n_distinct
        is_code = column.is_whole and place < time_place and not units.quantity(name)
        return is_code and count_pairs(column.coded[0], times) > 0.98 * n_rows

    return list(filter(is_possible, free))
