"""Known classes that steer a fit, and what follows from them. Rows are those of the input."""

from fdacore.settings.base import Section


class Guide(Section):
    """The classes that the user gave."""

    column: str | None
    rows: tuple[int, ...]
    classes: tuple[str, ...]


class Doubt(Section):
    """A guided curve that the other curves place in another class."""

    row: int
    given: str
    looks_like: str


class Guidance(Section):
    """The classes, spread to all the curves that the choice saw."""

    column: str | None
    names: tuple[str, ...]
    rows: tuple[int, ...]
    clusters: tuple[int, ...]
    """For each of the rows, a place in `names`."""
    n_guided: int
    """The first so many rows were given."""
    to_name: tuple[int, ...]
    doubtful: tuple[Doubt, ...]
