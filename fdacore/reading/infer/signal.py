"""Which columns of numbers are signal, in a table whose axis runs down."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from fdacore.compute.arrays import Bools
from fdacore.errors import InputError
from fdacore.reading import names, units
from fdacore.reading.columns import a_row_of_each, filled_down
from fdacore.reading.infer.grid import LEADING
from fdacore.reading.infer.keys import Body
from fdacore.reading.infer.roles import GIVEN
from fdacore.reading.labels import counts_up, is_monotone

_FACT = "it stays the same within a curve"


def find_signal(body: Body, asked: list[str], is_long: bool, is_final: bool) -> None:
    """The columns that are asked for, or that a model had; else all that no rule sets aside."""
    roles, free = body.roles, body.free_numbers()
    for name in asked:
        title = roles.titles[names.require("channel", name, roles.titles)]
        if not (places := [place for place in free if roles.titles[place] == title]):
            raise InputError(f"--channel {name!r} must be a column of numbers with no other role.")
        roles.give(places, "signal", GIVEN)
    if is_long and not asked and roles.earlier and roles.earlier.layout == "long":
        roles.inherit("signal")
    if roles.of("signal") and (asked or is_final):
        return
    judge = _Judge(body, free, is_long)
    for why, applies in judge.certain_rules().items():
        roles.give(filter(applies, roles.free(free)), "unused", why)
    for why, applies in judge.likely_rules().items():
        places = list(filter(applies, left := roles.free(free)))
        # A table's only values may well be flat, few or straight.
        places = places[:-1] if places == left and not roles.of("signal") else places
        roles.give(places, "number" if why == _FACT else "unused", why)
    roles.give(roles.free(free), "signal", "it holds numbers that change along the axis")
    if not roles.of("signal"):
        raise InputError("no column of numbers is left for the values. Name one with --channel.")


class _Judge:
    """The reasons for which a column of numbers is no signal, in the order that they are tried."""

    def __init__(self, body: Body, free: list[int], is_long: bool) -> None:
        self.body, self.free, self.is_long = body, free, is_long
        self.columns, self.titles, self.series = body.columns, body.roles.titles, body.series("id")
        has_id = [filled_down(key).known() for key in body.of("id")] or [np.ones(1, dtype=bool)]
        self.unowned = np.flatnonzero(~np.logical_or.reduce(has_id))
        self.first = min(body.columns)
        self.filled = {p for p in free if self.columns[p].known().any()}
        self.valued = {p for p in self.filled if self.titles[p] in names.QUANTITY}
        self.spreads = {p for p in free if self.titles[p] in names.SPREAD}
        stems = {p: names.stem(self.titles[p]) for p in free if not body.roles.is_unnamed(p)}
        self.stem, size = next(iter(Counter(stems.values()).most_common(1)), ("", 0))
        self.family = {p for p, stem in stems.items() if stem == self.stem and size > 1}
        """Among columns that are named alike, one that is flat or empty is still one of them."""

    def certain_rules(self) -> dict[str, Callable[[int], object]]:
        return {
            "it is empty": self.is_empty,
            "it numbers the rows": self.numbers_rows,
            "it is a second time": self.is_second_time,
        }

    def likely_rules(self) -> dict[str, Callable[[int], object]]:
        titles, is_long = self.titles, self.is_long
        has_value = is_long and self.body.roles.of("channel") and self.valued
        has_errors = 4 * len(self.spreads) >= len(self.free)
        return {
            "it is named as a flag, index or dose": lambda p: titles[p] in names.BOOKKEEPING,
            _FACT: lambda p: is_long and (titles[p] in names.GROUP or self.is_flat(p)),
            "it sums up others": lambda p: not is_long and p != 1 and titles[p] in names.TOTAL,
            "another column holds the values": lambda p: has_value and p not in self.valued,
            "it is the error of another column": lambda p: has_errors and p in self.spreads,
            "it is another quantity than the columns beside it": self.is_other_quantity,
            "it never changes": lambda p: p not in self.family and self.is_flat(p),
            "it is a code": self.is_code,
            "it holds a few notes or events": self.is_occasional,
            "it follows from the axis alone": self.follows_axis,
            "it is a copy of another column": self.is_copy,
        }

    def is_empty(self, place: int) -> bool:
        is_curve = place in self.family and not self.is_long and len(self.filled) != 1
        return place not in self.filled and not is_curve

    def numbers_rows(self, place: int) -> bool:
        """Whether a column counts the rows, or holds R's row names."""
        column, is_unnamed = self.columns[place], self.body.roles.is_unnamed(place)
        if place in self.valued or not (place == self.first or self.is_long or is_unnamed):
            return False
        is_name = (
            self.is_long and is_unnamed and not place and column.n_distinct == len(column.data)
        )
        is_count = column.is_whole and column.n_runs == len(column.data) and counts_up(column.data)
        return is_count or (is_name and (column.is_whole or is_monotone(column.data)))

    def is_second_time(self, place: int) -> bool:
        name, rank = self.titles[place], names.axis_rank(self.titles[place])
        if name in names.QUANTITY or any(map(str.isdigit, names.plain(name))):
            return False
        is_axis = rank > 1 if self.is_long else rank and is_monotone(self.columns[place].data, 0.99)
        return bool(is_axis) or name in names.MAYBE_TIME

    def is_flat(self, place: int) -> bool:
        column = self.columns[place]
        if self.is_long:
            if len(self.unowned):  # Rows that have lost their ids come from many curves.
                column = replace(column, data=column.data.copy())
                column.data[self.unowned] = np.nan
            return place not in self.valued and column.per_series(self.series) is not None
        # A named column of zeros may be a meter that stood still.
        is_idle = not (column.data[0] or len(self.free) == 2 or self.body.roles.is_unnamed(place))
        return bool(np.fmin.reduce(column.data) == np.fmax.reduce(column.data) and not is_idle)

    def is_occasional(self, place: int) -> bool:
        """As notes in the margin, or meals on rows of their own among a sensor's readings."""
        is_unnamed, known = self.body.roles.is_unnamed, self.columns[place].known()
        is_apart = self.is_long and place not in self.family and not (known & self.fullest).any()
        is_odd = is_apart or (is_unnamed(place) and not is_unnamed(self.free[0]))
        return bool(is_odd and 4 * known.sum() <= self.fullest.sum())

    @cached_property
    def fullest(self) -> Bools:
        """The rows of the fullest column that may yet be signal."""
        left = self.body.roles.free(self.free[:LEADING]) or self.free[:1]
        return max((self.columns[place].known() for place in left), key=np.count_nonzero)

    def is_other_quantity(self, place: int) -> bool:
        """As a plate's temperature beside its wells."""
        name, n_others = self.titles[place], len(self.free) - len(self.family)
        kind = "temperature" if name in names.TEMPERATURE else units.quantity(name)
        is_crowd = (len(self.family) > 2 and n_others <= 3) or (not self.stem and n_others == 1)
        return not self.is_long and is_crowd and kind not in ("", units.quantity(self.stem))

    def is_code(self, place: int) -> bool:
        """Whether a column takes a few whole values over many rows."""
        column = self.columns[place]
        is_unknown = self.is_long and not units.quantity(column.name)
        most = min(12 if column.name in names.CODE else 3 * is_unknown, column.known().sum() / 8)
        if place in self.family or place in self.valued or not most or not column.is_whole:
            return False
        return bool(column.n_distinct - (not column.known().all()) <= most)

    def follows_axis(self, place: int) -> bool:
        """Whether a column is the axis in other units, or a clock that all curves share."""
        if place in self.family:
            return False
        column, body = self.columns[place], self.body
        known = np.flatnonzero(column.known())[:100_000]
        values, places, times = column.data[known], body.places[known], body.times[known]
        if len(known) < 8 or not np.ptp(values) or not np.ptp(places):
            return False
        is_linear = abs(np.corrcoef(values, places)[0, 1]) > 1 - 1e-7
        is_inverse = np.allclose(values * places, 1e7, rtol=1e-3)
        if (is_linear or is_inverse) and not units.quantity(column.name):
            return True
        rows = a_row_of_each(times)
        errors, distinct = values - values[rows][times], rows[np.unique(times)]
        in_order = values[distinct[np.argsort(places[distinct])]]
        is_shared = not errors.any() or (
            errors.std() < 0.005 * values.std() and is_monotone(in_order)
        )
        return bool(is_shared) and 3 * len(distinct) <= len(times)

    def is_copy(self, place: int) -> bool:
        before = self.body.roles.free(self.free[:LEADING]) if self.is_long else ()
        own = self.columns[place].data
        return any(p < place and np.array_equal(own, self.columns[p].data, True) for p in before)
