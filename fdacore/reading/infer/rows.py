"""The spec of a table with one curve a row."""

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.errors import InputError, listed
from fdacore.reading import names, units
from fdacore.reading.dates import date_order
from fdacore.reading.extract.frame import titles_of
from fdacore.reading.infer import checks
from fdacore.reading.infer.grid import LEADING, Grid
from fdacore.reading.infer.headers import AxisRow, names_row
from fdacore.reading.infer.roles import GIVEN, Precedent, Roles
from fdacore.reading.labels import Labels, counts_up
from fdacore.settings.reading import Reading
from fdacore.settings.spec import TableSpec


def rows_spec(
    grid: Grid, header: AxisRow | None, why: str, reading: Reading, precedent: Precedent
) -> TableSpec:
    start = header.start if header else grid.first
    if not grid.rows_from(start):
        raise InputError("it has a header, but no curves below it.")
    named, axis_row, order = names_row(grid), None, None
    if header:
        # The names beside a second header's axis may stand in the first header.
        axis_row, is_unnamed = header.row, ~grid.filled[header.row]
        named = max(
            reversed(grid.headers), key=lambda r: grid.filled[r, is_unnamed].sum(), default=None
        )
        named = named if named is not None and grid.filled[named, is_unnamed].any() else None
        order = date_order(
            grid.text[header.row, header.labels.cells],
            None if reading.dates == "auto" else reading.dates,
        )
    titles = titles_of(grid.table, grid.number(named), grid.number(axis_row))
    roles = Roles(titles, reading)
    if header:
        _points_under(header.labels, roles, reading)
    else:
        _points_without_header(grid, start, roles, reading, precedent)
    if not roles.of("signal"):
        raise InputError("no column of numbers is left to make curves of.")
    blank, numeric = grid.blank(start), grid.numeric(start)
    beside = [
        place
        for place, title in enumerate(titles)
        if place not in roles
        and not (
            blank[place]
            and (title == f"column {place + 1}" or (header and not grid.filled[header.row, place]))
        )
    ]
    checks.rows_line_up(grid, header, start, roles.of("signal"), beside)
    if reading.id is None:
        precedent.give(roles, "id")
        if not roles.of("id"):
            _ids(grid, start, roles, [place for place in beside if place not in roles.scored])
    channels = _chosen_rows(grid, start, roles, beside, reading)
    for place in beside:
        if set(roles.scored.get(place, ())) & set(reading.target):
            is_number = numeric[place] or blank[place]
        else:
            is_number = numeric[place] and not grid.is_code(start, place)
        reason = GIVEN if place in roles.withheld else "it lies beside the axis"
        roles.give([place], "number" if is_number else "text", reason)
    affix = header.labels.affix if header and len(header.labels.places) == 1 else ""
    return TableSpec(
        layout="rows",
        why=why,
        names_row=grid.number(named),
        axis_row=grid.number(axis_row),
        channel_row=grid.number(header.channel_row) if header else None,
        first_row=grid.top + start + 1,
        dates=order,
        axis=header.labels.axis.long_name if header else "",
        quantity=affix if units.quantity(affix) else "",
        channels=channels,
        columns=roles.entries(False, header is not None),
    )


def _points_under(labels: Labels, roles: Roles, reading: Reading) -> None:
    if len(np.unique(labels.axis.values)) < 0.9 * len(labels.axis.values) - 1:
        raise InputError(
            "many places in the header repeat. Give each channel a prefix, as in od_1, gfp_1, "
            "or give --layout columns if each column is a curve."
        )
    families = list(labels.places)
    asked = [names.find(name, families) for name in reading.channel if len(families) > 1]
    places = np.array(list(labels.places.values()))
    chosen = places[[place for place in asked if place is not None] or slice(None)]
    is_free = np.isin(chosen, roles.free(chosen.ravel().tolist())).all(axis=0)
    roles.give(chosen[:, is_free].ravel(), "signal", "its header is a place on the axis")
    roles.give(roles.free(places.ravel().tolist()), "unused", GIVEN)


def _points_without_header(
    grid: Grid, start: int, roles: Roles, reading: Reading, precedent: Precedent
) -> None:
    if precedent.spec and not precedent.roles:
        precedent.give(roles, "signal")
        return
    inside, titles = np.flatnonzero(grid.numeric(start)), roles.titles
    usable = grid.numeric(start) | grid.blank(start)
    # A model's training file had its class first, where a new file may have its first point.
    if (
        "column 1" in reading.aside
        and 0 not in roles.scored
        and _continues(grid.numbers[start:, :6])
    ):
        roles.withheld.discard(0)
    places = [
        place
        for place in roles.free(range(inside[0], inside[-1] + 1) if len(inside) else ())
        if usable[place] and titles[place] not in names.ID and titles[place] not in names.GROUP
    ]
    for end in (0, 0, -1):
        inward = places if end == 0 else places[::-1]
        if len(places) > 5 and _is_no_point(grid.numbers[start:, inward[:6]]):
            places.pop(end)
    if reading.layout == "auto":
        checks.points_are_one_quantity(grid.numbers[start:, places])
    roles.give(places, "signal", "it is one of a run of columns of numbers")


def _continues(values: Floats) -> bool:
    """Whether the first column is plainly a point of the curves in the next ones."""
    steps = np.abs(np.diff(values[~np.isnan(values).any(axis=1)], axis=1))
    is_close = steps[:, 1:].size and steps[:, 0].mean() <= 5 * steps[:, 1:].mean()
    return bool(is_close and (values[:, 0] % 1 > 0).any())


def _is_no_point(values: Floats) -> bool:
    """Whether the first of some unnamed columns is a class, a counter or a lab value."""
    values = values[~np.isnan(values).any(axis=1)]
    if not len(values):
        return False
    edge, inner = values[:, 0], values[:, 1:]
    jump, step = np.abs(edge - inner[:, 0]).mean(), np.abs(np.diff(inner, axis=1)).mean()
    if not (edge % 1).any() and (inner % 1 != 0).mean() > 0.5:
        return bool(edge.any() or jump > 5 * step) and bool(np.ptp(edge) or jump > 3 * step)
    n_classes = len(np.unique(edge))
    is_class = not (edge % 1).any() and n_classes > 1 and np.abs(edge).max() <= 2 * n_classes
    if is_class and (jump > 5 * step or len(np.unique(inner[:, 0])) >= 3 * n_classes):
        return True
    return (len(edge) > 4 and counts_up(edge)) or bool(
        step > 0 and jump > 30 * step and np.ptp(edge)
    )


def _ids(grid: Grid, start: int, roles: Roles, places: list[int]) -> None:
    """A filled column of mostly different texts, else one named as an id, else a counter."""
    rows = start + np.flatnonzero(grid.is_value[start:].any(axis=1))
    numeric = grid.numeric(start) | grid.blank(start)

    def n_distinct(*among: int) -> int:
        return len(set(zip(*(grid.text[rows, place] for place in among), strict=True)))

    def merit(place: int) -> tuple[bool, bool, bool, bool]:
        title = roles.titles[place]
        is_varied = 2 * n_distinct(place) > len(rows) and title not in names.GROUP
        is_index = place == 0 and (title == "column 1" or title in names.BOOKKEEPING)
        is_whole = not (np.nan_to_num(grid.numbers[rows, place]) % 1).any()
        is_named = title in names.ID
        is_counter = is_index and is_whole and n_distinct(place) == len(rows) > 1
        return is_named and is_varied, is_varied and not numeric[place], is_named, is_counter

    best = max(places[:LEADING], key=merit, default=None)
    if best is None or not any(merit(best)):
        return
    roles.give([best], "id", "it tells the rows apart best")
    # Provinces are often blank, beside their countries.
    for other in (best + 1, best - 1) if grid.filled[rows, best].mean() < 0.8 else ():
        if other in places and not numeric[other] and n_distinct(best, other) > n_distinct(best):
            roles.give([other], "id", "it names the rows that have no other id")
            break


def _chosen_rows(
    grid: Grid, start: int, roles: Roles, beside: list[int], reading: Reading
) -> tuple[str, ...]:
    """If a column says that rows measure different things, the ones that --channel picks."""
    rows = start + np.flatnonzero(grid.is_value[start:].any(axis=1))
    for place in roles.free(beside[:LEADING]):
        title, levels = roles.titles[place], sorted(set(grid.text[rows, place]) - {""})
        found = [names.find(name, levels) for name in reading.channel if not name.isdigit()]
        if found and None not in found:
            roles.give([place], "channel", GIVEN)
            return tuple(levels[at] for at in found if at is not None)
        is_mixed = title in names.CHANNEL or checks.differ_by_name(levels, 1)
        is_open = reading.layout == "auto" and not reading.channel
        if is_open and is_mixed and 1 < len(levels) <= len(rows) / 2:
            raise InputError(
                f"by {title!r}, its rows hold different quantities: {listed(levels)}. Pick one "
                "with --channel NAME, or read all rows as curves of one kind with --layout rows."
            )
    return ()
