"""A table under its spec: each column's title and role, and what the header says of it."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from fdacore.errors import InputError
from fdacore.reading import cells, names, units
from fdacore.reading.columns import (
    PERIOD_HOURS,
    TIME_ROLES,
)
from fdacore.reading.formats.table import RowRange, Table
from fdacore.reading.parts import (
    Array,
    Channel,
)
from fdacore.settings.reading import Reading
from fdacore.settings.spec import Role, TableSpec


def titles_of(table: Table, names_row: int | None, axis_row: int | None = None) -> list[str]:
    """Each column's name. Beside an axis, a cell such as `Time` is its caption sooner than one."""
    rows = zip(table.row(axis_row), table.row(names_row), strict=True)
    found = (other if other and names.is_caption(own) else own or other for own, other in rows)
    return [title or f"column {n}" for n, title in enumerate(found, 1)]


def scored_places(titles: Sequence[str], reading: Reading) -> dict[int, list[str]]:
    """Label and target columns, with the names that the options call them by.

    A label may yet come from a folder or a joined table, so it can be absent.
    """
    scored: dict[int, list[str]] = {}
    for name in reading.known:
        if (place := names.find(name, titles)) is not None:
            scored.setdefault(place, []).append(name)
    return scored


def owners_of(signal: list[int], axes: list[int]) -> list[int]:
    """With several axis columns, the nearest to the left of each curve; else the curve's own."""
    return [axes[max(0, bisect(axes, place) - 1)] for place in signal] if len(axes) > 1 else signal


class Frame:
    """Of the options, only the marks of missing values and the scored columns count here."""

    def __init__(self, table: Table, spec: TableSpec, reading: Reading) -> None:
        self.table, self.spec, self.reading = table, spec, reading
        self.titles = titles_of(table, spec.names_row, spec.axis_row)
        self.roles: dict[int, Role] = spec.roles(table.width)
        self.scored = scored_places(self.titles, reading)
        self.labels = {p for p, own in self.scored.items() if not {*own} & {*reading.target}}
        for place in self.scored:  # They never reach a fit, whatever a spec says.
            if self.roles.get(place, "unused") in ("signal", "unused"):
                self.roles[place] = "text" if place in self.labels else "number"
        # NONMEM's layout marks the rows whose value is only a placeholder.
        self.placeholders = [p for p, title in enumerate(self.titles) if title.upper() == "MDV"]
        if spec.layout == "long":
            self.roles |= dict.fromkeys(self.placeholders, "number")
        self.numeric = [place for place in self.of("signal", "number") if place not in self.labels]
        self.textual = sorted(self.roles.keys() - {*self.numeric, *self.of("unused")})
        if not self.of("signal"):
            raise InputError("none of its columns has the role `signal`. Mend the spec.")
        for entry in spec.columns:
            found = [self.titles[place] for place in entry.places(table.width)[:1]]
            is_bound = entry.name and (entry.role != "signal" or spec.layout == "long")
            if is_bound and found != [entry.name]:
                raise InputError(
                    f"the spec expects {entry.name!r} over column {entry.at}, but finds "
                    f"{''.join(found)!r}. Mend the spec's rows or columns, or leave out --spec."
                )

    def of(self, *roles: str) -> list[int]:
        return [place for role in roles for place in self._by_role.get(role, ())]

    @cached_property
    def _by_role(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, role in sorted(self.roles.items()):
            places.setdefault(role, []).append(place)
        return places

    def head_of(self, place: int) -> list[str]:
        """A column's first cells, which every batch can be judged by."""
        rows = self.table.head[self.spec.first_row - 1 :]
        return [row[place].strip() if place < len(row) else "" for row in rows]

    @cached_property
    def counted_from_zero(self) -> list[str]:
        """The roles, such as `half-hour`, whose first cells hold a 0."""
        return [self.roles[p] for p in self.of(*PERIOD_HOURS) if "0" in self.head_of(p)]

    @cached_property
    def has_whole_rows(self) -> bool:
        """Whether rows have their own ids and dates, and do not take them from above."""
        heads = map(self.head_of, self.of("id", "date"))
        return all(2 * own.count("") < len(own) for own in heads)

    def kept(self, places: Sequence[int]) -> list[tuple[int, str]]:
        """These columns and the scored ones, each with the name of its coordinate."""
        unique = names.distinct(self.titles)
        return [
            (place, name)
            for place in sorted({*places, *self.scored})
            for name in self.scored.get(place, [unique[place]])
        ]

    def batches(self, numeric: list[int]) -> Iterator[pa.Table]:
        spec = self.spec
        return self.table.batches(spec.first_row - 1, spec.last_row, numeric, spec.decimal)

    @property
    def ranges(self) -> Sequence[RowRange]:
        """The same rows as `batches` gives, in parts; or none."""
        return self.table.ranges if (self.spec.first_row, self.spec.last_row) == (2, None) else ()

    def channel(self, places: list[int]) -> Channel:
        """The name and the units that these columns have in common."""
        below = self.table.row(self.spec.units_row)
        titles = {self.titles[p] for p in places} if self.spec.names_row else set()
        found = {
            names.bracketed(below[p]) or below[p] or names.bracketed(self.titles[p]) for p in places
        }
        name = titles.pop() if len(titles) == 1 else ""
        unit = found.pop() if len(found) == 1 else ""
        unit = unit if name or units.measure("", unit) else ""
        is_id = self.spec.id_row == self.spec.names_row and not (unit or units.quantity(name))
        quantity = self.spec.quantity or ("" if is_id and len(places) > 1 else name)
        return Channel(name, names.bracketed(self.spec.quantity) or unit, quantity)


def header_facts(frame: Frame) -> tuple[Array | None, dict[str, Array]]:
    """The ids and facts that header rows give to columns. A name may stand over its axis."""
    spec, places, timed = frame.spec, frame.of("signal"), frame.of(*TIME_ROLES)
    owners = owners_of(places, sorted(frame.of("axis", "date")))

    def over(number: int) -> Array:
        row = frame.table.row(number)
        return np.where(row[places] == "", row[owners], row[places])

    def caption(number: int) -> str:
        has_one = timed and owners == places and number != spec.names_row
        own = frame.table.row(number)[timed[0]] if has_one else ""
        return own or f"header {spec.header_rows.index(number) + 1}"

    facts, titles = {}, names.distinct(list(map(caption, spec.fact_rows)))
    for number, title in zip(spec.fact_rows, titles, strict=True):
        name = next((n for n in frame.reading.known if names.plain(n) == names.plain(title)), title)
        text = pa.array(over(number), pa.string())
        numbers = cells.to_numbers(text, spec.decimal)
        is_text = (np.isnan(numbers) & ~cells.is_missing(text)).any() or np.isnan(numbers).all()
        facts[name] = over(number) if is_text or name in frame.reading.classes else numbers
    return over(spec.id_row) if spec.id_row else None, facts


def joined_ids(keys: list[Array]) -> Array | None:
    """Ids from the texts of one or more columns."""
    if not keys:
        return None
    ids = keys[0]
    for text in keys[1:]:
        ids = np.where((ids == "") | (text == ""), ids + text, ids + " " + text)
    return ids
