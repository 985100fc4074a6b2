"""A short cut for a folder of one-curve files: read each as the one before it was read."""

import io
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fdacore.arrays import Floats
from fdacore.reading.cells import blank_marks
from fdacore.reading.context import Context
from fdacore.reading.parts import Block, Part

_MAX_BYTES = 1 << 22


@dataclass(frozen=True)
class Template:
    """A file of title lines and then two columns, with what the full reader made of it."""

    part: Part
    delimiter: str
    n_titles: int
    record: Context

    @classmethod
    def of(cls, path: Path, part: Part, record: Context) -> "Template | None":
        """The file's template, if the short cut gives just what the full reader gave."""
        if not isinstance(part.blocks, list) or part.axis.is_calendar:
            return None
        values = part.blocks[0].values
        lines = _lines(path) if values.shape[:2] == (1, 1) else []
        n_titles = len(lines) - values.shape[2]
        for delimiter in "\t;, " if n_titles >= 0 else "":
            pairs = _pairs(lines[n_titles:], delimiter)
            if pairs is not None and np.array_equal(pairs.T, [part.axis.values, values[0, 0]]):
                return cls(part, delimiter, n_titles, deepcopy(record))
        return None

    def read(self, path: Path, context: Context) -> Part | None:
        """The file's curve, if it has as many title lines and exactly the same axis."""
        pairs = _pairs(_lines(path)[self.n_titles :], self.delimiter)
        if pairs is None or not np.array_equal(pairs[:, 0], self.part.axis.values):
            return None
        context.repeat(self.record)
        values = blank_marks(pairs[:, 1].copy(), context)
        return replace(self.part, blocks=[Block(values[None, None])])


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
