"""NetCDF files: any variable along a time or spectral dimension, and CF station series."""

import contextlib
import math
import warnings
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from fdacore.errors import InputError, listed
from fdacore.reading import names
from fdacore.reading.cells import blank_marks
from fdacore.reading.context import Context
from fdacore.reading.limits import MAX_CURVES, MAX_POINTS, curves_per_chunk
from fdacore.reading.parts import Array, Axis, Block, Part, Readings, as_text, text_flags
from fdacore.reading.readings import cut_readings, gather
from fdacore.storage.netcdf import LOCK


@contextlib.contextmanager
def _opened(path: Path, without: list[str]) -> Iterator[xr.Dataset]:
    with path.open("rb") as file:
        kind = file.read(4)
    # Given a damaged classic header, the C library crashes or takes all the machine's memory.
    if kind == b"CDF\x05":
        raise InputError("NetCDF's CDF-5 variant is not read. Convert it with `nccopy -k nc4`.")
    engine = "scipy" if kind.startswith(b"CDF") else "netcdf4"
    try:
        with (
            LOCK,
            xr.open_dataset(
                path,
                engine=engine,
                decode_times=False,
                decode_timedelta=False,
                drop_variables=without,
                create_default_indexes=False,
            ) as data,
        ):
            yield data
    except InputError:
        raise
    except (ValueError, RuntimeError, TypeError, AttributeError, LookupError, MemoryError) as error:
        raise InputError(f"it cannot be read as NetCDF; is it cut off? ({error}).") from None


def read_netcdf(path: Path, context: Context) -> Part:
    """The curves of a NetCDF file. Each variable of the largest shape is a channel."""
    with _opened(path, []) as data:
        variables = _signal_variables(data, context)
        signal = data[variables[0]]
        attrs = {key: str(signal.attrs.get(key, "")) for key in ("long_name", "units")}
        attrs = attrs if len(variables) == 1 else {}
        if (ragged := _read_ragged(data, variables, context)) is not None:
            return replace(ragged, attrs=attrs, ragged=True)
        along = _axis_dimension(data, signal, context)
        axis = _axis_along(data, along)
        across = [str(dim) for dim in signal.dims if dim not in (along, "channel")]
        shape = [data.sizes[dim] for dim in across]
        if math.prod(shape) > MAX_CURVES:
            raise InputError(f"it holds more than {MAX_CURVES:,} curves. Pick a part of it.")
        ids, columns = _describe(data, across, variables, context)
        channels, picked = _channels(data, variables, context)
        without = [str(name) for name in data.variables if name not in variables]
    if not math.prod(shape) or not len(axis.values):
        raise InputError(f"variable {variables[0]!r} is empty.")

    def blocks() -> Iterator[Block]:
        inner = math.prod(shape[1:])
        step = curves_per_chunk(inner * len(channels) * len(axis.values))
        for first in range(0, shape[0] if shape else 1, step):
            with _opened(path, without) as data:
                chunk = data.isel(dict.fromkeys(across[:1], slice(first, first + step)) | picked)
                arrays = [_valid(chunk[name]).transpose(*across, ..., along) for name in variables]
            per_curve = len(channels) // len(variables), len(axis.values)
            values = np.concatenate(
                [a.values.reshape(-1, *per_curve) for a in arrays], 1, dtype=float
            )
            rows = slice(first * inner, (first + step) * inner)
            facts = {name: column[rows] for name, column in columns.items()}
            yield Block(blank_marks(values, context), None if ids is None else ids[rows], facts)

    return Part("NetCDF", axis, blocks(), text_flags(columns), channels, attrs)


def _valid(variable: xr.DataArray) -> xr.DataArray:
    """The values, with NaN outside CF's valid range: xarray applies only the fill values."""
    attrs, packing = variable.attrs, variable.encoding
    limits = attrs.get("valid_range", [attrs.get("valid_min"), attrs.get("valid_max")])
    low, high = np.array(limits, float)
    variable = variable.load()
    stored, kind = variable, np.dtype(packing["dtype"])
    is_whole = kind.kind in "iu"
    if np.isnan([low, high]).all():
        if kind.kind != "i" or kind.itemsize == 1 or {"_FillValue", "_Unsigned"} & packing.keys():
            return variable
        # Cells that were never written hold the library's own fill, the lowest integer but one.
        low = np.iinfo(kind).min + 2
    # The limits apply before unpacking, but many files give those of packed integers as decimals.
    if not (is_whole and any(isinstance(limit, float | np.floating) for limit in limits)):
        stored = (variable - packing.get("add_offset", 0)) / packing.get("scale_factor", 1)
        stored = stored.round() if is_whole else stored
    if packing.get("_Unsigned") == "true":
        low, high = np.array([low, high]) % 256 ** np.dtype(packing["dtype"]).itemsize
    return variable.where(~((stored < low) | (stored > high)))


def _signal_variables(data: xr.Dataset, context: Context) -> list[str]:
    reading = context.reading
    helpers = {reading.label, reading.id, reading.time, *reading.target, *reading.aside}
    for variable in data.variables.values():
        for key in ("bounds", "climatology", "ancillary_variables"):
            helpers |= set(str(variable.attrs.get(key, "")).split())
    usable = {
        str(name): variable
        for name, variable in data.data_vars.items()
        if variable.ndim and variable.dtype.kind in "fiu" and name not in helpers
        if not {"instance_dimension", "sample_dimension", "flag_values"} & variable.attrs.keys()
        if " since " not in str(variable.attrs.get("units")) and names.axis_rank(str(name)) < 2
    }
    if not usable:
        raise InputError("it has no variable of numbers along a dimension, outside any groups.")
    if "signal" in usable and (not reading.channel or "channel" in usable["signal"].dims):
        return ["signal"]
    if reading.channel:
        chosen = [list(usable)[names.require("channel", n, list(usable))] for n in reading.channel]
    else:
        largest = max(usable.values(), key=lambda variable: (variable.ndim, variable.size))
        chosen = [
            name
            for name, v in usable.items()
            if v.ndim == largest.ndim > 1 or v.dims == largest.dims
        ]
    if len({frozenset(usable[name].dims) for name in chosen}) > 1:
        raise InputError(
            f"the variables {listed(chosen)} differ in shape. Pick those of one with --channel."
        )
    return list(dict.fromkeys(chosen))


def _channels(
    data: xr.Dataset, variables: list[str], context: Context
) -> tuple[tuple[str, ...], dict[str, list[int]]]:
    """The channels' names, and which places of a `channel` dimension to read."""
    if "channel" not in data[variables[0]].dims:
        return tuple(variables), {}
    found = list(_text(data["channel"].values))
    wanted = context.reading.channel if variables == ["signal"] else ()
    places = [names.require("channel", name, found) for name in wanted] or list(range(len(found)))
    prefixes = [f"{name} " for name in variables] if len(variables) > 1 else [""]
    return tuple(prefix + found[p] for prefix in prefixes for p in places), {"channel": places}


def _axis_dimension(data: xr.Dataset, signal: xr.DataArray, context: Context) -> str:
    dims = [str(dim) for dim in signal.dims]
    if context.reading.time not in (None, "none"):
        return dims[names.require("time", context.reading.time or "", dims)]

    def rank(dim: str) -> tuple[bool, int]:
        is_dated = " since " in str(data[dim].attrs.get("units"))
        return data.sizes[dim] > 1, max(names.axis_rank(dim), 2 * is_dated)

    return max(reversed([dim for dim in dims if dim != "channel"] or dims), key=rank)


def _axis_along(data: xr.Dataset, dim: str) -> Axis:
    """A dimension's coordinate, else a variable along it that is named as an axis."""
    if data.sizes[dim] > MAX_POINTS:
        raise InputError(f"dimension {dim!r} has more than {MAX_POINTS:,} points.")
    along = [name for name, variable in data.variables.items() if variable.dims == (dim,)]
    named = [dim] if dim in along else [name for name in along if names.axis_rank(str(name)) > 1]
    return _axis(data[named[0]]) if named else Axis.counting(data.sizes[dim])


def _axis(variable: xr.DataArray) -> Axis:
    values = _decoded(variable).ravel()
    if values.dtype.kind == "M" or (len(values) and hasattr(values[0], "calendar")):
        return Axis(values.astype("datetime64[us]") if values.dtype.kind == "M" else values, "time")
    if values.dtype.kind not in "fiu":
        raise InputError(f"{variable.name!r} holds no numbers. Name the axis with --time.")
    units, title = (str(variable.attrs.get(key, "")) for key in ("units", "long_name"))
    meanings = [names.axis_meaning(text)[0] for text in (str(variable.name), units, title)]
    return Axis(values.astype(float), next((m for m in meanings if m != "x"), "x"), units, title)


def _decoded(variable: xr.DataArray) -> Array:
    """A variable's values, as dates if its units allow: `months since` does not."""
    with contextlib.suppress(ValueError, OverflowError), warnings.catch_warnings():
        warnings.simplefilter("ignore", xr.SerializationWarning)
        return xr.coders.CFDatetimeCoder(time_unit="us").decode(variable.variable).values
    return variable.values


def _text(values: Array) -> Array:
    if values.dtype.kind in "SO":
        values = np.array(
            [v.decode(errors="replace") if isinstance(v, bytes) else v for v in values]
        )
    if values.dtype.kind == "M":
        values = np.datetime_as_string(values, "auto")
    return np.strings.strip(as_text(values))


def _describe(
    data: xr.Dataset, across: list[str], variables: list[str], context: Context
) -> tuple[Array | None, dict[str, Array]]:
    """The curves' ids, and each variable that has one value a curve."""
    sizes = {dim: data.sizes[dim] for dim in across}
    columns = {}
    for name, variable in data.variables.items():
        if name in variables or (name in data.dims and name not in across):
            continue
        if not variable.ndim or not set(variable.dims) <= set(across):
            if name in data.data_vars and variable.ndim:
                context.leave_unused(str(name))
        elif "sample_dimension" not in variable.attrs:
            shape = [size if dim in variable.dims else 1 for dim, size in sizes.items()]
            values = _decoded(data[name].transpose(*across, missing_dims="ignore")).reshape(shape)
            values = np.broadcast_to(values, list(sizes.values())).ravel()
            is_number = values.dtype.kind in "fiu" and name != context.reading.label
            columns[str(name)] = values.astype(float) if is_number else _text(values)
    if context.reading.id not in (None, "none"):
        chosen = [list(columns)[names.require("id", context.reading.id or "", list(columns))]]
    else:
        marked = [name for name in columns if "cf_role" in data[name].attrs]
        named = [name for name in columns if name in names.ID]
        chosen = marked[:1] or [dim for dim in across if dim in columns] or named[:1]
    if not chosen or context.reading.id == "none":
        return None, columns
    ids = _text(columns[chosen[0]])
    for name in chosen[1:]:
        ids = np.strings.add(np.strings.add(ids, " "), _text(columns[name]))
    if len(chosen) == 1 and chosen[0] not in (context.reading.label, *context.reading.target):
        del columns[chosen[0]]
    return ids, columns


def _read_ragged(data: xr.Dataset, variables: list[str], context: Context) -> Part | None:
    """CF series whose times differ: stored end to end, under an index, or padded."""
    signal = data[variables[0]]
    clocks = [
        name
        for name, v in data.variables.items()
        if v.dims == signal.dims and name not in variables
        if " since " in str(v.attrs.get("units")) or names.axis_rank(str(name)) > 1
    ]
    found = _series_of(data, signal) if clocks else None
    if found is None:
        return None
    station, series = found
    axis = _axis(data[clocks[0]])
    keep = ~pd.isna(axis.values) & (series >= 0)
    if not keep.any():
        raise InputError(f"variable {clocks[0]!r} holds no times.")
    values = [blank_marks(_valid(data[v]).values.astype(float).ravel(), context) for v in variables]
    context.drop((~keep & ~np.isnan(values[0])).sum(), "value", "with no time or station")
    ids, columns = _describe(data.drop_vars(clocks), [station], variables, context)
    ids = np.arange(1, data.sizes[station] + 1).astype(str) if ids is None else ids
    times, points = pd.factorize(axis.values[keep])
    readings = Readings(
        series[keep], times, [v[keep] for v in values], replace(axis, values=points), ids, columns
    )
    readings = cut_readings(readings, context) if context.reading.cut else readings
    return gather(readings, "NetCDF", tuple(variables), context)


def _series_of(data: xr.Dataset, signal: xr.DataArray) -> tuple[str, Array] | None:
    """The stations' dimension, and the station of each value."""
    if signal.ndim == 2:
        # Either dimension may come first.
        marked = {dim for v in data.variables.values() if "cf_role" in v.attrs for dim in v.dims}
        place = int(signal.dims[1] in marked)
        return str(signal.dims[place]), np.indices(signal.shape, np.int32)[place].ravel()
    for variable in data.variables.values():
        if variable.attrs.get("sample_dimension") in signal.dims:
            counts = np.nan_to_num(variable.values).astype(int)  # Missing for a station to come.
            if counts.sum() != signal.size:
                raise InputError("its row sizes do not add up to its number of observations.")
            return str(variable.dims[0]), np.repeat(np.arange(len(counts)), counts)
        if "instance_dimension" in variable.attrs and variable.dims == signal.dims:
            index = np.nan_to_num(variable.values, nan=-1).astype(int)
            return variable.attrs["instance_dimension"], index
    return None
