"""Which columns of a long table tell its curves apart, and which one its channels."""

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError, listed
from fdacore.reading import names, units
from fdacore.reading.columns import TIME_ROLES, Columns, combine, count_pairs, series_of
from fdacore.reading.infer import checks
from fdacore.reading.infer.grid import LEADING
from fdacore.reading.infer.roles import GIVEN, Precedent, Roles
from fdacore.reading.labels import is_even, is_monotone
from fdacore.reading.parts import Column, as_text
from fdacore.settings.reading import Reading

_FEW_LEVELS = 12


def find_keys(
    columns: Columns,
    times: Ints,
    places: Floats,
    roles: Roles,
    reading: Reading,
    precedent: Precedent,
    are_wells: bool,
) -> tuple[str, ...]:
    """Give the roles id, channel and unit. Returns the channels that are asked for."""
    if reading.id is None:
        precedent.give(roles, "id")
    leading = {p: columns[p] for p in list(columns)[:LEADING] if p not in roles}
    texts = {p: c for p, c in leading.items() if c.texts is not None and p not in roles.withheld}
    asked = {names.find(name, roles.titles) for name in reading.channel}
    roles.give(asked & texts.keys(), "channel", GIVEN)  # type: ignore[arg-type]
    if not roles.of("channel"):
        precedent.give(roles, "channel")
    unit = next((p for p, c in texts.items() if c.name in names.UNIT and p not in roles), None)
    roles.give([] if unit is None else [unit], "unit", "it is named so")
    pivot = next(iter(roles.of("channel")), None)
    if pivot is None:
        pivot = next(
            (p for p, c in texts.items() if c.name in names.CHANNEL and p not in roles), None
        )
    free = {
        p: c
        for p, c in leading.items()
        if p not in roles and p != pivot and reading.guide not in roles.scored.get(p, ())
        if p not in roles.withheld
        or (reading.id is None and (c.texts is not None or p in roles.scored))
    }
    if pivot is not None and pivot in columns:
        times = combine(times, columns[pivot].coded[0])
    given = [columns[p] for p in roles.of("id") if p in columns]
    is_closed = reading.id == "none" or (reading.layout == "columns" and is_monotone(places))
    keys = [] if is_closed else _guess(free, given, times, places, roles)
    values = [
        c for p, c in columns.items() if c.texts is None and roles.free([p]) and p not in keys
    ]
    unit_column = None if unit is None else columns[unit]
    if pivot is not None:
        # With nothing else to tell curves apart, `variable` does, as in a melted table.
        is_lone = not (keys or given or reading.channel or reading.id) and len(values) == 1
        is_melted = is_lone and len(_levels(columns[pivot])) > 1
        if (
            is_melted
            and not _measures_differ(columns[pivot], unit_column)
            and not _sizes_differ(columns[pivot], values)
        ):
            roles.give([pivot], "id", "it names series of one kind")
        roles.give([pivot], "channel", "it says what each row measures")
    for place in keys:
        column, is_open = columns[place], reading.layout == "auto" and not roles.of("channel")
        is_factor = column.name in names.ID or column.name in names.GROUP or column.texts is None
        is_picked = reading.channel and all(
            names.find(name, _levels(column)) is not None and not name.isdigit()
            for name in reading.channel
        )
        is_kind = column.name in names.CHANNEL or _measures_differ(column, unit_column)
        if not roles.of("channel") and (
            is_picked or (column.name not in names.ID and is_kind) or (are_wells and not is_factor)
        ):
            roles.give([place], "channel", "it says what each row measures")
        elif reading.id is not None and not is_factor:
            raise InputError(
                f"rows with the same {reading.id} and time differ in {column.name!r} "
                f"({listed(_levels(column), 4)}). Make channels of them with "
                f"--channel {column.name!r}, curves by leaving out --id, or their mean with "
                f"--aside {column.name!r}."
            )
        elif is_open and not is_factor and not precedent.spec and _sizes_differ(column, values):
            raise InputError(
                f"by {column.name!r}, its rows may hold different quantities: "
                f"{listed(_levels(column))}. Pick one with --channel NAME, make channels of all "
                f"with --channel {column.name!r}, or read each as a curve with --layout long."
            )
        elif reading.id is None:
            roles.give([place], "id", "times do not repeat under it")
    if not roles.of("channel"):
        return ()
    return tuple(
        name for name in reading.channel if name.isdigit() or names.find(name, roles.titles) is None
    )


def _levels(column: Column) -> list[str]:
    codes, distinct = column.coded
    return sorted(as_text(distinct[pd.unique(codes)]).tolist())


def _measures_differ(key: Column, unit: Column | None) -> bool:
    """Whether a key's values have units of their own, or are the names of quantities."""
    levels = _levels(key)
    if unit is not None and len(_levels(unit)) > 1:
        return count_pairs(key.coded[0], unit.coded[0]) == len(levels)
    return len(levels) > 1 and checks.differ_by_name(levels, 0.5)


def _sizes_differ(key: Column, values: list[Column]) -> bool:
    levels, codes = _levels(key), key.coded[0]
    if not values or len(levels) > _FEW_LEVELS or names.are_alike(levels):
        return False
    return checks.differ_in_size([values[-1].data[codes == code] for code in pd.unique(codes)], 20)


def _guess(
    free: Columns, given: list[Column], times: Ints, places: Floats, roles: Roles
) -> list[int]:
    """The fewest further columns under which times do not repeat."""
    n_rows, series = len(times), series_of(given, len(times))
    n_seen, in_order = count_pairs(series, times), is_monotone(places, 0.999)
    if given and n_seen == n_rows:
        return []
    is_one_series = in_order and n_rows > 5 and is_even(places[:100_000])
    last = max(
        (p for p, column in free.items() if column.texts is None and _changes(column) > 0.4),
        default=max(free, default=0),
    )
    time_place, candidates = min(roles.of(*TIME_ROLES), default=0), {}
    for place, column in free.items():
        is_whole = column.texts is not None or not (column.data[:100_000] % 1 > 0).any()
        is_named = column.name in names.ID and is_whole and column.known().any()
        if not is_named and (
            in_order or not _may_be_key(column, times, places, place < time_place, place == last)
        ):
            continue
        codes = column.coded[0]
        n_codes = int(np.count_nonzero(np.bincount(codes)))
        in_runs = _in_runs(column)
        if column.texts is None and is_one_series and (not in_runs or n_codes > n_rows / 2):
            continue  # Whatever its name, it is a measurement at each of the times.
        # A column that differs in every row numbers the rows, unless they form no one series.
        are_single_visits = is_named and (n_rows == 1 or (not in_order and len(free) < 3))
        if n_codes < n_rows * (1 if is_named else 0.67) or are_single_visits:
            candidates[place] = (is_named, column.texts is not None, n_codes), codes, in_runs
    keys: list[int] = []
    for place in sorted(candidates, key=lambda place: candidates[place][0], reverse=True):
        (is_named, _, n_codes), codes, in_runs = candidates[place]
        if (keys or given) and n_seen == n_rows:
            break
        joined = combine(series, codes) if keys or given else codes
        n_now = count_pairs(joined, times)
        is_first = not (keys or given) and (
            is_named or (n_seen > 0.8 * n_rows and in_runs and n_codes > 1)
        )
        is_factor = is_named or free[place].name in names.GROUP
        parts_all = 10 * (n_rows - n_now) < n_rows - n_seen
        # A column of notes may tell two readings apart too, but it cuts whole curves in pieces.
        is_text = free[place].texts is not None and n_rows - n_seen > 8
        if (
            is_first
            or n_now >= 1.2 * n_seen
            or (
                parts_all
                and (is_factor or (is_text and _n_moved(series, joined) <= 2 * (n_now - n_seen)))
            )
        ):
            keys, series, n_seen = [*keys, place], joined, n_now
    for place in keys[:-1]:  # A later key may do the work of an earlier one.
        rest = [*given, *(free[p] for p in keys if p != place)]
        if not candidates[place][0][0] and count_pairs(series_of(rest, n_rows), times) == n_seen:
            keys = [p for p in keys if p != place]
    return sorted(keys)


def _n_moved(series: Ints, finer: Ints) -> int:
    """How many rows a finer grouping takes from the largest piece of their series."""
    largest = np.zeros(series.max() + 1, dtype=np.int64)
    np.maximum.at(largest, series, np.bincount(finer)[finer])
    return len(series) - int(largest.sum())


def _in_runs(column: Column) -> bool:
    """Whether each value keeps to one run of rows."""
    codes = column.coded[0]
    return bool(np.count_nonzero(np.bincount(codes)) == np.count_nonzero(np.diff(codes)) + 1)


def _changes(column: Column) -> float:
    """The share of rows that differ from the one above."""
    return float(np.mean(column.data[1:] != column.data[:-1])) if len(column.data) > 1 else 1.0


def _may_be_key(
    column: Column, times: Ints, places: Floats, precedes_time: bool, is_last: bool
) -> bool:
    """Numbers name curves if they come in runs, or are whole and leave no time repeated."""
    if column.name in names.FLAG or (column.name in names.QUANTITY and _changes(column) > 0.1):
        return False
    if column.texts is not None or column.name in names.GROUP or column.name in names.CHANNEL:
        return True
    if is_last:
        return False
    if _changes(column) <= 0.5:
        # A state such as the weather comes in runs too, but changes while time runs on.
        steps, is_new = np.diff(places), np.diff(column.coded[0]) != 0
        runs_on = np.sign(steps[is_new]) == np.sign(np.median(steps))
        return bool(runs_on.sum() <= 0.6 * len(runs_on) or _in_runs(column) or not np.median(steps))
    is_whole = not (column.data % 1).any()
    is_first = precedes_time and not units.quantity(column.name)
    return is_whole and is_first and count_pairs(column.coded[0], times) > 0.98 * len(times)
