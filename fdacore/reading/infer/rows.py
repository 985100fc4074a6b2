"""The spec of a table with one curve a row."""

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Floats
from fdacore.errors import InputError, listed
from fdacore.reading import names, units
from fdacore.reading.dates import date_order
from fdacore.reading.extract.frame import titles_of
from fdacore.reading.infer import checks
from fdacore.reading.infer.grid import LEADING, Grid
from fdacore.reading.infer.headers import Headed
from fdacore.reading.infer.roles import GIVEN, Roles
from fdacore.reading.labels import Labels, counts_up
from fdacore.settings.reading import Reading
from fdacore.settings.spec import TableSpec


def rows_spec(head: Headed, reading: Reading, earlier: TableSpec | None) -> TableSpec:
    grid, data, labels, named, order = head.grid, head.data, head.labels, head.names_row, None
    if not grid.filled[head.start :].any():
        raise InputError("it has a header, but no curves below it.")
    if labels:
        named = _names_beside(head, labels)
        order = date_order(grid.text[head.axis_row, labels.cells], reading.dates)
    titles = titles_of(grid.table, grid.number(named), grid.number(head.axis_row))
    roles = Roles(titles, reading, earlier)
    if labels:
        _points_under(labels, data, roles, reading)
    elif earlier and not earlier.header_rows:
        roles.inherit("signal")
    else:
        _points_without_header(data, roles, reading)
    if not roles.of("signal"):
        raise InputError("no column of numbers is left to make curves of.")
    beside = [
        p for p in range(len(titles)) if not (p in roles or (data.blank[p] and roles.is_unnamed(p)))
    ]
    checks.rows_are_curves(head, roles.of("signal"), beside)
    if reading.id is None and not roles.of("id"):
        _find_ids(data, roles, [place for place in beside if place not in roles.scored])
    channels = _chosen_rows(data, roles, roles.free(beside[:LEADING]), reading)
    for place in beside:
        is_number = data.numeric[place] and not data.is_code(place)
        if set(roles.scored.get(place, ())) & set(reading.target):
            is_number = data.numeric[place] or data.blank[place]
        reason = GIVEN if place in roles.withheld else "it lies beside the axis"
        roles.give([place], "number" if is_number else "text", reason)
    affix = labels.affix if labels and len(labels.places) == 1 else ""
    return TableSpec(
        layout="rows",
        names_row=grid.number(named),
        axis_row=grid.number(head.axis_row),
        channel_row=grid.number(head.channel_row),
        first_row=grid.row_numbers[head.start],
        dates=order,
        axis=labels.axis.long_name if labels else "",
        quantity=affix if units.quantity(affix) else "",
        channels=channels,
        columns=roles.entries(False, labels is not None),
    )


def _names_beside(head: Headed, labels: Labels) -> int | None:
    """The row that names the columns which the axis's own row leaves unnamed."""
    grid, top = head.grid, min([*head.rows, head.axis_row or 0])
    n_names = grid.filled[:, ~grid.filled[head.axis_row]].sum(axis=1)
    # A line that names just the columns before the axis looks like a title.
    top -= int(grid.is_value[:top, labels.cells][::-1].all(axis=1).cumprod().sum())
    is_names = top and 1 < labels.cells[0] == grid.is_word[top - 1].sum()
    rows = [*head.rows[::-1], *([top - 1] if is_names else [])]
    return max((row for row in rows if n_names[row]), key=n_names.item, default=None)


def _points_under(labels: Labels, data: Grid, roles: Roles, reading: Reading) -> None:
    # An instrument's places may repeat once rounded, but a name such as `bdi_6` does not.
    slack = 0 if labels.affix and not labels.names_points else 1 + 0.1 * len(labels.points)
    if (is_again := pd.Index(labels.points).duplicated()).sum() > slack:
        raise InputError(
            f"places in the header repeat, as {roles.titles[labels.cells[is_again.argmax()]]!r} "
            "does. Give each channel a prefix, as in od_1, gfp_1, "
            "or give --layout columns if each column is a curve."
        )
    families = list(labels.places)
    asked = [names.find(name, families) for name in reading.channel if len(families) > 1]
    places = np.array(list(labels.places.values()))
    chosen = places[[place for place in asked if place is not None] or slice(None)]
    is_empty = data.blank[chosen].all(axis=1) & data.table.is_whole
    if roles.earlier:  # Its channels stay, however empty they are here.
        unused = {entry.name for entry in roles.earlier.columns if entry.role == "unused"}
        is_empty &= [roles.titles[first] in unused for first in chosen[:, 0]]
    if not is_empty.all():
        roles.give(roles.free(chosen[is_empty].ravel().tolist()), "unused", "it is empty")
        chosen = chosen[~is_empty]
    is_free = np.isin(chosen, roles.free(chosen.ravel().tolist())).all(axis=0)
    roles.give(chosen[:, is_free].ravel(), "signal", "its header is a place on the axis")
    roles.give(roles.free(places.ravel().tolist()), "unused", GIVEN)


def _points_without_header(data: Grid, roles: Roles, reading: Reading) -> None:
    """The run of columns of numbers, less those at its ends that do not continue the curves."""
    inside, titles = np.flatnonzero(data.numeric), roles.titles
    # A model's training file had its class first, where a new file may have its first point.
    if "column 1" in reading.aside and 0 not in roles.scored and (data.numbers[:, 0] % 1 > 0).any():
        roles.withheld.discard(0)
    places = [
        place
        for place in roles.free(range(inside[0], inside[-1] + 1) if len(inside) else ())
        if data.numeric[place] or data.blank[place]
        if titles[place] not in names.ID and titles[place] not in names.GROUP
    ]
    for end in (0, 0, -1):
        if len(places) > 5 and _is_no_point(data.numbers[:, places[:: end or 1][:6]]):
            places.pop(end)
    for way in (1, -1):
        places = places[::way][_n_unrelated(data.numbers[:, places[::way][:14]]) :][::way]
    if reading.layout == "auto":
        checks.points_are_one_quantity(data.numbers[:, places])
    roles.give(places, "signal", "it is one of a run of columns of numbers")


def _is_no_point(values: Floats) -> bool:
    """Whether the first of some unnamed columns is a class, a counter or a lab value."""
    values = values[~np.isnan(values).any(axis=1)]
    if not len(values):
        return False
    edge, inner = values[:, 0], values[:, 1:]
    jump, step = np.abs(edge - inner[:, 0]).mean(), np.abs(np.diff(inner, axis=1)).mean()
    is_whole, n_classes = not (edge % 1).any(), len(np.unique(edge))
    if is_whole and (inner % 1 != 0).mean() > 0.5:
        return n_classes > 1 or bool(jump > (3 if edge.any() else 5) * step)
    is_class = is_whole and n_classes > 1 and np.abs(edge).max() <= 2 * n_classes
    return bool(
        (is_class and (jump > 5 * step or len(np.unique(inner[:, 0])) >= 3 * n_classes))
        or (not is_whole and not (inner % 1).any() and inner.size > 20 and jump > 3 * step)
        or (len(edge) > 4 and counts_up(edge))
        or (n_classes > 1 and jump > 30 * step > 0)
    )


def _n_unrelated(values: Floats) -> int:
    """How many first columns stand before a break, after which each column foretells the next."""
    values = values[~np.isnan(values).any(axis=1)]
    if len(values) < 8 or values.shape[1] < 14 or not np.ptp(values, axis=0).all():
        return 0
    unexplained = 1 - np.diag(np.corrcoef(values.T), 1) ** 2
    steps = np.abs(np.diff(values, axis=1)).mean(axis=0)
    for place in reversed(range(8)):
        is_break = unexplained[place] > max(0.1, 20 * unexplained[place + 1 :].max())
        if is_break and steps[place] > 5 * steps[place + 1 :].max():
            return place + 1
    return 0


def _find_ids(data: Grid, roles: Roles, places: list[int]) -> None:
    """A filled column of mostly different texts, else one named as an id, else a counter."""
    is_text, n_rows = ~(data.numeric | data.blank), len(data.text)

    def n_distinct(*among: int) -> int:
        return len(set(map(tuple, data.text[:, among])))

    def merit(place: int) -> tuple[bool, bool, bool, bool]:
        title = roles.titles[place]
        is_varied = 2 * n_distinct(place) > n_rows and title not in names.GROUP
        is_index = place == 0 and (roles.is_unnamed(0) or title in names.BOOKKEEPING)
        is_counter = not (data.numbers[:, place] % 1 > 0).any() and n_distinct(place) == n_rows > 1
        is_named = title in names.ID
        return (
            is_named and is_varied,
            is_varied and is_text[place],
            is_named,
            is_index and is_counter,
        )

    best = max(places[:LEADING], key=merit, default=None)
    if best is None or not any(merit(best)):
        return
    roles.give([best], "id", "it tells the rows apart best")
    if data.filled[:, best].sum() < 0.8 * n_rows:  # As provinces beside their countries.
        others = [p for p in (best + 1, best - 1) if p in places and is_text[p]]
        others = [p for p in others if n_distinct(best, p) > n_distinct(best)]
        roles.give(others[:1], "id", "it names the rows that have no other id")


def _chosen_rows(data: Grid, roles: Roles, places: list[int], reading: Reading) -> tuple[str, ...]:
    """If a column says that rows measure different things, the ones that --channel picks."""
    for place in places:
        title, levels = roles.titles[place], sorted(set(data.text[:, place]) - {""})
        found = [names.find(name, levels) for name in reading.channel if not name.isdigit()]
        if found and None not in found:
            roles.give([place], "channel", GIVEN)
            return tuple(levels[at] for at in found if at is not None)
        is_mixed = title in names.CHANNEL or units.differ_by_name(levels, 1)
        is_open = reading.layout == "auto" and not reading.channel
        if is_open and is_mixed and 1 < len(levels) <= len(data.text) / 2:
            raise InputError(
                f"by {title!r}, its rows hold different quantities: {listed(levels)}. Pick one "
                "with --channel NAME, or read all rows as curves of one kind with --layout rows."
            )
    return ()
