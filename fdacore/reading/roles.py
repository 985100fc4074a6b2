"""The columns that the options name."""

from collections.abc import Sequence
from dataclasses import dataclass

from fdacore.reading import names
from fdacore.reading.context import Context


@dataclass(frozen=True)
class Roles:
    """Places of the columns that are not signal because an option says so."""

    id: int | None
    scored: dict[int, list[str]]
    """Label and target columns, with the names that the options call them by."""
    aside: set[int]

    @property
    def taken(self) -> set[int | None]:
        return {self.id, *self.scored, *self.aside}

    def kept(self, titles: Sequence[str], places: Sequence[int]) -> list[tuple[int, str]]:
        """These columns and the scored ones, each with the name of its coordinate."""
        unique = names.distinct(titles)
        return [
            (place, name)
            for place in sorted({*places, *self.scored})
            for name in self.scored.get(place, [unique[place]])
        ]


def given_roles(titles: Sequence[str], context: Context) -> Roles:
    """Find the named columns. A label may yet come from a folder, so it can be absent here."""
    reading = context.reading
    scored: dict[int, list[str]] = {}
    for name in filter(None, (reading.label, *reading.target)):
        if (place := names.find(name, titles)) is not None:
            scored.setdefault(place, []).append(name)
    # A model sets its label aside in new files, which need not have one.
    aside = {names.find(name, titles) for name in reading.aside}
    id_place = (
        None if reading.id in (None, "none") else names.require("id", reading.id or "", titles)
    )
    return Roles(id_place, scored, {place for place in aside if place is not None})
