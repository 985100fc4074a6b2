"""The spec of a table whose axis runs down a column: curves in columns, or a long table."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError
from fdacore.reading import limits, names, units
from fdacore.reading.columns import (
    TIME_ROLES,
    Columns,
    a_row_of_each,
    combine,
    load_columns,
    rows_have_places,
    series_of,
    timeline,
)
from fdacore.reading.dates import date_order, past_midnight
from fdacore.reading.extract.frame import titles_of
from fdacore.reading.infer import checks
from fdacore.reading.infer.grid import LEADING, Grid
from fdacore.reading.infer.headers import AxisRow, names_row
from fdacore.reading.infer.keys import find_keys
from fdacore.reading.infer.layout import AxisColumn
from fdacore.reading.infer.roles import GIVEN, Precedent, Roles
from fdacore.reading.infer.times import find_times
from fdacore.reading.labels import as_numbers, counts_up, is_monotone
from fdacore.reading.parts import Array, Axis, Column
from fdacore.reading.summary import Log
from fdacore.settings.reading import Reading
from fdacore.settings.spec import TableSpec


def tall_spec(
    grid: Grid,
    row: AxisRow | None,
    guess: AxisColumn | None,
    why: str,
    reading: Reading,
    precedent: Precedent,
    log: Log,
) -> tuple[TableSpec, Columns | None]:
    """The spec, and the columns. They are judged whole if they can be held: ids may change late."""
    headers, start = _headers(grid, row, guess, reading)
    named = names_row(grid) if grid.headers else next(iter(headers), None)
    roles = Roles(titles_of(grid.table, grid.number(named)), reading)
    loaded = _load(grid, start, roles, reading, log)
    if reading.time is None:
        precedent.give(roles, *TIME_ROLES)
    if not roles.of(*TIME_ROLES):
        find_times(loaded, guess, roles, reading)
    timed = [place for place in roles.of(*TIME_ROLES) if place in loaded]
    order = None if reading.dates == "auto" else reading.dates
    for texts in (loaded[place].texts for place in timed):
        order = order if texts is None else date_order(texts, order)
    caption = _caption(grid, headers, named, timed[0]) if timed else ""
    are_pairs = len(roles.of("axis", "date")) > 1
    parts = {str(roles.role(p)): loaded[p] for p in (timed[:1] if are_pairs else timed)}
    body = _Body.of(loaded, parts, caption, grid.decimal, order)
    are_wells = any(_are_wells(grid.text[header, :LEADING]) for header in headers)

    channels = (
        ()
        if are_pairs
        else find_keys(body.columns, body.times, body.places, roles, reading, precedent, are_wells)
    )
    asked = [n for n in reading.channel if n not in channels and not _names_pivot(n, roles)]
    is_long = not are_pairs and _is_long(body, roles, bool(asked), are_wells, reading)
    keys = [body.columns[place] for place in roles.of("id") if place in body.columns]
    series = series_of(keys, len(body.times))
    _find_signal(body, series, roles, asked, is_long, precedent)
    if timed and not are_pairs:
        rows_have_places(
            [loaded[p] for p in roles.of("signal")],
            [body.columns[p] for p in roles.of("signal")],
            roles.titles[timed[0]],
        )
    if not are_pairs and reading.id is None and timed:
        _check_repeats(body, series, roles)
    if (
        reading.layout == "auto"
        and not asked
        and not (precedent.spec and (is_long or precedent.is_final))
    ):
        _check_quantities(body, int(series.max()) + 1, roles, is_long, bool(reading.cut))
    for place, column in loaded.items():
        is_kept = is_long or keys or place in roles.withheld
        kind = "number" if column.texts is None else "text"
        reason = GIVEN if place in roles.withheld else "it is neither axis nor signal"
        roles.give([place], kind if is_kept else "unused", reason)  # type: ignore[arg-type]
    is_end = any(roles.titles[place] in names.END for place in timed) and body.is_calendar
    spec = TableSpec(
        layout="long" if is_long else "columns",
        why=why,
        names_row=grid.number(named),
        first_row=grid.top + start + 1,
        dates=order,
        stamps="end" if is_end else None,
        axis=caption,
        channels=channels,
        columns=roles.entries(is_long, named is not None),
        **_header_roles(grid, headers, named, roles, is_long, reading),
    )
    return spec, None if grid.table.is_spilled(reading.cut) else loaded


def _are_wells(titles: Array) -> bool:
    """Whether most are like A1 and B7. Hours, `h1` to `h24`, all have one later letter."""
    wells = [title.lower() for title in titles if title in names.WELL]
    return len(wells) > max(5, len(titles) / 2) and (
        len({w[0] for w in wells}) > 1 or "a1" in wells
    )


def _names_pivot(name: str, roles: Roles) -> bool:
    return names.find(name, roles.titles) in roles.of("channel")


@dataclass(frozen=True)
class _Body:
    """The rows that have a place on the axis."""

    columns: Columns
    times: Ints
    """Equal for rows at one place."""
    places: Floats
    is_calendar: bool = False
    is_timeless: bool = False

    @classmethod
    def of(
        cls,
        columns: Columns,
        parts: dict[str, Column],
        caption: str,
        decimal: str,
        order: str | None,
    ) -> "_Body":
        if not parts:
            rows = np.arange(len(next(iter(columns.values())).data))
            return cls(columns, rows, rows * 1.0)
        codes, axis = timeline(parts, caption, decimal, order)
        places = as_numbers(axis.values)[codes]
        if not (keep := ~np.isnan(places)).any():
            title = next(iter(parts.values())).name
            raise InputError(f"column {title!r} holds no axis values. Name another with --time.")
        if not keep.all():
            columns, codes = {p: column.take(keep) for p, column in columns.items()}, codes[keep]
        # Two spellings of one moment are one time.
        times = pd.factorize(axis.values)[0].astype(np.int32)[codes]
        return cls(columns, times, places[keep], axis.is_calendar, axis.name != "time")


def _headers(
    grid: Grid, row: AxisRow | None, guess: AxisColumn | None, reading: Reading
) -> tuple[list[int], int]:
    """All header rows, those of numbers too, and the first row of data."""
    headers, start = list(grid.headers), grid.first
    below = grid.rows_from(start)
    if not below:
        raise InputError("it has a header, but no values below it.")
    place = guess.place if guess else 0
    has_time = grid.is_value[below, place]
    if has_time.mean() > 0.5 and (guess is None or guess.ordered or place == 0):
        numbered = below[: has_time.argmax()]
    else:
        numbered = []
    if not headers and not numbered:
        # A row that is an axis in its own right, or is declared a header, names the columns.
        is_apart = row and (
            guess is None
            or counts_up(grid.numbers[row.row, row.labels.cells])
            or not is_monotone(grid.numbers[below[:3], place])
        )
        numbered = below[:1] if is_apart or reading.header == "yes" else []
    return headers + numbered, numbered[-1] + 1 if numbered else start


def _load(grid: Grid, start: int, roles: Roles, reading: Reading, log: Log) -> Columns:
    """Every column that has a name or a value."""
    is_number, blank = grid.numeric(start) | grid.blank(start), grid.blank(start)
    for place, title in enumerate(roles.titles[:LEADING]):
        is_name = title in names.ID or title in names.GROUP or title in names.UNIT
        own = grid.text[start:, place]
        in_runs = title in names.ID and (own[1:] == own[:-1]).sum() > 0.7 * len(own) > 1000
        is_number[place] &= not (
            is_name and (blank[place] or in_runs or grid.is_code(start, place))
        )
    for place in {*roles.of("id"), *roles.scored}:
        is_number[place] &= bool({*roles.scored.get(place, ())} & {*reading.target})
    numeric, textual = np.flatnonzero(is_number).tolist(), np.flatnonzero(~is_number).tolist()
    batches = grid.table.batches(grid.top + start, grid.last_row, numeric, grid.decimal)
    if grid.table.is_spilled(reading.cut):
        batches, log = _first(batches, limits.SPILLED_ROWS // 2), Log()
    columns = load_columns(
        batches, roles.titles, numeric, textual, grid.decimal, reading.missing, log
    )
    columns = {
        p: c
        for p, c in columns.items()
        if c.name != f"column {p + 1}" or c.known().any() or p in roles.scored or p in roles
    }
    if not columns:
        raise InputError("it holds no values.")
    return columns


def _first(batches: Iterator[pa.Table], n_rows: int) -> Iterator[pa.Table]:
    while n_rows > 0 and (batch := next(batches, None)) is not None:
        n_rows -= batch.num_rows
        yield batch


def _caption(grid: Grid, headers: list[int], name_row: int | None, place: int) -> str:
    """The axis column's name, with its units if they have a header row of their own."""
    if name_row is None:
        return ""
    name = str(grid.text[name_row, place]).lstrip("#% ")
    for cell in grid.text[[row for row in headers if row > name_row], place]:
        if len(cell.split()) == 1 and names.axis_meaning(cell)[1]:
            return f"{name} {cell}".strip()
    return name


def _is_long(body: _Body, roles: Roles, is_asked: bool, are_wells: bool, reading: Reading) -> bool:
    """Whether the columns of values are channels, and not curves."""
    if reading.layout != "auto":
        return reading.layout == "long"
    free = [body.columns[p].name for p in roles.free(body.columns) if body.columns[p].texts is None]
    if is_asked or (len(free) == 1 and roles.scored):
        return True
    is_wide = len(free) > 1 and not any(name in names.QUANTITY for name in free)
    return not are_wells and bool(roles.of("id") or (roles.of("channel") and not is_wide))


def _find_signal(
    body: _Body, series: Ints, roles: Roles, asked: list[str], is_long: bool, precedent: Precedent
) -> None:
    columns = body.columns
    free = [place for place in roles.free(columns) if columns[place].texts is None]
    for name in asked:
        title = roles.titles[names.require("channel", name, roles.titles)]
        if not (places := [place for place in free if columns[place].name == title]):
            raise InputError(f"--channel {name!r} must be a column of numbers with no other role.")
        roles.give(places, "signal", GIVEN)
    if is_long and not asked and precedent.spec and precedent.spec.layout == "long":
        precedent.give(roles, "signal")
    if roles.of("signal") and (asked or precedent.is_final):
        return
    titles = [columns[place].name for place in free]
    stem, size = Counter(map(names.stem, titles)).most_common(1)[0] if free else ("", 0)
    # Among columns that are named alike, one that is flat or empty is still one of them.
    family = {
        p
        for p in free
        if size > 1 and names.stem(columns[p].name) == stem and columns[p].name != f"column {p + 1}"
    }
    filled = [place for place in free if columns[place].known().any()]
    spreads = {place for place in free if columns[place].name in names.SPREAD}
    valued = [place for place in filled if columns[place].name in names.QUANTITY]

    def is_other_quantity(place: int) -> bool:
        name = columns[place].name
        kind = "temperature" if name in names.TEMPERATURE else units.quantity(name)
        is_crowd = len(family) >= max(3, len(free) - 3) or (
            stem == "" and len(family) == len(free) - 1 > 0
        )
        return not is_long and is_crowd and kind not in ("", units.quantity(stem))

    def is_margin(place: int) -> bool:
        is_unnamed = [columns[p].name == f"column {p + 1}" for p in (free[0], place)]
        return is_unnamed == [False, True] and columns[place].known().mean() <= 0.25

    def is_flat(place: int) -> bool:
        if is_long:
            return place not in valued and columns[place].per_series(series) is not None
        return bool(np.ptp(columns[place].data) == 0 and (columns[place].data[0] or len(free) == 2))

    rules: list[tuple[Callable[[int], object], str]] = [
        (
            lambda p: p not in filled and (is_long or len(filled) == 1 or p not in family),
            "it is empty",
        ),
        (lambda p: p == min(columns) and _numbers_rows(columns[p], is_long), "it numbers the rows"),
        (lambda p: columns[p].name in names.BOOKKEEPING, "it is named as a flag or an index"),
        (lambda p: _is_second_time(columns[p], is_long), "it is a second time"),
        (lambda p: is_long and (columns[p].name in names.GROUP or is_flat(p)), ""),
        (lambda p: not is_long and p != 1 and columns[p].name in names.TOTAL, "it sums up others"),
        (
            lambda p: is_long and roles.of("channel") and valued and p not in valued,
            "another column holds the values",
        ),
        (
            lambda p: p in spreads and 4 * len(spreads) >= len(free),
            "it is the error of another column",
        ),
        (is_margin, "it holds a few notes in the margin"),
        (is_other_quantity, "it is another quantity than the columns beside it"),
        (lambda p: p not in family and is_flat(p), "it never changes"),
        (
            lambda p: p not in family and p not in valued and _is_code(columns[p], is_long),
            "it is a code",
        ),
        (
            lambda p: p not in family and _follows_axis(columns[p], body),
            "it follows from the axis alone",
        ),
    ]
    left = roles.free(free)
    for applies, why in rules:
        places = [place for place in left if applies(place)]
        # A table's only values may well be flat, few or straight.
        is_sure = why in ("it is empty", "it numbers the rows", "it is a second time")
        if len(places) == len(left) and not roles.of("signal") and not is_sure:
            places = places[:-1]
        roles.give(places, "unused" if why else "number", why or "it stays the same within a curve")
        left = roles.free(left)
    for count, place in enumerate(left[:LEADING] if is_long else ()):
        if any(
            np.array_equal(columns[place].data, columns[p].data, equal_nan=True)
            for p in left[:count]
        ):
            roles.give([place], "unused", "it is a copy of another column")
    roles.give(left, "signal", "it holds numbers that change along the axis")
    if not roles.of("signal"):
        raise InputError("no column of numbers is left for the values. Name one with --channel.")


def _numbers_rows(column: Column, is_long: bool) -> bool:
    """Whether a first column counts, or holds R's row names."""
    is_unnamed = is_long and column.name == "column 1" and pd.Index(column.data).is_unique
    is_count = counts_up(column.data) and column.name not in names.QUANTITY
    return is_count or (is_unnamed and (is_monotone(column.data) or not (column.data % 1).any()))


def _is_second_time(column: Column, is_long: bool) -> bool:
    name, rank = column.name, names.axis_rank(column.name)
    if name in names.QUANTITY or any(map(str.isdigit, names.plain(name))):
        return False
    return name in names.MAYBE_TIME or (
        rank > 1 if is_long else rank > 0 and is_monotone(column.data, 0.99)
    )


def _is_code(column: Column, is_long: bool) -> bool:
    """Whether a column takes a few whole values over many rows."""
    sample = column.data[:: 1 + len(column.data) // 100_000]
    distinct = np.unique(sample[~np.isnan(sample)])
    most = (
        12 if column.name in names.CODE else 3 if is_long and not units.quantity(column.name) else 0
    )
    return 0 < len(distinct) <= min(most, len(sample) / 8) and not (distinct % 1).any()


def _follows_axis(column: Column, body: _Body) -> bool:
    """Whether a column is the axis in other units, or a clock that all curves share."""
    known = np.flatnonzero(column.known())[:100_000]
    values, places, times = column.data[known], body.places[known], body.times[known]
    if len(known) < 8 or not np.ptp(values) or not np.ptp(places):
        return False
    is_linear = abs(np.corrcoef(values, places)[0, 1]) > 1 - 1e-7
    if (is_linear or np.allclose(values * places, 1e7, rtol=1e-3)) and not units.quantity(
        column.name
    ):
        return True
    rows = a_row_of_each(times)
    if 3 * len(np.unique(times)) > len(times):
        return False
    errors = values - values[rows][times]
    distinct = rows[np.unique(times)]
    in_order = values[distinct[np.argsort(places[distinct])]]
    return not errors.any() or bool(errors.std() < 0.005 * values.std() and is_monotone(in_order))


def _check_repeats(body: _Body, series: Ints, roles: Roles) -> None:
    for place in roles.of("channel"):
        series = combine(series, body.columns[place].coded[0])
    known = np.logical_or.reduce([body.columns[p].known() for p in roles.of("signal")[:LEADING]])
    # A clock with no date comes round again after midnight.
    times = body.times
    if (
        not body.is_calendar
        and not series.any()
        and 0 <= body.places.min() <= body.places.max() < 24
    ):
        clock = roles.of("axis") and body.columns[roles.of("axis")[0]].texts is not None
        times = pd.factorize(past_midnight(Axis(body.places)).values)[0] if clock else times
    if roles.of("channel") or len(roles.of("signal")) > 1:
        # Each row may hold just one of the value columns.
        known = max((body.columns[p].known() for p in roles.of("signal")[:LEADING]), key=np.sum)
    checks.times_are_distinct(
        series[known], times[known], [roles.titles[p] for p in roles.of("id")]
    )


def _check_quantities(
    body: _Body, n_series: int, roles: Roles, is_long: bool, is_cut: bool
) -> None:
    """Ask if curves of one kind may be different quantities, or channels may be curves."""
    signal = [body.columns[place] for place in roles.of("signal")]
    titles = [column.name for column in signal]
    is_alike, is_few = names.are_alike(titles), len(titles) <= checks.FEW_COLUMNS
    if is_long:
        is_open = is_alike and len(titles) > max(7, n_series)
    elif is_alike:
        is_open = checks.differ_by_name(titles, 1)
    else:
        factor = 100 if body.is_timeless or len(titles) > 12 else 10
        samples = [column.data for column in signal if column.name not in names.BLANK]
        is_open = checks.differ_by_name(titles) or (
            is_few and ((is_cut and body.is_calendar) or checks.differ_in_size(samples, factor))
        )
    if is_open:
        raise checks.ask_about_quantities(list(dict.fromkeys(titles)))


def _header_roles(
    grid: Grid, headers: list[int], named: int | None, roles: Roles, is_long: bool, reading: Reading
) -> dict[str, Any]:
    """The header of units, the one that best tells columns of curves apart, and the others."""
    places, timed = roles.of("signal"), roles.of(*TIME_ROLES)
    rows = {row: grid.text[row, places] for row in headers}
    if len(axes := roles.of("axis", "date")) > 1:
        owners = np.array(axes)[np.maximum(np.searchsorted(axes, places) - 1, 0)]
        rows = {
            row: np.where(text == "", grid.text[row, owners], text) for row, text in rows.items()
        }
    rows = {row: text for row, text in rows.items() if (text != "").any()}

    def is_units(row: int) -> bool:
        cells = [cell for cell in rows[row][:LEADING] if cell]
        n_units = sum(bool(cell[0] in "([" or units.measure("", cell)) for cell in cells)
        return row > (named or 0) and 2 * n_units > len(cells) and (is_long or len(set(cells)) < 3)

    units_row = next(filter(is_units, rows), None)
    rows.pop(units_row, None)  # type: ignore[arg-type]
    found: dict[str, Any] = {"units_row": grid.number(units_row)}
    if is_long or not rows:
        return found

    def merit(row: int) -> tuple[bool, bool, bool, int]:
        caption = grid.text[row, timed[0]] if timed else ""
        is_first_or_words = row == min(rows) or bool(grid.is_word[row, places].any())
        return (
            names.plain(caption) not in map(names.plain, reading.known),
            caption in names.ID,
            is_first_or_words and caption not in names.GROUP,
            len(set(rows[row])),
        )

    id_row = max(rows, key=merit)
    is_generic = rows[id_row][0] in names.QUANTITY or len(headers) > 1 or reading.cut
    if len(places) == 1 and is_generic:
        return found
    facts = tuple(
        grid.number(r) for r in rows if r != id_row and (r != named or len(set(rows[r])) > 1)
    )
    return found | {"id_row": grid.number(id_row), "fact_rows": facts}
