"""Each column's role, with its reason, and what the options and earlier files say of them."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from fdacore.reading import names
from fdacore.reading.columns import TIME_ROLES
from fdacore.reading.extract.frame import scored_places
from fdacore.reading.infer.headers import Headed
from fdacore.settings.reading import Reading
from fdacore.settings.spec import ColumnSpec, Role, TableSpec

GIVEN = "an option says so"
AS_BEFORE = "it was so in earlier files"


class Roles:
    """The first rule that gives a column a role stands: options, then an earlier file's spec."""

    def __init__(self, titles: Sequence[str], reading: Reading, earlier: TableSpec | None) -> None:
        self.titles, self.earlier = titles, earlier
        self._given: dict[int, tuple[Role, str]] = {}
        self.scored = scored_places(titles, reading)
        # A model sets its label aside in new files, which need not have one.
        aside = [names.find(name, titles) for name in reading.aside]
        aside += [place for name in reading.aside for place in names.matching(name, titles)]
        self.withheld = {*self.scored, *(place for place in aside if place is not None)}
        """Columns that options keep out of the signal and the axis."""
        if reading.id is None:
            self.inherit("id")
        elif reading.id != "none":
            self.give([names.require("id", reading.id, titles)], "id", GIVEN)

    def __contains__(self, place: int) -> bool:
        return place in self._given

    def give(self, places: Iterable[int], role: Role, why: str) -> None:
        for place in places:
            self._given.setdefault(int(place), (role, why))

    def inherit(self, *wanted: str) -> None:
        """Give the columns that had one of these roles the same again, by name or by place."""
        by_name = _by_name(self.earlier) if self.earlier else {}
        by_place = self.earlier.roles(len(self.titles)) if self.earlier and not by_name else {}
        for place, title in enumerate(self.titles if self.earlier else ()):
            role = by_name.get(title) or by_place.get(place)
            if role and role in wanted and (role == "id" or place not in self.withheld):
                self.give([place], role, AS_BEFORE)

    def of(self, *roles: str) -> list[int]:
        return sorted(place for place, (role, _) in self._given.items() if role in roles)

    def role(self, place: int) -> Role:
        return self._given[place][0]

    def free(self, places: Iterable[int]) -> list[int]:
        return [place for place in places if place not in self and place not in self.withheld]

    def is_unnamed(self, place: int) -> bool:
        return self.titles[place] == f"column {place + 1}"

    def entries(self, is_long: bool, has_names: bool) -> tuple[ColumnSpec, ...]:
        """The roles for a spec. Neighbouring curves, or points of curves, share an entry."""

        def run(item: tuple[int, int]) -> object:
            count, place = item
            is_shared = self.role(place) == "signal" and not is_long
            return (place - count, self._given[place]) if is_shared else place

        entries = []
        for _, items in groupby(enumerate(sorted(self._given)), run):
            first, *rest = (place for _, place in items)
            is_open = has_names and rest and rest[-1] == len(self.titles) - 1
            at = f"{first + 1}" + ("-" if is_open else f"-{rest[-1] + 1}" if rest else "")
            role, why = self._given[first]
            name = "" if self.is_unnamed(first) else self.titles[first]
            entries.append(ColumnSpec(at=at, role=role, name=name, why=why))
        return tuple(entries)


def _by_name(spec: TableSpec) -> dict[str, Role]:
    return {entry.name: entry.role for entry in spec.columns if entry.name}


def fits(spec: TableSpec, head: Headed, is_from_model: bool) -> bool:
    """Whether a table has the main columns of an earlier one, or is as bare and as wide."""
    header = set(head.grid.text[[*head.rows, *([head.axis_row or 0] if head.labels else [])]].flat)
    if not (roles := _by_name(spec)):
        width = int(spec.columns[-1].at.strip("-").rpartition("-")[2])
        # Among a few rows, a rising curve may look like a header.
        is_bare = not head.rows and (not head.labels or len(head.data.text) < 2)
        is_alike = not (spec.axis_row or spec.id_row) and width == head.grid.table.width
        return is_from_model and is_bare and is_alike
    main = ("signal",) if spec.layout == "rows" else (*TIME_ROLES, "id", "channel")
    needed = {name for name, role in roles.items() if role in main}
    has_signal = spec.layout != "long" or any(roles.get(name) == "signal" for name in header)
    has_axis = spec.layout != "rows" or bool(spec.axis_row) == bool(head.labels)
    return bool(needed) and needed <= header and has_signal and has_axis
