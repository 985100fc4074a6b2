"""Short cuts for a folder of files that look alike: each is read under the last one's spec."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.reading.cells import blank_marks
from fdacore.reading.formats.table import Table
from fdacore.reading.parts import Part, Readings
from fdacore.reading.summary import Log
from fdacore.settings.spec import FileSpec

_MAX_BYTES = 1 << 22


class Template:
    """A file of one plain table, with what the full reader made of it."""

    def __init__(self, path: Path, table: Table, spec: FileSpec, part: Part, log: Log) -> None:
        self.spec, self.log, self._part = spec, log, part
        (self._table,) = spec.tables
        self._look = self._look_of(table)
        self._roles = self._table.roles(table.width)
        self._frame = None
        # The shortest cut is only taken if it gives, for this file, what the full reader gave.
        if isinstance(part.curves, list) and (split := self._split(path)):
            is_same = np.array_equal(split[1], part.curves[0].values[:, 0])
            self._frame = split[0] if is_same else None

    def fits(self, table: Table) -> bool:
        return table.is_whole and self._look_of(table) == self._look

    def with_values_of(self, path: Path, missing: tuple[str, ...], log: Log) -> Part | None:
        """A file's curves, if it differs in nothing but its titles and its signal's numbers."""
        split = self._split(path) if self._frame else None
        if split is None or split[0] != self._frame:
            return None
        log.add(self.log)
        values = blank_marks(split[1], missing, log)[:, None]
        return replace(self._part, curves=[replace(b, values=values) for b in self._part.blocks])

    def _split(self, path: Path) -> tuple[object, Floats] | None:
        """The bytes around the signal that bear on its reading, and the signal."""
        spec, mark = self._table, self.spec.delimiter.strip(" ").encode() or None
        lines = (
            path.read_bytes().splitlines()
            if path.is_file() and path.stat().st_size < _MAX_BYTES
            else []
        )
        rows = lines[spec.first_row - 1 :][: len(self._part.axis.values)]
        headers = [lines[n - 1 : n] for n in spec.header_rows]
        with suppress(ValueError, IndexError):
            columns = list(zip(*(row.split(mark) for row in rows), strict=True))
            others = [own for p, own in enumerate(columns) if self._roles.get(p) != "signal"]
            text = b";".join(b";".join(columns[p]) for p, r in self._roles.items() if r == "signal")
            values = np.array(text.replace(b",", b".").split(b";"), dtype=float)
            frame = len(lines), headers, others, b"." in text, b"," in text
            return frame, values.reshape(-1, len(rows))
        return None

    def _look_of(self, table: Table) -> object:
        """What two tables must share for one spec to fit both, with no second look at them."""
        spec = self._table
        above, rows = table.head[: spec.first_row], table.head[spec.first_row - 1 :]
        digits = [[cell.strip()[-1:].isdigit() for cell in row] for row in above[-2:]]
        headers = [above[n - 1 : n] for n in (spec.names_row, spec.units_row) if n]
        text = "".join(map("".join, rows))
        # A column that was left out for its values must be judged anew.
        is_judged = any(e.role == "unused" for e in spec.columns)
        sizes = table.width, spec.last_row and len(rows)
        return sizes, table.delimiter, digits, headers, "." in text, "," in text, is_judged and text


def is_plain(parts: list[Part]) -> bool:
    """Whether a table is one run of rows, with no ids and no time twice."""
    (part, *others), curves = parts, parts[0].curves
    if others or not isinstance(curves, list | Readings):
        return False
    n_rows = len(curves.times) if isinstance(curves, Readings) else len(part.axis.values)
    has_ids = isinstance(curves, Readings) and curves.ids is not None
    return not has_ids and len(np.unique(part.axis.values)) == n_rows
