"""A short cut for a folder of one-curve files: read each as the one before it was read."""

from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.reading.axes import as_numbers, is_monotone
from fdacore.reading.cells import blank_marks
from fdacore.reading.columns import LAYOUT
from fdacore.reading.context import Context
from fdacore.reading.dates import moments
from fdacore.reading.parts import Axis, Block, Part

_MAX_BYTES = 1 << 22


@dataclass(frozen=True)
class Template:
    """A file of title lines and then two columns, with what the full reader made of it."""

    part: Part
    delimiter: str | None
    titles: list[str]
    places: list[str]
    """The cells of the axis column."""
    marks: set[str]
    """The points or commas in its rows. Any other might be a thousands mark."""
    record: Context

    @classmethod
    def of(cls, path: Path, part: Part, record: Context) -> "Template | None":
        """The file's template, if the short cut gives just what the full reader gave."""
        if part.layout != LAYOUT:
            return None
        values = next(iter(part.blocks)).values
        lines = _lines(path) if values.shape[:2] == (1, 1) else []
        n_titles = len(lines) - values.shape[2]
        for delimiter in ("\t", ";", ",", None) if n_titles >= 0 else ():
            pairs = _pairs(lines[n_titles:], delimiter)
            if pairs is not None and np.array_equal(pairs[1], values[0, 0], equal_nan=True):
                marks = _marks(lines[n_titles:])
                return cls(part, delimiter, lines[:n_titles], pairs[0], marks, deepcopy(record))
        return None

    def read(self, path: Path, context: Context) -> Part | None:
        """The file's curve, if it has the same axis, or the same header over an ordered one."""
        lines, n_titles = _lines(path), len(self.titles)
        pairs = _pairs(lines[n_titles:], self.delimiter)
        if pairs is None or _marks(lines[n_titles:]) - self.marks:
            return None
        places, values = pairs
        axis: Axis | None = self.part.axis
        if places != self.places:
            has_same_header = lines[:n_titles][-1:] == self.titles[-1:]
            axis = self._axis_of(places, context) if has_same_header else None
        if axis is None:
            return None
        context.repeat(self.record)
        return replace(
            self.part, axis=axis, blocks=[Block(blank_marks(values, context)[None, None])]
        )

    def _axis_of(self, places: list[str], context: Context) -> Axis | None:
        """Other places of the template's kind, if they are in order."""
        known = self.part.axis
        if (numbers := _numbers(places)) is not None:
            own = _numbers(self.places)
            is_plain = own is not None and not known.is_calendar and (own == known.values).all()
            axis = replace(known, values=numbers) if is_plain else None
        else:
            axis = moments(np.array(places, dtype=object), context)
        if axis is None or (axis.is_calendar, axis.units) != (known.is_calendar, known.units):
            return None
        points = as_numbers(axis.values)
        return axis if np.isfinite(points).all() and is_monotone(points) else None


def _lines(path: Path) -> list[str]:
    data = path.read_bytes() if path.stat().st_size < _MAX_BYTES else b""
    return data.decode("latin-1").rstrip().splitlines()


def _marks(lines: list[str]) -> set[str]:
    text = "".join(lines)
    return {mark for mark in ".," if mark in text}


def _pairs(lines: list[str], delimiter: str | None) -> tuple[list[str], Floats] | None:
    """The first cell of each line, and the number in its second, if each has just two."""
    rows = [line.split(delimiter) for line in lines]
    if set(map(len, rows)) != {2}:
        return None
    values = _numbers([row[1] or "nan" for row in rows])
    return None if values is None else ([row[0] for row in rows], values)


def _numbers(cells: list[str]) -> Floats | None:
    try:
        return np.array("\n".join(cells).replace(",", ".").split("\n"), dtype=float)
    except ValueError:
        return None
