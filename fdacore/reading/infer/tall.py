"""The spec of a table whose axis runs down a column: curves in columns, or a long table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fdacore.errors import InputError
from fdacore.reading import limits, names, units
from fdacore.reading.columns import (
    TIME_ROLES,
    Columns,
    count_pairs,
    load_columns,
    rows_have_places,
    timeline,
)
from fdacore.reading.dates import date_order, past_midnight
from fdacore.reading.extract.frame import owners_of, titles_of
from fdacore.reading.infer import checks
from fdacore.reading.infer.grid import LEADING, Grid
from fdacore.reading.infer.headers import Headed
from fdacore.reading.infer.keys import Body, find_keys
from fdacore.reading.infer.layout import AxisColumn
from fdacore.reading.infer.roles import GIVEN, Roles
from fdacore.reading.infer.signal import find_signal
from fdacore.reading.infer.times import NO_AXIS, find_times
from fdacore.reading.labels import as_numbers, counts_up, is_monotone
from fdacore.reading.parts import Array, Axis
from fdacore.reading.summary import Log
from fdacore.settings.reading import Reading
from fdacore.settings.spec import Role, TableSpec


def tall_spec(
    head: Headed, guess: AxisColumn | None, reading: Reading, earlier: TableSpec | None, log: Log
) -> tuple[TableSpec, Columns | None]:
    """The spec, and the columns. They are judged whole if they can be held: ids may change late."""
    grid, (headers, start) = head.grid, _headers(head, guess, reading)
    named = head.names_row if head.rows else next(iter(headers), None)
    roles = Roles(titles_of(grid.table, grid.number(named)), reading, earlier)
    reading, has_pattern = _spelt_out(reading, roles.titles)
    loaded = _load(grid, start, roles, reading, log)
    if reading.time is None:
        roles.inherit(*TIME_ROLES)
    if not roles.of(*TIME_ROLES):
        find_times(loaded, guess, roles, reading)
    are_pairs = len(roles.of("axis", "date")) > 1
    timed, order = [place for place in roles.of(*TIME_ROLES) if place in loaded], None
    for texts in (loaded[place].texts for place in timed):
        order = order if texts is None else date_order(texts, order or reading.dates)
    caption = _caption(grid, headers, named, timed[0]) if timed else ""
    body = _body(loaded, roles, timed[:1] if are_pairs else timed, caption, grid.decimal, order)
    are_wells = any(_are_wells(grid.text[header, :LEADING]) for header in headers)
    if not are_pairs:
        find_keys(body, reading, are_wells)
    is_counted = guess and guess.is_counter and not guess.name and reading.time is None
    if is_counted and roles.of("id") and not earlier:
        raise InputError(NO_AXIS)  # Row numbers line up no curves.
    # --channel names columns of values, the column that names channels, or some of its cells.
    places = {name: names.find(name, roles.titles) for name in reading.channel}
    cells = [n for n, p in places.items() if roles.of("channel") and (p is None or n.isdigit())]
    asked = [n for n, p in places.items() if n not in cells and p not in roles.of("channel")]
    is_long = not are_pairs and _is_long(body, bool(asked) and not has_pattern, are_wells, reading)
    is_final = bool(earlier and reading.spec)
    find_signal(body, asked, is_long, is_final)
    if timed and not are_pairs:
        every = [loaded[place] for place in roles.of("signal")]
        rows_have_places(every, body.of("signal"), roles.titles[timed[0]])
        if reading.id is None:
            _check_repeats(body)
    if reading.layout == "auto" and not (earlier or reading.id):
        checks.readings_make_curves(body.of("id"), [] if timed or headers else body.of("signal"))
    if reading.layout == "auto" and not (is_long or are_pairs or has_pattern):
        is_long = _are_quantities(body, [grid.text[row] for row in headers if row > (named or 0)])
    if reading.layout == "auto" and not (asked or is_final or (earlier and is_long)):
        _check_quantities(body, is_long, bool(reading.cut))
    is_kept = is_long or roles.of("id")
    for place, column in loaded.items():
        role: Role = "number" if column.texts is None else "text"
        if place in roles.withheld:
            roles.give([place], role, GIVEN)
        roles.give([place], role if is_kept else "unused", "it is neither axis nor signal")
    is_end = body.kind == "dates" and any(roles.titles[place] in names.END for place in timed)
    spec = TableSpec(
        layout="long" if is_long else "columns",
        names_row=grid.number(named),
        first_row=grid.number(start),
        dates=order,
        stamps="end" if is_end else None,
        axis=caption,
        channels=tuple(cells),
        columns=roles.entries(is_long, named is not None),
        **_header_roles(grid, headers, named, roles, is_long, reading),
    )
    return spec, None if grid.table.is_spilled(reading.cut) else loaded


def _spelt_out(reading: Reading, titles: Sequence[str]) -> tuple[Reading, bool]:
    """With the columns that each pattern of --channel stands for, and whether there was one."""
    found = {name: names.matching(name, titles) for name in reading.channel}
    channel = [one for name in found for one in [titles[p] for p in found[name]] or [name]]
    return reading.model_copy(update={"channel": tuple(channel)}), any(found.values())


def _headers(head: Headed, guess: AxisColumn | None, reading: Reading) -> tuple[list[int], int]:
    """All header rows, those of numbers too, and the first row of data."""
    grid, place = head.grid, guess.place if guess else 0
    below = (head.first + np.flatnonzero(grid.filled[head.first :].any(axis=1))).tolist()
    if not below:
        raise InputError("it has a header, but no values below it.")
    has_time = grid.is_value[below, place]
    is_steady = has_time.mean() > 0.5 and (guess is None or guess.is_ordered or place == 0)
    numbered = below[: has_time.argmax()] if is_steady else []
    # A row that is an axis in its own right, or is declared a header, names the columns.
    is_apart = head.labels and (
        guess is None
        or counts_up(head.labels.points)
        or not is_monotone(grid.numbers[below[:3], place])
    )
    if not head.rows and not numbered and (is_apart or reading.header == "yes"):
        numbered = below[:1]
    return head.rows + numbered, numbered[-1] + 1 if numbered else head.first


def _load(grid: Grid, start: int, roles: Roles, reading: Reading, log: Log) -> Columns:
    """Every column that has a name or a value."""
    data = grid.below(start)
    is_number = data.numeric | data.blank
    for place, title in enumerate(roles.titles[:LEADING]):
        own = data.text[:, place]
        in_runs = title in names.ID and (own[1:] == own[:-1]).sum() > 0.7 * len(own) > 1000
        if title in names.ID or title in names.GROUP or title in names.UNIT:
            is_number[place] &= not (data.blank[place] or in_runs or data.is_code(place))
    for place in {*roles.of("id"), *roles.scored}:
        is_number[place] &= bool({*roles.scored.get(place, ())} & {*reading.target})
    numeric, textual = np.flatnonzero(is_number).tolist(), np.flatnonzero(~is_number).tolist()
    batches = grid.table.batches(
        grid.row_numbers[0] + start - 1, grid.last_row, numeric, grid.decimal
    )
    if grid.table.is_spilled(reading.cut):
        batches, log = _first(batches, limits.SPILLED_ROWS // 2), Log()
    parsing = grid.decimal, reading.missing, log
    columns = {
        p: column
        for p, column in load_columns(batches, roles.titles, numeric, textual, *parsing).items()
        if not roles.is_unnamed(p) or column.known().any() or p in roles.scored or p in roles
    }
    if not columns:
        raise InputError("it holds no values.")
    return columns


def _first(batches: Iterator[pa.Table], n_rows: int) -> Iterator[pa.Table]:
    while n_rows > 0 and (batch := next(batches, None)) is not None:
        n_rows -= batch.num_rows
        yield batch


def _caption(grid: Grid, headers: list[int], named: int | None, place: int) -> str:
    """The axis column's name, with its units if they have a header row of their own."""
    if named is None:
        return ""
    below = grid.text[[row for row in headers if row > named], place]
    found = (cell for cell in below if len(cell.split()) == 1 and names.axis_meaning(cell)[1])
    return f"{grid.text[named, place].lstrip('#% ')} {next(found, '')}".strip()


def _body(
    columns: Columns, roles: Roles, timed: list[int], caption: str, decimal: str, order: str | None
) -> Body:
    if not timed:
        rows = np.arange(len(next(iter(columns.values())).data))
        return Body(columns, roles, rows, rows * 1.0, "times")
    codes, axis = timeline({roles.role(p): columns[p] for p in timed}, caption, decimal, order)
    places = as_numbers(axis.values)[codes]
    if not (keep := ~np.isnan(places)).all():
        columns, codes = {p: column.take(keep) for p, column in columns.items()}, codes[keep]
    # Two spellings of one moment are one time.
    times = pd.factorize(axis.values)[0].astype(np.int32)[codes]
    kinds = {"time": "dates" if axis.is_calendar else "times", "x": "numbers"}
    return Body(columns, roles, times, places[keep], kinds.get(axis.name, "spectrum"))


def _are_wells(titles: Array) -> bool:
    """Whether most are like A1 and B7. Hours, `h1` to `h24`, all have one later letter."""
    wells = [title.lower() for title in titles if title in names.WELL]
    is_plate = len({well[0] for well in wells}) > 1 or "a1" in wells
    return is_plate and len(wells) > max(5, len(titles) / 2)


def _is_long(body: Body, is_asked: bool, are_wells: bool, reading: Reading) -> bool:
    """Whether the columns of values are channels, and not curves."""
    roles, free = body.roles, body.free_numbers()
    if reading.layout != "auto":
        return reading.layout == "long"
    if is_asked or (len(free) == 1 and roles.scored):
        return True
    is_wide = len(free) > 1 and not any(roles.titles[place] in names.QUANTITY for place in free)
    return not are_wells and bool(roles.of("id") or (roles.of("channel") and not is_wide))


def _check_repeats(body: Body) -> None:
    series, times = body.series("id", "channel"), body.times
    # A clock with no date comes round again after midnight.
    is_clock = body.kind == "times" and any(axis.texts is not None for axis in body.of("axis"))
    if is_clock and not series.any():
        times = pd.factorize(past_midnight(Axis(body.places)).values)[0]
    # Each row may hold just one of the value columns.
    fullest = max(body.of("signal")[:LEADING], key=lambda column: column.known().sum())
    known = fullest.known()
    if count_pairs(series, times) < len(times):  # A row that is written twice loses nothing.
        known &= ~pd.DataFrame({0: series, 1: times, 2: fullest.data}).duplicated().to_numpy()
    checks.times_are_distinct(series[known], times[known], [key.name for key in body.of("id")])


def _check_quantities(body: Body, is_long: bool, is_cut: bool) -> None:
    """Ask if curves of one kind may be different quantities, or channels may be curves."""
    titles = [column.name for column in body.of("signal")]
    is_alike, is_unnamed = (
        names.are_alike(titles),
        body.roles.is_unnamed(body.roles.of("signal")[0]),
    )
    samples = [column.data for column in body.of("signal") if column.name not in names.BLANK]
    if body.kind == "dates" and not is_long:
        checks.sites_have_one_quantity(titles)
    if is_long:
        is_open = is_alike and len(titles) > max(7, body.series("id").max() + 1)
    elif is_alike and not is_unnamed:
        is_open = units.differ_by_name(titles, 1)
    elif body.kind == "spectrum":
        # A spectrometer writes a few quantities at most, and samples' spectra differ in size.
        is_few = len(titles) <= checks.FEW
        is_open = units.differ_by_name(titles) or (is_few and checks.differ_in_size(samples, 100))
    else:
        is_named = not is_unnamed and 1 < len(samples) <= 2 * checks.FEW_COLUMNS
        is_open = units.differ_by_name(titles) or (is_named and not checks.move_together(samples))
        if len(titles) <= (checks.FEW if is_named else 12):
            factor = 100 if body.kind == "numbers" else 10
            is_open |= (is_cut and is_named) or checks.differ_in_size(samples, factor)
    if is_open:
        raise checks.ask_about_quantities(list(dict.fromkeys(titles)))


def _are_quantities(body: Body, below: list[Array]) -> bool:
    """Whether the columns of a log say, by their units or names, that they are its channels."""
    places = body.roles.of("signal")
    titles = [body.roles.titles[place] for place in places]
    if {names.plain(title).rpartition(" ")[2] for title in titles} == {"x", "y", "z"}:
        return True
    if body.kind not in ("dates", "times") or 2 * len({*map(names.stem, titles)}) <= len(titles):
        return False
    stated: list[Array | list[str]] = [
        [names.bracketed(title) for title in titles],
        *(row[places] for row in below),
    ]
    for own in filter(units.are_mixed, stated):
        # Buildings in kWh, with the outside temperature beside them, may each be a series.
        sites = [u for u, title in zip(own, titles, strict=True) if u and not units.quantity(title)]
        if max(Counter(sites).values(), default=0) >= max(3, 0.7 * len(titles)):
            raise checks.ask_about_quantities(titles)
        return True
    return body.kind == "dates" and units.differ_by_name(titles, 0.55)


def _header_roles(
    grid: Grid, headers: list[int], named: int | None, roles: Roles, is_long: bool, reading: Reading
) -> dict[str, Any]:
    """The header of units, the one that best tells columns of curves apart, and the others."""
    places, timed = roles.of("signal"), roles.of(*TIME_ROLES)
    owners = owners_of(places, roles.of("axis", "date"))
    texts = np.where(
        grid.filled[headers][:, places], *(grid.text[headers][:, at] for at in (places, owners))
    )
    rows = {row: text for row, text in zip(headers, texts, strict=True) if (text != "").any()}

    def is_units(row: int) -> bool:
        cells = [cell for cell in rows[row][:LEADING] if cell]
        n_units = sum(bool(cell[0] in "([" or units.measure("", cell)) for cell in cells)
        return row > (named or 0) and 2 * n_units > len(cells) and (is_long or len(set(cells)) < 3)

    def merit(row: int) -> tuple[bool, bool, bool, int]:
        caption = grid.text[row, timed[0]] if timed else ""
        is_first_or_words = row == min(others) or bool(grid.is_word[row, places].any())
        return (
            names.plain(caption) not in map(names.plain, reading.known),
            caption in names.ID,
            is_first_or_words and caption not in names.GROUP,
            len(set(rows[row])),
        )

    units_row = next(filter(is_units, rows), None)
    found: dict[str, Any] = {"units_row": grid.number(units_row)}
    if is_long or not (others := [row for row in rows if row != units_row]):
        return found
    id_row = max(others, key=merit)
    if len(places) == 1 and (rows[id_row][0] in names.QUANTITY or len(headers) > 1 or reading.cut):
        return found
    facts = [r for r in others if r != id_row and (r != named or len(set(rows[r])) > 1)]
    return found | {"id_row": grid.number(id_row), "fact_rows": tuple(map(grid.number, facts))}
