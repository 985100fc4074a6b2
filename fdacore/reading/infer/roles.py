"""Each column's role, with its reason, and what the options and earlier files say of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from fdacore.reading import names
from fdacore.reading.columns import TIME_ROLES
from fdacore.reading.extract.frame import scored_places
from fdacore.reading.infer.grid import Grid
from fdacore.reading.infer.headers import AxisRow
from fdacore.settings.reading import Reading
from fdacore.settings.spec import ColumnSpec, Role, TableSpec

GIVEN = "an option says so"
AS_BEFORE = "it was so in earlier files"


class Roles:
    """The first rule that gives a column a role stands."""

    def __init__(self, titles: Sequence[str], reading: Reading) -> None:
        self.titles = titles
        self._given: dict[int, tuple[Role, str]] = {}
        self.scored = scored_places(titles, reading)
        # A model sets its label aside in new files, which need not have one.
        aside = (names.find(name, titles) for name in reading.aside)
        self.withheld = {*self.scored, *(place for place in aside if place is not None)}
        """Columns that options keep out of the signal and the axis."""
        if reading.id not in (None, "none"):
            self.give([names.require("id", reading.id or "", titles)], "id", GIVEN)

    def __contains__(self, place: int) -> bool:
        return place in self._given

    def give(self, places: Iterable[int], role: Role, why: str) -> None:
        for place in places:
            self._given.setdefault(int(place), (role, why))

    def of(self, *roles: str) -> list[int]:
        return sorted(place for place, (role, _) in self._given.items() if role in roles)

    def role(self, place: int) -> Role:
        return self._given[place][0]

    def free(self, places: Iterable[int]) -> list[int]:
        return [place for place in places if place not in self and place not in self.withheld]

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
            (role, why), title = self._given[first], self.titles[first]
            name = "" if title == f"column {first + 1}" else title
            entries.append(ColumnSpec(at=at, role=role, name=name, why=why))
        return tuple(entries)


@dataclass(frozen=True)
class Precedent:
    """What a model's files, or earlier files of a folder, settle for a table with their names."""

    spec: TableSpec | None = None
    roles: dict[str, Role] = field(default_factory=dict)
    is_final: bool = False
    """Whether no further column may become a channel."""

    @classmethod
    def of(
        cls, specs: Iterable[TableSpec], grid: Grid, row: AxisRow | None, is_final: bool
    ) -> "Precedent":
        """The first of the specs whose main columns the table has."""
        header = set(grid.text[[*grid.headers, *([row.row] if row else [])]].ravel())
        for spec in specs:
            roles = {entry.name: entry.role for entry in spec.columns if entry.name}
            main = ("signal",) if spec.layout == "rows" else (*TIME_ROLES, "id", "channel")
            needed = {name for name, role in roles.items() if role in main}
            has_signal = spec.layout != "long" or any(roles.get(n) == "signal" for n in header)
            has_axis = spec.layout != "rows" or bool(spec.axis_row) == bool(row)
            if needed and needed <= header and has_signal and has_axis:
                return cls(spec, roles, is_final)
            last = int((spec.columns[-1].at.strip("-").rpartition("-"))[2])
            is_bare = not (roles or spec.axis_row or spec.id_row or grid.headers)
            # Among a few rows, a rising curve may look like a header.
            is_bare &= not row or len(grid.rows_from(0)) < 3
            if is_bare and is_final and last == grid.width:
                return cls(spec, roles, is_final)
        return cls()

    def give(self, roles: Roles, *wanted: str) -> None:
        """Give the columns that had one of these roles the same again."""
        if self.spec is None:
            return
        by_place = {} if self.roles else self.spec.roles(len(roles.titles))
        for place, title in enumerate(roles.titles):
            role = self.roles.get(title) or by_place.get(place)
            if role and role in wanted and (role == "id" or place not in roles.withheld):
                roles.give([place], role, AS_BEFORE)
