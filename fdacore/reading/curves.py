"""Curves in memory: a Dataset whose `signal` has dims (curve, [channel,] AXIS)."""

from typing import Any

import cftime
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from fdacore.compute.arrays import Floats
from fdacore.errors import InputError
from fdacore.reading.dates import date_order
from fdacore.reading.labels import Labels, read_labels, roughness
from fdacore.reading.names import axis_rank
from fdacore.reading.parts import Axis

AXES = ("wavelength", "wavenumber", "time", "x")
EPOCH = "days since 1970-01-01"
# Sums of squared second derivatives must stay finite.
LARGEST_VALUE = 1e100
_STRETCHED_POINTS = (101, 501)


def as_curves(data: Any) -> xr.Dataset:
    """A Dataset, DataArray, DataFrame or array of curves, its dims in order, axis ascending."""
    if isinstance(data, xr.Dataset):
        if "signal" not in data and len(data.data_vars) != 1:
            names = ", ".join(map(str, data.data_vars)) or "none"
            raise InputError(
                f"No variable is named 'signal' (found: {names}); pass the one to use."
            )
        data = data["signal"] if "signal" in data else next(iter(data.data_vars.values()))
    elif isinstance(data, pd.DataFrame):
        data = _from_frame(data)
    elif not isinstance(data, xr.DataArray):
        data = xr.DataArray(channels_first(padded(data)))
    signal = _with_standard_dims(data).astype(float, copy=False)
    axis = signal.indexes[signal.dims[-1]]
    if not axis.is_unique or axis.hasnans:
        raise InputError(f"The axis '{axis.name}' has repeated or missing values; mend them.")
    if not axis.is_monotonic_increasing:
        signal = signal.sortby(axis.name)
    return signal.to_dataset(name="signal")


def padded(curves: Any) -> Floats:
    """An array, or a list of curves of unequal length with NaN after the end of each."""
    if not is_ragged(curves):
        return np.asarray(curves, dtype=float)
    arrays = [np.asarray(curve, dtype=float) for curve in curves]
    if len({array.shape[:-1] for array in arrays}) > 1:
        raise InputError(
            "Curves of unequal length need the shape (points,) or (channels, points), with the same"
            f" channels; got {arrays[0].shape}. Transpose each curve if its points come first."
        )
    values = np.full((len(arrays), *arrays[0].shape[:-1], max(a.shape[-1] for a in arrays)), np.nan)
    for row, array in zip(values, arrays, strict=True):
        row[..., : array.shape[-1]] = array
    return values


def is_ragged(curves: Any) -> bool:
    is_list = isinstance(curves, list | tuple | pd.Series) or getattr(curves, "dtype", None) == "O"
    shapes = {np.shape(curve) for curve in curves} if is_list and np.iterable(curves) else set()
    return len(shapes) > 1 and () not in shapes


def channels_first(values: NDArray[Any]) -> NDArray[Any]:
    """A bare array as (curve, channel, point). tslearn's order is (curve, point, channel)."""
    if values.ndim != 3 or values.shape[1] <= values.shape[2]:
        return values
    if values.shape[2] == 1:
        return values.swapaxes(1, 2)
    sample = values[:50].astype(float)
    last, middle = (roughness(s.reshape(-1, s.shape[2])) for s in (sample, sample.swapaxes(1, 2)))
    if last > 0.35 or middle < last:
        raise InputError(
            f"An array of shape {values.shape} would have {values.shape[1]} channels of"
            f" {values.shape[2]} points. If it is (curve, point, channel), as in tslearn, pass"
            " X.swapaxes(1, 2). If not, pass xarray.DataArray(X, dims=('curve', 'channel', 'x'))."
        )
    return values


def stretched_curves(curves: xr.Dataset) -> xr.Dataset:
    """Each curve from its first value to its last as 0 to 100%."""
    signal, name = curves["signal"], axis_name(curves)
    if curves[name].attrs.get("units") == "%":
        return curves
    places = axis_values(curves)
    values = signal.to_numpy().reshape(len(signal), -1, len(places))
    axis = stretched_axis((~np.isnan(values)).any(axis=1).sum(axis=1))
    moved = np.array([stretch(places, curve, axis.values / 100) for curve in values])
    about = {"units": axis.units, "long_name": axis.long_name}
    variable = (*signal.dims[:-1], "x"), moved.reshape(*signal.shape[:-1], -1), signal.attrs
    return curves.drop_dims(name).assign(signal=variable, x=("x", axis.values, about))


def stretched_axis(lengths: ArrayLike) -> Axis:
    n_points = int(np.clip(np.median(np.asarray(lengths)), *_STRETCHED_POINTS))
    return Axis(np.linspace(0, 100, n_points), "x", "%", "share of the curve's length")


def stretch(places: Floats, values: Floats, shares: Floats) -> Floats:
    """One curve's channels at these shares of its length, by linear interpolation."""
    order = np.argsort(places, kind="stable")
    places, values = places[order], values[:, order]
    known, result = ~np.isnan(values), np.full((len(values), len(shares)), np.nan)
    for channel in np.flatnonzero(known.any(axis=1)):
        first, last = places[known.any(axis=0)][[0, -1]]
        wanted, own = np.minimum(first + shares * (last - first), last), known[channel]
        result[channel] = np.interp(wanted, places[own], values[channel, own], np.nan, np.nan)
    return result


def axis_name(curves: xr.Dataset) -> str:
    return str(curves["signal"].dims[-1])


def axis_values(curves: xr.Dataset) -> Floats:
    return _numeric_axis(curves[axis_name(curves)]).to_numpy()


def bare_signal(curves: xr.Dataset) -> xr.Dataset:
    """What a fit may see: `signal(curve, channel, AXIS)` on a numeric axis, and no columns."""
    signal, axis = curves["signal"], axis_name(curves)
    values = signal.to_numpy()
    if "channel" in signal.dims:
        channels = as_text(signal["channel"].to_numpy())
    else:
        values, channels = values[:, np.newaxis], np.array(["signal"])
    _refuse_huge(values, curves)
    return xr.Dataset(
        {"signal": (("curve", "channel", axis), values, _naming(signal))},
        {"channel": channels, axis: _numeric_axis(curves[axis])},
    )


def as_text(values: NDArray[Any]) -> NDArray[np.str_]:
    """Any of NumPy's and pandas' kinds of text or number, with "" for a missing one."""
    if values.dtype.kind in "OT":
        values = np.where(pd.isna(values.astype(object)), "", values.astype(object))
    return values.astype(str, copy=False)


def _refuse_huge(values: Floats, curves: xr.Dataset) -> None:
    huge = (values > LARGEST_VALUE) | (values < -LARGEST_VALUE)
    if huge.any():
        row, channel, point = np.argwhere(huge)[0]
        axis = axis_name(curves)
        raise InputError(
            f"Curve {curves['curve'].to_numpy()[row]} has the value {values[row, channel, point]:g}"
            f" at {axis} {curves[axis].to_numpy()[point]}. Values must lie within"
            f" ±{LARGEST_VALUE:g}: rescale them, or leave the cell empty if it is no measurement."
        )


def _naming(array: xr.DataArray) -> dict[str, str]:
    return {
        key: str(array.attrs[key])
        for key in ("units", "long_name", "channel_units")
        if array.attrs.get(key)
    }


def _numeric_axis(axis: xr.DataArray) -> xr.Variable:
    values, attrs = axis.to_numpy(), _naming(axis)
    if values.dtype.kind == "M":
        values = (values - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
        attrs |= {"units": EPOCH, "calendar": "proleptic_gregorian"}
    elif values.dtype.kind == "m":
        values = values / np.timedelta64(1, "h")
        attrs |= {"units": "h"}
    elif len(values) and isinstance(values[0], cftime.datetime):
        attrs |= {"units": EPOCH, "calendar": values[0].calendar}
        values = cftime.date2num(values, EPOCH)
    try:
        return xr.Variable(axis.dims, values.astype(float), attrs)
    except (TypeError, ValueError) as error:
        raise InputError(f"The axis '{axis.name}' must hold numbers or times: {error}") from None


def _from_frame(frame: pd.DataFrame) -> xr.DataArray:
    """One curve a row. The columns whose names spell an axis are signal; with none, all are."""
    titles = np.array([str(name).strip() for name in frame.columns], dtype=object)
    places, coords = [list(range(len(titles)))], dict[str, Any]()
    if isinstance(frame.columns, pd.DatetimeIndex | pd.TimedeltaIndex):
        coords["time"] = frame.columns.to_numpy()
    elif labels := _labels_of(titles, frame):
        axis, places = labels.axis, list(labels.places.values())
        coords[axis.name] = (axis.name, axis.values, {"units": axis.units} if axis.units else {})
        coords |= {"channel": list(labels.places)} if len(places) > 1 else {}
    else:
        _refuse_long_table(list(titles))
    try:
        signal = [frame.iloc[:, own].to_numpy(dtype=float, na_value=np.nan) for own in places]
    except (TypeError, ValueError) as error:
        raise InputError(f"The table's signal columns must hold numbers: {error}") from None
    ids = frame.index.to_flat_index().astype(str).to_numpy()
    dims = "curve", *(["channel"] if len(places) > 1 else []), next(iter(coords), "x")
    values = np.stack(signal, axis=1) if len(places) > 1 else signal[0]
    return xr.DataArray(values, {"curve": ids} | coords, dims)


def _labels_of(titles: NDArray[Any], frame: pd.DataFrame) -> Labels | None:
    """The axis that the reader finds in such a header."""
    labels = read_labels(titles, "point", date_order(titles, None)) if len(titles) else None
    n_numeric = sum(kind.kind in "fiu" for kind in frame.dtypes)
    return labels if labels and (not labels.affix or labels.covers(n_numeric)) else None


def _refuse_long_table(columns: list[str]) -> None:
    """Its rows would pass for curves of a few points: an id, a time and a value."""
    times = [name for name in columns if axis_rank(name)]
    if 0 < len(times) <= 2 < len(columns):
        raise InputError(
            f"The column {times[0]!r} looks like the axis, so the rows are no curves. Read such a"
            " table with fdacore.read(table). If each row is a curve, pass table.to_numpy()."
        )


def _with_standard_dims(signal: xr.DataArray) -> xr.DataArray:
    if signal.ndim not in (2, 3):
        raise InputError(
            f"Curves need the dims (curve, axis) or (curve, channel, axis); got {signal.ndim}."
            " Give a single curve the shape (1, points)."
        )
    # Dims with a standard name take their role; the others fill the rest in order.
    named = {"curve": "curve", "channel": "channel"} if signal.ndim == 3 else {"curve": "curve"}
    axis = next((dim for dim in AXES if dim in signal.dims), "x")
    roles = [*named, axis]
    unnamed = [dim for dim in signal.dims if dim not in roles]
    unfilled = [role for role in roles if role not in signal.dims]
    signal = signal.drop_vars(unfilled, errors="ignore")
    if axis in unfilled and (own := unnamed[-1]) in signal.coords:  # Figures keep its name.
        signal = signal.assign_coords(
            {own: signal[own].assign_attrs({"long_name": own} | signal[own].attrs)}
        )
    signal = signal.rename(dict(zip(unnamed, unfilled, strict=True))).transpose(*roles)
    if axis not in signal.coords:
        signal = signal.assign_coords({axis: np.arange(1.0, signal.sizes[axis] + 1)})
    return signal
