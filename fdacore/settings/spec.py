"""How a file's tables are read, in full, as a value that users can save, edit and give back."""

import re
import tomllib
from typing import Literal, Self

import tomli_w
from pydantic import Field, PositiveInt, ValidationError

from fdacore.errors import InputError
from fdacore.settings.base import Section

Layout = Literal["rows", "columns", "long"]
TimeRole = Literal[
    "axis", "date", "year", "month", "day", "day-of-year",
    "clock", "hhmm", "half-hour", "quarter-hour", "minute", "second",
]  # fmt: skip
Role = Literal[TimeRole, "signal", "id", "channel", "unit", "number", "text", "unused"]

_PREFACE = """\
# How fdacore reads this file. Edit it, and give it back with --spec.
# Rows and columns count from 1. `at` is a column, a range "2-9", or "2-" for all that follow.
# layout: rows (one curve a row), columns (one curve a column) or long (one reading a row).
# role: signal, id, channel, unit, number or text (kept beside the curves), unused; axis or date;
#   year, month, day, day-of-year, clock, hhmm, half-hour, quarter-hour, minute or second.
"""


class ColumnSpec(Section):
    at: str = Field(pattern=r"^[1-9]\d{0,8}(-([1-9]\d{0,8})?)?$", coerce_numbers_to_str=True)
    role: Role
    name: str = ""
    """If given, what the header must say over the first of these columns."""
    why: str = ""

    def places(self, width: int) -> range:
        first, dash, last = self.at.partition("-")
        return range(int(first) - 1, min(width, int(last or (width if dash else first))))


class TableSpec(Section):
    """One table: a whole file, a sheet, or a block of either."""

    sheet: str = ""
    title: str = ""
    """What the table's channel is called, if the file has several."""
    layout: Layout
    why: str = ""
    names_row: PositiveInt | None = None
    units_row: PositiveInt | None = None
    axis_row: PositiveInt | None = None
    """With one curve a row, the header that spells the axis. With none, points are numbered."""
    channel_row: PositiveInt | None = None
    """A header above that one, which names the channels if the axis repeats."""
    id_row: PositiveInt | None = None
    fact_rows: tuple[PositiveInt, ...] = ()
    """With one curve a column, the header that names the curves, and those that describe them."""
    first_row: PositiveInt
    last_row: PositiveInt | None = None
    decimal: Literal["point", "comma", "either"] = "point"
    """What 1,234 means. With `either`, it goes by the numbers around it."""
    dates: Literal["day-first", "month-first"] | None = None
    stamps: Literal["start", "end"] | None = None
    axis: str = ""
    """The axis's name and units, as a caption: `wavelength (nm)`."""
    quantity: str = ""
    """The signal's name and units, if its columns do not give them."""
    channels: tuple[str, ...] = ()
    """The values of the `channel` column to read. By default, all."""
    columns: tuple[ColumnSpec, ...]

    @property
    def header_rows(self) -> list[int]:
        single = self.names_row, self.units_row, self.axis_row, self.channel_row, self.id_row
        return sorted({*filter(None, single), *self.fact_rows})

    def roles(self, width: int) -> dict[int, Role]:
        """Each listed column's role, by its place from 0. A later entry overrides an earlier."""
        roles = {place: entry.role for entry in self.columns for place in entry.places(width)}
        return dict(sorted(roles.items()))


class FileSpec(Section):
    strict: bool = True
    """If false, as in a model, it only guides the reading of files with the same column names."""
    encoding: str = ""
    delimiter: str = Field("", max_length=1)
    tables: tuple[TableSpec, ...] = Field(min_length=1)

    @classmethod
    def from_toml(cls, text: str) -> Self:
        try:
            return cls.model_validate(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"it is not TOML: {error}") from None
        except ValidationError as error:
            fault = error.errors()[0]
            place = " ".join(str(p + 1) if isinstance(p, int) else p for p in fault["loc"])
            raise InputError(f"{place}: {fault['msg']}") from None

    def to_toml(self) -> str:
        return _PREFACE + tomli_w.dumps(self.model_dump(exclude_defaults=True)).strip()

    def lines(self) -> list[str]:
        """Each decision with its reason, for the terminal."""
        lines, given = [], "the spec says"
        for table in self.tables:
            place = ", ".join(filter(None, (table.sheet, table.title))) or "The table"
            rows = f"rows {table.first_row} to {table.last_row or 'the end'}"
            lines.append(f"{place}: {rows}, layout {table.layout}, as {table.why or given}.")
            for entry in table.columns:
                name = re.sub(r"\s+", " ", f" ({entry.name[:40]})") if entry.name else ""
                lines.append(f"  Column {entry.at}{name}: {entry.role}, as {entry.why or given}.")
        return lines
