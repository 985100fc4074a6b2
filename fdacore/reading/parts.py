"""What a reader returns: curves on one axis, in blocks."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fdacore.compute.arrays import Floats, Ints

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


@dataclass(frozen=True)
class Readings:
    """A long table in arrays."""

    series: Ints
    """For each reading, its series, numbered from 0 in order of appearance."""
    times: Ints
    """For each reading, its place in `axis`."""
    values: list[Floats]
    """For each channel, one value a reading."""
    axis: Axis
    ids: Array | None
    columns: dict[str, Array] = field(default_factory=dict)
    """One value for each series."""
    span: tuple[Any, Any] | None = None
    """The first and last moments, once the series are cut."""


@dataclass(frozen=True)
class Part:
    """The curves of one file that share an axis."""

    layout: str
    axis: Axis
    blocks: Iterable[Block]
    """May be a generator, so it is gone through once."""
    is_text: dict[str, bool] = field(default_factory=dict)
    """For each column of the blocks, whether it holds text."""
    channels: tuple[str, ...] = ("",)
    attrs: dict[str, str] = field(default_factory=dict)
    ragged: bool = False
    """Whether the axis is a union of times, and not an instrument's grid."""
    readings: Readings | None = None
    """What the blocks are gathered from, if they come from single readings."""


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


def as_text(values: Array) -> Array:
    """Values as text: whole numbers have no point, and a missing number is empty."""
    if values.dtype.kind != "f":
        return values.astype(str)
    return np.array(["" if np.isnan(value) else f"{value:.15g}" for value in values], dtype=str)
