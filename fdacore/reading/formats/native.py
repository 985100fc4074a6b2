"""Thin adapters on the libraries that read binary files. They run in the worker."""

import importlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fdacore.errors import InputError


class Variable(NamedTuple):
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    kind: str
    """NumPy's letter for its type."""
    attrs: dict[str, Any]


class Spectrum(NamedTuple):
    x: NDArray[Any]
    y: NDArray[Any]
    """One row a spectrum."""
    x_units: str
    quantity: str


def netcdf_variables(path: Path) -> dict[str, Variable]:
    """Every variable, of the groups too, by its path."""
    from fdacore.storage.netcdf import open_netcdf

    with path.open("rb") as start:
        if start.read(3) == b"CDF":
            # The C library reads zeros past the end of a cut-off classic file; SciPy's refuses it.
            importlib.import_module("scipy.io").netcdf_file(path, mmap=True).close()
    found = {}
    with open_netcdf(path) as file:
        for name, variable in _walk(file):
            kind = variable.dtype.kind if isinstance(variable.datatype, np.dtype) else "O"
            n_dims = variable.ndim - (kind == "S" and variable.ndim > 0)  # The last holds letters.
            dims, shape = variable.dimensions[:n_dims], variable.shape[:n_dims]
            found[name] = Variable(dims, shape, kind, variable.__dict__)
    return found


def _walk(group: Any) -> Iterator[tuple[str, Any]]:
    for name, variable in group.variables.items():
        yield f"{group.path}/{name}".lstrip("/"), variable
    for inner in group.groups.values():
        yield from _walk(inner)


def netcdf_values(path: Path, wanted: dict[str, Any]) -> list[NDArray[Any]]:
    """A part of each variable, masked and unpacked by netCDF4, with NaN for masked numbers."""
    from fdacore.storage.netcdf import open_netcdf

    with open_netcdf(path) as file:
        return [_values(file[name], index) for name, index in wanted.items()]


def _values(variable: Any, index: Any) -> NDArray[Any]:
    variable.set_auto_chartostring(False)
    attrs, kind = variable.__dict__, np.dtype(variable.dtype).kind
    if kind not in "fiu":
        text = np.ma.getdata(variable[index])
        return (
            np.ascontiguousarray(text).view(f"S{text.shape[-1]}")[..., 0] if kind == "S" else text
        )
    limits = np.ravel(attrs.get("valid_range", [attrs.get("valid_min"), attrs.get("valid_max")]))
    if kind == "i" and "scale_factor" in attrs and limits.dtype.kind == "f":
        # Against CF, many files give the limits of packed integers in unpacked units.
        variable.set_auto_maskandscale(False)
        stored = variable[index]
        values = stored * attrs["scale_factor"] + attrs.get("add_offset", 0)
        is_fill = np.isin(
            stored, [attrs.get(key, np.nan) for key in ("_FillValue", "missing_value")]
        )
        return np.where(is_fill | (values < limits[0]) | (values > limits[-1]), np.nan, values)
    values = np.ma.asarray(variable[index])
    if np.ma.is_masked(values):
        return np.ma.filled(values.astype(np.result_type(values, np.float32)), np.nan)
    return np.asarray(values)


def _library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(
            "files of this kind need an optional extra: pip install 'fdacore[instruments]'."
        ) from None


def opus(path: Path) -> list[Spectrum]:
    file = _library("brukeropus").read_opus(path)
    # The finished spectrum, sooner than the single beams and interferograms that it came from.
    keys = sorted(
        file.all_data_keys,
        key=lambda key: (key[:2] in ("ig", "ph"), key in ("sm", "rf"), key == "rf"),
    )
    data = getattr(file, keys[0])
    units = {"WN": "cm-1", "MI": "µm"}.get(data.params.dxu, "")
    return [Spectrum(data.x, data.y, units, data.label)]


def spc(path: Path) -> list[Spectrum]:
    with path.open("rb") as stream:
        file = _library("spc_io").SPC.from_bytes_io(stream)
    x_units = {"XWAVEN": "cm-1", "XRAMANS": "cm-1", "XNMETR": "nm", "XUMETR": "µm"}
    quantities = {"YABSRB": "absorbance", "YTRANS": "transmittance", "YREFLEC": "reflectance"}
    about = x_units.get(file.xtype, ""), quantities.get(file.ytype, "")
    return [Spectrum(one.xarray, one.yarray, *about) for one in file]


def spa(path: Path) -> list[Spectrum]:
    file = _library("spectrochempy_omnic").OMNICReader(path.read_bytes(), suffix=".spa")
    return [Spectrum(file.x, file.data, file.x_units or "", file.title or "")]


def asd(path: Path) -> list[Spectrum]:
    file = _library("pyASDReader").ASDFile(str(path))
    if (ratio := file.reflectance) is None:
        return [Spectrum(file.wavelengths, file.digitalNumber, "nm", "counts")]
    ratio = np.where(np.asarray(file.referenceData.spectra) == 0, np.nan, ratio)
    return [Spectrum(file.wavelengths, ratio, "nm", "reflectance")]


def npy(path: Path) -> dict[str, Any]:
    return {"array": np.load(path, allow_pickle=False)}


def matlab(path: Path) -> dict[str, Any]:
    return dict(_leaves("", importlib.import_module("scipy.io").loadmat(path, simplify_cells=True)))


def r_data(path: Path) -> dict[str, Any]:
    rdata = _library("rdata")
    return dict(_leaves("", rdata.conversion.convert(rdata.parser.parse_file(path))))


def _leaves(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The arrays and data frames within structures and lists."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(f"{name}.{key}".lstrip("."), inner) if key[:2] != "__" else ()
    elif hasattr(value, "shape"):
        yield name or "array", value if hasattr(value, "columns") else np.asarray(value)
