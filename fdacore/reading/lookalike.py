"""A short cut for a folder of one-curve files: read each as the one before it was read."""

import io
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fdacore.arrays import Floats
from fdacore.reading.axes import is_monotone
from fdacore.reading.cells import blank_marks
from fdacore.reading.columns import LAYOUT
from fdacore.reading.context import Context
from fdacore.reading.parts import Block, Part

_MAX_BYTES = 1 << 22


@dataclass(frozen=True)
class Template:
    """A file of title lines and then two columns, with what the full reader made of it."""

    part: Part
    delimiter: str
    titles: list[bytes]
    record: Context

    @classmethod
    def of(cls, path: Path, part: Part, record: Context) -> "Template | None":
        """The file's template, if the short cut gives just what the full reader gave."""
        if part.layout != LAYOUT or part.axis.is_calendar:
            return None
        values = next(iter(part.blocks)).values
        lines = _lines(path) if values.shape[:2] == (1, 1) else []
        n_titles = len(lines) - values.shape[2]
        for delimiter in "\t;, " if n_titles >= 0 else "":
            pairs = _pairs(lines[n_titles:], delimiter)
            if pairs is not None and np.array_equal(pairs.T, [part.axis.values, values[0, 0]]):
                return cls(part, delimiter, lines[:n_titles], deepcopy(record))
        return None

    def read(self, path: Path, context: Context) -> Part | None:
        """The file's curve, if it has the same axis, or the same header over an ordered one."""
        lines, n_titles, axis = _lines(path), len(self.titles), self.part.axis
        pairs = _pairs(lines[n_titles:], self.delimiter)
        if pairs is None:
            return None
        if not np.array_equal(pairs[:, 0], axis.values):
            is_sound = np.isfinite(pairs[:, 0]).all() and is_monotone(pairs[:, 0])
            if not is_sound or lines[:n_titles][-1:] != self.titles[-1:]:
                return None
            axis = replace(axis, values=pairs[:, 0].copy())
        context.repeat(self.record)
        values = blank_marks(pairs[:, 1].copy(), context)
        return replace(self.part, axis=axis, blocks=[Block(values[None, None])])


def _lines(path: Path) -> list[bytes]:
    return path.read_bytes().rstrip().splitlines() if path.stat().st_size < _MAX_BYTES else []


def _pairs(lines: list[bytes], delimiter: str) -> Floats | None:
    text = b"\n".join(lines).decode("latin-1")
    text = text if delimiter == "," else text.replace(",", ".")
    if not text.strip():
        return None
    try:
        pairs = np.loadtxt(
            io.StringIO(text), delimiter=delimiter.strip() or None, comments=None, ndmin=2
        )
    except ValueError:
        return None
    return pairs if pairs.shape[1] == 2 else None
