"""NetCDF files: any variable along an axis, and CF's series and profiles (CF chapters 4 and 9)."""

import contextlib
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from fdacore.compute.threads import spans, thread_stream
from fdacore.errors import InputError, listed
from fdacore.reading import limits, names, units
from fdacore.reading.cells import blank_marks
from fdacore.reading.formats.native import Variable
from fdacore.reading.formats.worker import isolated
from fdacore.reading.parts import (
    Array,
    Axis,
    Block,
    Channel,
    Part,
    Partition,
    Partitioned,
    Readings,
    as_written,
    text_flags,
)
from fdacore.reading.summary import Log
from fdacore.settings.reading import Reading

_LINKS = {"instance_dimension", "sample_dimension"}
_VERTICAL = names.Words(
    "", "depth altitude height air.pressure sea.water.pressure z lev level plev"
)
_PLACE = names.Words("", "lat lon latitude longitude")


@dataclass(frozen=True)
class _NetcdfFile:
    path: Path
    variables: dict[str, Variable]

    def attr(self, name: str, key: str) -> str:
        return str(self.variables[name].attrs.get(key, ""))

    def values(self, wanted: dict[str, object]) -> list[Array]:
        return list(isolated("netcdf_values", "NetCDF", self.path, wanted))

    def decoded(self, name: str) -> Array:
        """A variable's values, as dates if its units allow: `months since` does not."""
        about, (values,) = self.variables[name], self.values({name: ...})
        attrs = {key: about.attrs[key] for key in ("units", "calendar") if key in about.attrs}
        with contextlib.suppress(ValueError, OverflowError), warnings.catch_warnings():
            warnings.simplefilter("ignore", xr.SerializationWarning)
            variable = xr.Variable("value", values.ravel(), attrs)
            decoded = xr.coders.CFDatetimeCoder(time_unit="us").decode(variable)
            return decoded.to_numpy().reshape(values.shape)
        return values

    def rank(self, name: str) -> int:
        """How surely a variable is an axis: 3 if spectral, 2 if a time, 1 if vertical."""
        titles = name, self.attr(name, "standard_name")
        axis = self.attr(name, "axis").upper()
        if any(map(names.is_spectral, titles)):
            return 3
        if axis == "T" or " since " in self.attr(name, "units") or names.axis_rank(name) > 1:
            return 2
        is_vertical = axis == "Z" or "positive" in self.variables[name].attrs
        return int(
            is_vertical or (name in self.coordinates and any(t in _VERTICAL for t in titles))
        )

    @cached_property
    def coordinates(self) -> set[str]:
        """The variables that others, or a dimension's name, mark as describing the data."""
        keys = "coordinates", "bounds", "climatology", "ancillary_variables"
        named = {word for n in self.variables for key in keys for word in self.attr(n, key).split()}
        return {n for n, v in self.variables.items() if {_leaf(n)} & {*named, *v.dims}}


def _leaf(name: str) -> str:
    return name.rpartition("/")[2]


def read_netcdf(path: Path, reading: Reading, log: Log) -> Part:
    """The curves of a NetCDF file. Each variable of the largest shape is a channel."""
    with path.open("rb") as start:
        if start.read(4) == b"CDF\x05":  # No reader notices when such a file is cut off.
            raise InputError("NetCDF's CDF-5 variant is not read. Convert it with `nccopy -k nc4`.")
    file = _NetcdfFile(path, isolated("netcdf_variables", "NetCDF", path))
    chosen = _signal_variables(file, reading)
    signal = file.variables[chosen[0]]
    sizes = dict(zip(signal.dims, signal.shape, strict=True))
    if not math.prod(signal.shape):
        raise InputError(f"variable {chosen[0]!r} is empty.")
    along, coordinate = _axis_of(file, chosen, reading)
    across = {dim: size for dim, size in sizes.items() if dim not in (along, "channel")}
    if sizes[along] > limits.MAX_POINTS:
        raise InputError(f"dimension {along!r} has more than {limits.MAX_POINTS:,} points.")
    if math.prod(across.values()) > limits.MAX_CURVES:
        raise InputError(f"it holds more than {limits.MAX_CURVES:,} curves. Pick a part of it.")
    channels, picked = _channels(file, chosen, reading)
    if coordinate and (found := _series_of(file, signal, along, coordinate)):
        return _read_ragged(file, chosen, channels, coordinate, found, reading, log)
    axis = _axis(file, coordinate) if coordinate else Axis.counting(sizes[along])
    ids, columns = _describe(file, across, {*chosen, coordinate or ""}, reading, log)
    outer, inner = list(across)[:1], math.prod(list(across.values())[1:])
    order = [*across, *(["channel"] if "channel" in sizes.keys() - {along} else []), along]

    step = limits.curves_per_chunk(inner * len(channels) * sizes[along])

    def arrays_at(first: int) -> list[Array]:
        index = dict.fromkeys(outer, slice(first, first + step))
        dims = [file.variables[name].dims for name in chosen]
        wanted = [tuple(index.get(dim, slice(None)) for dim in own) for own in dims]
        found = file.values(dict(zip(chosen, wanted, strict=True)))
        return [
            array.transpose([own.index(dim) for dim in order])
            for array, own in zip(found, dims, strict=True)
        ]

    def blocks(starts: range, log: Log) -> Iterator[Block]:
        for first, arrays in zip(starts, thread_stream(arrays_at, starts, 1), strict=True):
            per_curve = sizes.get("channel", 1), sizes[along]
            picks = [array.reshape(-1, *per_curve)[:, picked] for array in arrays]
            values = (np.concatenate(picks, 1) if picks[1:] else picks[0]).astype(float, copy=False)
            rows = slice(first * inner, (first + step) * inner)
            facts = {name: column[rows] for name, column in columns.items()}
            values = blank_marks(values, reading.missing, log)
            yield Block(values, None if ids is None else ids[rows], facts)

    starts = range(0, across[outer[0]] if outer else 1, step)
    partitions = [
        Partition(partial(blocks, starts[own]), starts[own.start] * inner)
        for own in spans(len(starts), limits.PARTITION_VALUES // limits.CHUNK_VALUES)
    ]
    curves = Partitioned(partial(blocks, starts, log), partitions)
    return Part("NetCDF", axis, curves, channels, text_flags(columns))


def _signal_variables(file: _NetcdfFile, reading: Reading) -> list[str]:
    helpers = {reading.id, reading.time, *reading.known, *reading.aside}
    helpers |= file.coordinates
    usable = {
        name: variable
        for name, variable in file.variables.items()
        if variable.dims and variable.kind in "fiu" and name not in helpers
        if not {*_LINKS, "flag_values", "flag_masks", "cf_role", "axis"} & variable.attrs.keys()
        if file.rank(name) < 2 and _leaf(name) not in _PLACE
    }
    if not usable:
        raise InputError("it has no variable of numbers along a dimension.")
    if "signal" in usable and (not reading.channel or "channel" in usable["signal"].dims):
        return ["signal"]
    if reading.channel:
        chosen = [list(usable)[names.require("channel", n, list(usable))] for n in reading.channel]
    else:
        largest = max(
            usable.values(), key=lambda v: (sum(n > 1 for n in v.shape), math.prod(v.shape))
        )
        chosen = [
            name
            for name, v in usable.items()
            if len(v.dims) == len(largest.dims) > 1 or v.dims == largest.dims
        ]
    if len({frozenset(zip(*usable[name][:2], strict=True)) for name in chosen}) > 1:
        raise InputError(
            f"the variables {listed(chosen)} differ in shape. Pick those of one with --channel."
        )
    return list(dict.fromkeys(chosen))


def _channels(
    file: _NetcdfFile, chosen: list[str], reading: Reading
) -> tuple[tuple[Channel, ...], list[int] | slice]:
    """The channels, and which places of a `channel` dimension to read."""
    own = [Channel(n, file.attr(n, "units"), file.attr(n, "long_name")) for n in chosen]
    signal = file.variables[chosen[0]]
    if "channel" not in signal.dims:
        return tuple(own), slice(None)
    counted = np.arange(signal.shape[signal.dims.index("channel")])
    found = list(_text(file.decoded("channel") if "channel" in file.variables else counted))
    wanted = reading.channel if chosen == ["signal"] else ()
    places = [names.require("channel", name, found) for name in wanted] or list(range(len(found)))
    return tuple(
        Channel(f"{one.name} {found[p]}" if len(own) > 1 else found[p], measures[p])
        for one in own
        for measures in [units.measures_of(file.variables[one.name].attrs, found)]
        for p in places
    ), places


def _axis_of(file: _NetcdfFile, chosen: list[str], reading: Reading) -> tuple[str, str | None]:
    """The dimension along which the curves run, and the variable that gives their places."""
    signal = file.variables[chosen[0]]
    sizes = dict(zip(signal.dims, signal.shape, strict=True))
    stations = {d for v in file.variables.values() if "cf_role" in v.attrs for d in v.dims}
    options: list[tuple[tuple[int, ...], str, str | None]] = []
    for place, dim in enumerate(signal.dims):
        is_free = (
            sizes[dim] > 1 and dim != "channel" and dim not in stations and dim not in names.ID
        )
        options.append(((is_free, names.axis_rank(dim), 0, place), dim, None))
        for name, variable in file.variables.items():
            is_along = variable.dims in ((dim,), signal.dims if len(sizes) == 2 else None)
            is_own = _leaf(name) == dim and len(variable.dims) == 1
            if (
                not is_along
                or name in chosen
                or variable.shape[variable.dims.index(dim)] != sizes[dim]
            ):
                continue
            if is_own or (file.rank(name) and variable.kind in "fiu") or name == reading.time:
                rank = max(file.rank(name), names.axis_rank(dim))
                options.append(((is_free, rank, 1 + is_own, place), dim, name))
    if reading.time not in (None, "none"):
        known = list(dict.fromkeys([*signal.dims, *(name for _, _, name in options if name)]))
        asked = known[names.require("time", reading.time or "", known)]
        options = [option for option in options if asked in option[1:]]
    return max(options, key=lambda option: option[0])[1:]


def _axis(file: _NetcdfFile, name: str) -> Axis:
    values = file.decoded(name).ravel()
    if values.dtype.kind == "M" or (len(values) and hasattr(values[0], "calendar")):
        return Axis(values.astype("datetime64[us]") if values.dtype.kind == "M" else values, "time")
    if values.dtype.kind not in "fiu":
        raise InputError(f"{name!r} holds no numbers. Name the axis with --time.")
    unit, title, standard = (file.attr(name, k) for k in ("units", "long_name", "standard_name"))
    meanings = [names.axis_meaning(text)[0] for text in (standard, _leaf(name), unit, title)]
    kind = next((m for m in meanings if m != "x"), "time" if file.rank(name) == 2 else "x")
    title = title or (_leaf(name) if kind == "x" != name else "")
    return Axis(values.astype(float), kind, names.axis_meaning(f"({unit})")[1], title)


def _text(values: Array) -> Array:
    if values.dtype.kind in "SO":
        values = np.array(
            [v.decode(errors="backslashreplace") if isinstance(v, bytes) else v for v in values]
        )
    if values.dtype.kind == "M":
        values = np.datetime_as_string(values, "auto")
    return np.strings.strip(as_written(values))


def _describe(
    file: _NetcdfFile, across: dict[str, int], used: set[str], reading: Reading, log: Log
) -> tuple[Array | None, dict[str, Array]]:
    """The curves' ids, and each variable that has one value a curve."""
    columns = {}
    for name, variable in file.variables.items():
        if name in used or not variable.dims or _LINKS & variable.attrs.keys():
            continue
        if all(across.get(dim) == size for dim, size in zip(*variable[:2], strict=True)):
            own = xr.DataArray(file.decoded(name), dims=variable.dims)
            others = {dim: size for dim, size in across.items() if dim not in variable.dims}
            values = own.expand_dims(others).transpose(*across).to_numpy().ravel()
            is_number = values.dtype.kind in "fiu" and name not in reading.classes
            columns[name] = values.astype(float) if is_number else _text(values)
        elif name not in file.coordinates:
            log.leave_unused(name)
    if reading.id not in (None, "none"):
        chosen = [list(columns)[names.require("id", reading.id or "", list(columns))]]
    else:
        marked = [name for name in columns if file.attr(name, "cf_role")]
        named = [name for name in columns if name in names.ID]
        chosen = marked[:1] or [dim for dim in across if dim in columns] or named[:1]
    if not chosen or reading.id == "none":
        return None, columns
    ids = _text(columns[chosen[0]])
    for name in chosen[1:]:
        ids = np.strings.add(np.strings.add(ids, " "), _text(columns[name]))
    if len(chosen) == 1 and chosen[0] not in reading.known:
        del columns[chosen[0]]
    return ids, columns


def _series_of(
    file: _NetcdfFile, signal: Variable, along: str, coordinate: str
) -> tuple[dict[str, int], Array] | None:
    """If curves have places of their own: their dimension, and the curve of each value."""
    if len(file.variables[coordinate].dims) == 2:
        place = 1 - signal.dims.index(along)
        series = np.indices(signal.shape, np.int32)[place].ravel()
        return {signal.dims[place]: signal.shape[place]}, series
    for name, variable in file.variables.items() if len(signal.dims) == 1 else ():
        if variable.attrs.get("sample_dimension") == along:
            counts = np.nan_to_num(file.decoded(name)).astype(int)  # Missing for one to come.
            if counts.sum() != signal.shape[0] or counts.min() < 0:
                raise InputError("its row sizes do not add up to its number of observations.")
            return {variable.dims[0]: len(counts)}, np.repeat(np.arange(len(counts)), counts)
        if (dim := variable.attrs.get("instance_dimension")) and variable.dims == signal.dims:
            index = np.nan_to_num(file.decoded(name), nan=-1).astype(int)
            own = (v.shape[0] for v in file.variables.values() if v.dims == (dim,))
            size = next(own, min(index.max() + 1, len(index)))
            return {dim: size}, np.where(index < size, index, -1)
    return None


def _read_ragged(
    file: _NetcdfFile,
    chosen: list[str],
    channels: tuple[Channel, ...],
    coordinate: str,
    found: tuple[dict[str, int], Array],
    reading: Reading,
    log: Log,
) -> Part:
    """Curves that are stored end to end, under an index, or padded."""
    (across, series), axis = found, _axis(file, coordinate)
    keep = ~pd.isna(axis.values) & (series >= 0)
    if not keep.any():
        raise InputError(f"variable {coordinate!r} holds no places on an axis.")
    arrays = file.values(dict.fromkeys(chosen, ...))
    values = [blank_marks(a.astype(float).ravel(), reading.missing, log) for a in arrays]
    log.drop((~keep & ~np.isnan(values[0])).sum(), "value", "with no time or station")
    ids, columns = _describe(file, across, {*chosen, coordinate}, reading, log)
    ids = np.arange(1, 1 + sum(across.values())).astype(str) if ids is None else ids
    times, points = pd.factorize(axis.values[keep])
    readings = Readings(series[keep], times, [v[keep] for v in values], ids, columns)
    return Part("NetCDF", replace(axis, values=points), readings, channels)
