"""Files in, curves out."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import ValidationError

from fdacore.errors import InputError
from fdacore.reading.combine.merging import InputAxis, SharedAxis
from fdacore.reading.combine.source import Source
from fdacore.reading.formats.opening import frame_as_file
from fdacore.reading.parts import Axis, Cluster
from fdacore.reading.summary import Log
from fdacore.settings.reading import Reading

__all__ = ["Axis", "Cluster", "InputAxis", "Log", "SharedAxis", "Source", "open_curves", "read"]

Given = str | Path | pd.DataFrame


def open_curves(
    paths: Sequence[Path],
    reading: Reading,
    join: Path | None = None,
    *,
    among_files: bool = False,
    cluster: Cluster | None = None,
) -> Source:
    """Open files and folders as one sample, to be read in chunks.

    With `among_files`, a single file is read as in a folder: its only curve takes its name.
    """
    return Source([Path(path) for path in paths], reading, join, among_files, cluster)


def read(*inputs: Given, join: Given | None = None, **options: Any) -> xr.Dataset:
    """Read files, folders and DataFrames into one Dataset.

    `signal` has dims (curve, AXIS) or (curve, channel, AXIS), other columns are coordinates on
    `curve`, and `attrs["summary"]` says in JSON how the input was read. `join` is a table of
    further columns, one row an id. The options are the fields of
    `fdacore.settings.reading.Reading`.
    """
    with TemporaryDirectory() as folder:
        paths = [_as_file(one, Path(folder, f"table{n}")) for n, one in enumerate(inputs, 1)]
        joined = None if join is None else _as_file(join, Path(folder, "join"))
        try:
            return _whole(open_curves(paths, _reading(options), joined))
        except InputError as error:
            # A DataFrame's file is gone by the time that anyone reads its name.
            error.args = (str(error).replace(f"{folder}{os.sep}", "DataFrame "),)
            raise


def _as_file(given: Given, path: Path) -> Path:
    return frame_as_file(given, path) if isinstance(given, pd.DataFrame) else Path(given)


def _whole(source: Source) -> xr.Dataset:
    chunks = list(source.chunks())
    curves = _stacked(chunks) if len(chunks) > 1 else chunks[0]
    return curves.assign_attrs(summary=source.summary().model_dump_json())


def _stacked(chunks: list[xr.Dataset]) -> xr.Dataset:
    """The chunks as one Dataset. Each is let go once copied, so the values are held only once."""
    curves = xr.concat([chunk.drop_vars("signal") for chunk in chunks], "curve", join="override")
    dims, shape, attrs = (lead := chunks[0]["signal"]).dims, lead.shape[1:], lead.attrs
    values = np.empty((end := curves.sizes["curve"], *shape))
    while chunks:
        last = chunks.pop()["signal"].to_numpy()
        values[end - len(last) : end] = last
        end -= len(last)
    return curves.assign(signal=(dims, values, attrs))


def _reading(options: dict[str, Any]) -> Reading:
    for name, field in Reading.model_fields.items():
        if field.default == () and isinstance(options.get(name), str):
            options[name] = (options[name],)
    try:
        return Reading(**options)
    except ValidationError as error:
        problems = "; ".join(f"{problem['loc'][0]}: {problem['msg']}" for problem in error.errors())
        raise InputError(
            f"{problems}. The options are {', '.join(Reading.model_fields)}."
        ) from None
