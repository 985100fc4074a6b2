"""Files in, curves out."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from pydantic import ValidationError

from fdacore.errors import InputError
from fdacore.reading.source import Source
from fdacore.settings.reading import Reading

__all__ = ["Source", "open_curves", "read"]


def open_curves(paths: Sequence[Path], reading: Reading) -> Source:
    """Open files and folders as one sample, to be read in chunks."""
    return Source([Path(path) for path in paths], reading)


def read(*paths: str | Path, **options: Any) -> xr.Dataset:
    """Read files and folders into one Dataset.

    `signal` has dims (curve, AXIS) or (curve, channel, AXIS), other columns are coordinates on
    `curve`, and `attrs["summary"]` says in JSON how the input was read. The options are the
    fields of `fdacore.settings.reading.Reading`.
    """
    source = open_curves([Path(path) for path in paths], _reading(options))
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
