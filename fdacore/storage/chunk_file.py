"""The NetCDF file of one chunk of a step, which is compact and loses nothing."""

from collections.abc import Container, Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.precision import MOST_DECIMALS
from fdacore.storage.curve_file import append_to, read_group
from fdacore.storage.netcdf import open_netcdf, writing

_JOINED = " bytes"


def save_chunk(chunk: xr.Dataset, path: Path) -> None:
    """Compactly, and with no loss."""
    chunk = _with_small_signal(chunk) if "signal" in chunk else chunk.copy()
    for name, column in list(chunk.variables.items()):
        if column.dims == ("curve",) and column.dtype.kind in "OUT":
            chunk[name] = (f"{name}{_JOINED}", _joined(column.to_numpy().tolist()), column.attrs)
        elif name != "signal" and column.ndim > 1 and column.dtype == float:
            chunk[name] = _narrowed(column, (np.float32,))
    with writing(path), open_netcdf(path, "w") as file:
        file.set_fill_off()
        append_to(file, chunk)


def load_chunk(path: Path, names: Container[str] | None = None) -> xr.Dataset:
    chunk = read_group(path, names=names)
    for name, column in list(chunk.variables.items()):
        if column.dims == (f"{name}{_JOINED}",):
            texts = column.to_numpy().tobytes().decode().split("\0")[:-1]
            # Off the fast path, xarray would send the texts through pandas and back.
            chunk[name] = xr.Variable("curve", np.array(texts, object), column.attrs, fastpath=True)
        elif "divisor" in column.attrs:
            chunk[name] = _widened(column)
    return _unpacked(chunk) if "place" in chunk else chunk


def _joined(texts: list[str]) -> Ints:
    """Each ended by a zero byte. The library takes ten times as long over separate texts."""
    if "\0" in "".join(texts):
        texts = [text.replace("\0", "") for text in texts]
    return np.frombuffer("\0".join([*texts, ""]).encode(), np.uint8)


def _with_small_signal(chunk: xr.Dataset) -> xr.Dataset:
    """In the narrowest type that holds it; if mostly empty, as a CF contiguous ragged array."""
    signal = chunk.variables["signal"]
    cells = signal.to_numpy().reshape(len(signal), -1)
    if np.isnan(cells[:: 1 + len(cells) // 100]).mean() <= 0.5:
        return chunk.assign(signal=_narrowed(signal))
    seen = ~np.isnan(cells)
    place = {"compress": " ".join(map(str, signal.dims[1:]))}
    return chunk.assign(
        signal=_narrowed(xr.Variable("observation", cells[seen], signal.attrs)),
        place=("observation", np.nonzero(seen)[1].astype(np.int32), place),
        n_observed=("curve", seen.sum(axis=1), {"sample_dimension": "observation"}),
    )


def _narrowed(
    variable: xr.Variable, kinds: tuple[type, ...] = (np.int16, np.float32, np.int32)
) -> xr.Variable:
    """Readings of a few decimals as integers, and those of single precision as such."""
    values = variable.to_numpy()
    probe = values.ravel()[:: 1 + values.size // 1000]
    with np.errstate(over="ignore", invalid="ignore"):
        for kind in kinds:
            for divisor in 10.0 ** np.arange(1 if kind is np.float32 else MOST_DECIMALS + 1):
                if _exactly(probe, kind, divisor) is None:
                    continue
                if (stored := _exactly(values, kind, divisor)) is not None:
                    return xr.Variable(variable.dims, stored, variable.attrs | {"divisor": divisor})
    return variable


def _exactly(values: Floats, kind: type, divisor: float) -> Floats | Ints | None:
    """The values times the divisor in this type, if they come back unchanged."""
    missing = np.isnan(values)
    if kind is np.float32:
        stored: Floats = values.astype(kind)
        return stored if ((stored == values) | missing).all() else None
    whole: Ints = np.rint(values * divisor).astype(kind)
    whole[missing] = np.iinfo(kind).min
    return whole if ((_restored(whole, divisor) == values) | missing).all() else None


def _restored(stored: Floats | Ints, divisor: float) -> Floats:
    if stored.dtype.kind == "f":
        return stored.astype(float)
    values: Floats = stored / divisor
    values[stored == np.iinfo(stored.dtype.name).min] = np.nan
    return values


def _widened(variable: xr.Variable) -> xr.Variable:
    attrs = dict(variable.attrs)
    return xr.Variable(variable.dims, _restored(variable.to_numpy(), attrs.pop("divisor")), attrs)


def as_characters(chunk: xr.Dataset, widths: Mapping[str, int]) -> xr.Dataset:
    """Some columns of text as CF character arrays, of so many bytes each."""
    arrays = {}
    for name, width in widths.items():
        column = chunk.variables[name]
        letters = np.array(
            _joined(column.to_numpy().tolist()).tobytes().split(b"\0")[:-1], f"S{width}"
        )
        dims, attrs = ("curve", f"{name}_length"), column.attrs | {"_Encoding": "utf-8"}
        arrays[name] = xr.Variable(dims, letters.view("S1").reshape(-1, width), attrs)
    return chunk.assign(arrays)


def text_widths(path: Path) -> dict[str, int]:
    """The bytes of the longest text in each of a chunk's columns of text."""
    return {
        str(name): int(np.diff(np.flatnonzero(column.to_numpy() == 0), prepend=-1).max()) - 1
        for name, column in read_group(path).variables.items()
        if column.dims == (f"{name}{_JOINED}",)
    }


def _unpacked(chunk: xr.Dataset) -> xr.Dataset:
    dims = ("curve", *chunk["place"].attrs["compress"].split())
    values = np.full([chunk.sizes[dim] for dim in dims], np.nan)
    rows = np.repeat(np.arange(len(values)), chunk["n_observed"].to_numpy())
    values.reshape(len(values), -1)[rows, chunk["place"].to_numpy()] = chunk["signal"].to_numpy()
    signal = (dims, values, chunk["signal"].attrs)
    return chunk.drop_vars(["signal", "place", "n_observed"]).assign(signal=signal)
