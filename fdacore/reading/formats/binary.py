"""Instruments' own files, and the arrays of NumPy, MATLAB and R."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fdacore.errors import InputError, listed
from fdacore.reading import names
from fdacore.reading.cells import blank_marks
from fdacore.reading.curves import channels_first
from fdacore.reading.formats.worker import isolated
from fdacore.reading.labels import EITHER_WAY, captioned, is_monotone, smooth_ways
from fdacore.reading.parts import Axis, Block, Channel, Part, as_written
from fdacore.reading.summary import Log
from fdacore.settings.reading import Reading


def read_spectra(adapter: str, kind: str, path: Path) -> list[Part]:
    return [
        Part(
            kind,
            Axis(np.asarray(x, dtype=float), *names.axis_meaning(units)),
            [Block(np.asarray(y, dtype=float).reshape(-1, 1, len(x)))],
            (Channel(long_name=quantity.lower()),),
        )
        for x, y, units, quantity in isolated(adapter, kind, path)
    ]


def read_arrays(adapter: str, kind: str, path: Path, reading: Reading, log: Log) -> Any:
    """The file's main matrix as a Part, with the vectors that fit it; or its main data frame."""
    found: dict[str, Any] = isolated(adapter, kind, path)
    sizes = {
        name: value.size
        for name, value in found.items()
        if isinstance(value, pd.DataFrame) or (value.dtype.kind in "fiu" and 0 < value.ndim < 4)
    }
    if not any(sizes.values()):
        raise InputError("it holds no matrix of numbers.")
    chosen = [
        list(sizes)[names.require("channel", name, list(sizes))]
        for name in reading.channel[:1]
        if len(sizes) > 1
    ]
    chosen = chosen or [name for name in sizes if 2 * sizes[name] > max(sizes.values())]
    if len(chosen) > 1:
        raise InputError(f"it holds the matrices {listed(chosen)}. Pick one with --channel NAME.")
    if isinstance(main := found.pop(chosen[0]), pd.DataFrame):
        return main
    values = channels_first(main) if main.ndim == 3 else np.atleast_2d(main)[:, None]
    vectors = {name: np.ravel(v) for name, v in found.items() if v.size == max(v.shape, default=0)}
    axes = {n: v for n, v in vectors.items() if v.dtype.kind in "fiu" and is_monotone(v * 1.0)}
    if main.ndim == 2 and _runs_down(main, {len(v) for v in axes.values()}, reading.layout):
        values = values.T
    fitting = [name for name in axes if len(axes[name]) == values.shape[2]]
    axis = Axis.counting(values.shape[2])
    if name := max(fitting, key=names.axis_rank, default=None):
        axis = captioned(Axis(vectors.pop(name).astype(float)), name)
    columns = {
        name: v.astype(float)
        if v.dtype.kind in "fiu" and name not in reading.classes
        else as_written(v)
        for name, v in vectors.items()
        if len(v) == len(values)
    }
    for name in sorted(found.keys() - columns.keys() - set(fitting)):
        log.leave_unused(name)
    block = Block(blank_marks(values.astype(float), reading.missing, log), None, columns)
    return Part(kind, axis, [block], tuple(Channel(str(n + 1)) for n in range(values.shape[1])))


def _runs_down(matrix: Any, axis_lengths: set[int], layout: str) -> bool:
    """Whether each column is a curve: by the option, by the smooth way, or by a vector's length."""
    if layout != "auto":
        return layout != "rows"
    across, down = smooth_ways(matrix[:2000, :2000].astype(float))
    if across == down:
        down, across = (length in axis_lengths for length in matrix.shape)
    if across == down:
        raise InputError(EITHER_WAY)
    return down
