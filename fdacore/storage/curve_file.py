"""NetCDF files with one row a curve, written and read a chunk at a time."""

from functools import cached_property
from pathlib import Path
from typing import Self

import netCDF4
import numpy as np
import xarray as xr

from fdacore.compute.arrays import Ints
from fdacore.storage.netcdf import LOCK, open_netcdf, writing

_GROWING = ("curve", "observation")
_BLOCK_VALUES = 2**17


class CurveFileWriter:
    """Variables along `curve` grow with each chunk; the others are taken from the first."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> Self:
        with writing(self._path):
            self._file = open_netcdf(self._path, "w")
        return self

    def __exit__(self, *_: object) -> None:
        with writing(self._path):
            self._file.close()

    def append(self, chunk: xr.Dataset) -> None:
        with writing(self._path):
            _append(self._file, chunk)

    def add_group(self, name: str, data: xr.Dataset) -> None:
        with writing(self._path):
            _append(self._file.createGroup(name), data)


def _append(file: netCDF4.Dataset, chunk: xr.Dataset) -> None:
    file.setncatts({str(key): value for key, value in chunk.attrs.items()})
    for dim, size in chunk.sizes.items():
        if dim not in file.dimensions:
            file.createDimension(str(dim), None if dim in _GROWING else size)
    ends = {dim: len(file.dimensions[dim]) for dim in _GROWING if dim in file.dimensions}
    for name, variable in chunk.variables.items():
        dims, values = tuple(map(str, variable.dims)), variable.to_numpy()
        grows, is_text = bool(dims) and dims[0] in ends, values.dtype.kind in "OUT"
        if name not in file.variables:
            rows = min(values.size, _BLOCK_VALUES) // max(values[:1].size, 1) if grows else 0
            blocks = (max(rows, 1), *values.shape[1:]) if grows else None
            kind = str if is_text else values.dtype
            created = file.createVariable(str(name), kind, dims, chunksizes=blocks)
            created.setncatts({str(key): value for key, value in variable.attrs.items()})
        elif not grows:
            continue
        place = slice(ends[dims[0]], ends[dims[0]] + len(values)) if grows else ...
        if values.size:
            file[str(name)][place] = values.astype(object) if is_text else values


class CurveFile:
    """Reads what `CurveFileWriter` wrote. It keeps no file open, so it can be sent to a worker."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with LOCK, open_netcdf(path) as file:
            self.n_curves = len(file.dimensions["curve"])
            self.groups = tuple(file.groups)
            self._ragged = "observation" in file.dimensions

    def read(self, span: slice, names: tuple[str, ...] | None = None) -> xr.Dataset:
        """These rows, of all variables or of those named."""
        places = {"curve": span}
        if self._ragged:
            places["observation"] = slice(self._starts[span.start], self._starts[span.stop])
        with LOCK, open_netcdf(self.path) as file:
            chunk = _read(file, places, names)
        return _unpacked(chunk) if self._ragged else chunk

    def group(self, name: str) -> xr.Dataset:
        with LOCK, open_netcdf(self.path) as file:
            return _read(file.groups[name], {}, None)

    @cached_property
    def _starts(self) -> Ints:
        with LOCK, open_netcdf(self.path) as file:
            return np.concatenate([[0], np.cumsum(file["n_observed"][:])])


def _read(
    file: netCDF4.Dataset, places: dict[str, slice], names: tuple[str, ...] | None
) -> xr.Dataset:
    file.set_auto_maskandscale(False)
    variables = {}
    for name in names or file.variables:
        stored = file[name]
        values = stored[tuple(places.get(dim, slice(None)) for dim in stored.dimensions)]
        variables[name] = (stored.dimensions, values, stored.__dict__)
    return xr.Dataset(variables, attrs=file.__dict__)


def packed(chunk: xr.Dataset) -> xr.Dataset:
    """The signal without its empty cells, as a CF contiguous ragged array."""
    cells = chunk["signal"].to_numpy().reshape(chunk.sizes["curve"], -1)
    seen = ~np.isnan(cells)
    place = {"compress": " ".join(map(str, chunk["signal"].dims[1:]))}
    return chunk.assign(
        signal=("observation", cells[seen], chunk["signal"].attrs),
        place=("observation", np.nonzero(seen)[1].astype(np.int32), place),
        n_observed=("curve", seen.sum(axis=1), {"sample_dimension": "observation"}),
    )


def _unpacked(chunk: xr.Dataset) -> xr.Dataset:
    dims = ("curve", *chunk["place"].attrs["compress"].split())
    values = np.full([chunk.sizes[dim] for dim in dims], np.nan)
    rows = np.repeat(np.arange(len(values)), chunk["n_observed"].to_numpy())
    values.reshape(len(values), -1)[rows, chunk["place"].to_numpy()] = chunk["signal"].to_numpy()
    signal = (dims, values, chunk["signal"].attrs)
    return chunk.drop_vars(["signal", "place", "n_observed"]).assign(signal=signal)
