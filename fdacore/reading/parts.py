"""What a reader returns: curves on one axis, in blocks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fdacore.compute.arrays import Floats, Ints
from fdacore.reading.summary import Log

Array = NDArray[Any]


@dataclass(frozen=True)
class Axis:
    """Places along a curve, in the file's order: numbers, datetime64 in UTC, or cftime dates."""

    values: Array
    name: str = "x"
    units: str = ""
    long_name: str = ""
    local: Array | None = None
    """The same moments on the clock they were written in, which decides where a day starts."""
    stamps: str | None = None
    """Whether the file says that its times mark the `start` or the `end` of intervals."""

    @classmethod
    def counting(cls, n_points: int) -> "Axis":
        return cls(np.arange(1.0, n_points + 1))

    def take(self, points: Array) -> "Axis":
        local = None if self.local is None else self.local[points]
        return replace(self, values=self.values[points], local=local)

    @property
    def is_calendar(self) -> bool:
        return self.values.dtype.kind in "MO"


@dataclass(frozen=True)
class Block:
    """Consecutive curves."""

    values: Floats
    """Shaped (curve, channel, point)."""
    ids: Array | None = None
    columns: dict[str, Array] = field(default_factory=dict)
    """One float or one text for each curve."""

    def take(self, curves: slice | Array) -> "Block":
        ids = None if self.ids is None else self.ids[curves]
        return Block(self.values[curves], ids, {k: v[curves] for k, v in self.columns.items()})


class Partition(NamedTuple):
    """Some of a file's curves, which any machine that sees the file can read."""

    read: Callable[[Log], Iterable[Block]]
    n_before: int = 0
    """How many curves come before them, unless rows are left out."""


@dataclass(frozen=True)
class Partitioned:
    """Blocks that can be read here, in order, or a partition at a time on a cluster."""

    read: Callable[[], Iterable[Block]]
    partitions: Sequence[Partition]

    def __iter__(self) -> Iterator[Block]:
        return iter(self.read())


class Cluster(NamedTuple):
    """Other machines that help to read."""

    spread: Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]
    """Like `map`."""
    folder: Path
    """For temporary files that all of them see."""


@dataclass(frozen=True)
class Column:
    """Numbers, or text held as a code for each row into the column's distinct texts."""

    name: str
    data: Array
    texts: Array | None = None

    def take(self, rows: Array) -> "Column":
        return Column(self.name, self.data[rows], self.texts)

    @cached_property
    def coded(self) -> tuple[Ints, Array]:
        """A code for each row, and the text or number that each code stands for."""
        if self.texts is not None:
            return self.data, self.texts
        codes, numbers = pd.factorize(self.data, use_na_sentinel=False)
        return codes.astype(np.int32), numbers

    @cached_property
    def levels(self) -> list[str]:
        """The values that its rows have, as text."""
        codes, distinct = self.coded
        return sorted(as_written(distinct[pd.unique(codes)]).tolist())

    @cached_property
    def n_distinct(self) -> int:
        return int(np.count_nonzero(np.bincount(self.coded[0])))

    @cached_property
    def n_runs(self) -> int:
        """How many stretches of equal values it has."""
        return 1 + int(np.count_nonzero(self.data[1:] != self.data[:-1]))

    @property
    def is_whole(self) -> bool:
        """Whether it holds whole numbers, as far as its first rows show."""
        return self.texts is None and not (self.data[:100_000] % 1 > 0).any()

    def at(self, rows: Array | int) -> Array:
        return self.data[rows] if self.texts is None else self.texts[self.data[rows]]

    def known(self) -> Array:
        return ~np.isnan(self.data) if self.texts is None else (self.texts != "")[self.data]

    def per_series(self, series: Ints) -> Array | None:
        """The column's one value for each series, or None if it changes within any."""
        known, first = self.known(), np.zeros(int(series.max()) + 1, dtype=np.int64)
        first[series] = np.arange(len(series))
        first[series[known]] = np.flatnonzero(known)
        return None if (known & (self.data != self.data[first][series])).any() else self.at(first)


@dataclass(frozen=True)
class Readings:
    """A long table in arrays."""

    series: Ints
    """For each reading, its series, numbered from 0."""
    times: Ints
    """For each reading, its place in the part's axis."""
    values: list[Floats]
    """For each channel, one value a reading."""
    ids: Array | None
    columns: dict[str, Array] = field(default_factory=dict)
    """One value for each series."""
    beside: tuple[Column, ...] = ()
    """One value for each reading. Those that stay the same within a curve join `columns`."""

    @cached_property
    def n_series(self) -> int:
        return int(self.series.max()) + 1 if self.ids is None else len(self.ids)

    def take(self, rows: Array) -> "Readings":
        values, beside = [v[rows] for v in self.values], tuple(c.take(rows) for c in self.beside)
        return Readings(self.series[rows], self.times[rows], values, self.ids, self.columns, beside)


@dataclass(frozen=True)
class Channel:
    name: str = ""
    units: str = ""
    long_name: str = ""


@dataclass(frozen=True)
class Part:
    """The curves of one file that share an axis."""

    layout: str
    axis: Axis
    curves: Iterable[Block] | Readings
    """Blocks may come from a generator, so they are gone through once."""
    channels: tuple[Channel, ...] = (Channel(),)
    streamed: dict[str, bool] = field(default_factory=dict)
    """For each column of the blocks that a generator will give, whether it holds text."""
    span: tuple[Any, Any] | None = None
    """The first and last moments, once the series are cut."""

    @property
    def blocks(self) -> Iterable[Block]:
        assert not isinstance(self.curves, Readings)
        return self.curves

    @property
    def is_text(self) -> dict[str, bool]:
        """For each column, whether it holds text."""
        held = self.curves[0] if isinstance(self.curves, list) and self.curves else self.curves
        return text_flags(held.columns) if isinstance(held, Block | Readings) else self.streamed


@dataclass(frozen=True)
class Input:
    """A file's curves, and where the file lies."""

    path: Path
    name: str
    """Its path from the folder that was given."""
    subfolder: str
    part: Part


def text_flags(columns: dict[str, Array]) -> dict[str, bool]:
    return {name: values.dtype.kind != "f" for name, values in columns.items()}


def join_blocks(blocks: list[Block]) -> Block:
    """One block from several that have the same columns."""
    first = blocks[0]
    if len(blocks) == 1:
        return first
    ids = [block.ids for block in blocks if block.ids is not None]
    return Block(
        np.concatenate([block.values for block in blocks]),
        np.concatenate(ids) if ids else None,
        {name: np.concatenate([block.columns[name] for block in blocks]) for name in first.columns},
    )


def as_written(values: Array) -> Array:
    """Values as text: whole numbers have no point, and a missing number is empty."""
    if values.dtype.kind != "f":
        return values.astype(str)
    codes, distinct = pd.factorize(values)  # A missing one has the code -1.
    return np.array([*(f"{value:.15g}" for value in distinct.tolist()), ""], dtype=str)[codes]
