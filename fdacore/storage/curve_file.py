"""NetCDF files with one row a curve, which grow a chunk at a time."""

from collections.abc import Container
from pathlib import Path
from typing import Self

import netCDF4
import xarray as xr

from fdacore.storage.netcdf import LOCK, open_netcdf, writing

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
            append_to(self._file, chunk, growing="curve")

    def add_group(self, name: str, data: xr.Dataset) -> None:
        with writing(self._path):
            append_to(self._file.createGroup(name), data)


def append_to(file: netCDF4.Dataset, chunk: xr.Dataset, growing: str | None = None) -> None:
    file.setncatts({str(key): value for key, value in chunk.attrs.items()})
    for dim, size in chunk.sizes.items():
        if dim not in file.dimensions:
            file.createDimension(str(dim), None if dim == growing else size)
    end = len(file.dimensions[growing]) if growing in file.dimensions else 0
    written = {}
    for name, variable in chunk.variables.items():
        dims, values = tuple(map(str, variable.dims)), variable.to_numpy()
        grows, is_text = dims[:1] == (growing,), values.dtype.kind in "OUT"
        if name not in file.variables:
            rows = min(values.size, _BLOCK_VALUES) // max(values[:1].size, 1) if grows else 0
            blocks = (max(rows, 1), *values.shape[1:]) if grows else None
            kind = str if is_text else values.dtype
            created = file.createVariable(str(name), kind, dims, chunksizes=blocks)
            if grows:  # The default would hold tens of megabytes of each variable.
                created.set_var_chunk_cache(16 * _BLOCK_VALUES)
            created.set_auto_chartostring(False)
            created.setncatts({str(key): value for key, value in variable.attrs.items()})
        elif not grows:
            continue
        if values.size:
            place = slice(end, end + len(values)) if grows else ...
            written[str(name)] = place, values.astype(object) if is_text else values
    # The library flushes whenever it goes from defining variables to writing them.
    for name, (place, values) in written.items():
        file[name][place] = values


def read_group(path: Path, group: str = "", names: Container[str] | None = None) -> xr.Dataset:
    """The root or a group, whole and undecoded: all its variables, or those among `names`."""
    with LOCK, open_netcdf(path) as file:
        own = file.groups[group] if group else file
        own.set_auto_maskandscale(False)
        variables = {
            name: (stored.dimensions, stored[...], stored.__dict__)
            for name, stored in own.variables.items()
            if names is None or name in names
        }
        attrs = own.__dict__
    return xr.Dataset(variables, attrs=attrs)
