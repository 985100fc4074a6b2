"""Curves in memory: a Dataset whose `signal` has dims (curve, [channel,] AXIS)."""

from typing import Any

import cftime
import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from fdacore.compute.arrays import Floats
from fdacore.errors import InputError
from fdacore.reading.names import axis_rank

AXES = ("wavelength", "wavenumber", "time", "x")
EPOCH = "days since 1970-01-01"
# Sums of squared second derivatives must stay finite.
LARGEST_VALUE = 1e100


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
        data = xr.DataArray(np.asarray(data, dtype=float))
    signal = _with_standard_dims(data).astype(float, copy=False)
    axis = signal.indexes[signal.dims[-1]]
    if not axis.is_unique or axis.hasnans:
        raise InputError(f"The axis '{axis.name}' has repeated or missing values; mend them.")
    if not axis.is_monotonic_increasing:
        signal = signal.sortby(axis.name)
    return signal.to_dataset(name="signal")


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
    return {key: str(array.attrs[key]) for key in ("units", "long_name") if array.attrs.get(key)}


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
    """One curve a row. The columns named by numbers or times are the axis; with none, all are."""
    if isinstance(frame.columns, pd.DatetimeIndex | pd.TimedeltaIndex):
        axis, values = {"time": frame.columns.to_numpy()}, frame
    else:
        places = pd.to_numeric(frame.columns.astype(str).to_numpy(), errors="coerce").astype(float)
        on_axis = np.isfinite(places)
        if not on_axis.any():
            _refuse_long_table([str(name) for name in frame.columns])
        axis = {"x": places[on_axis]} if on_axis.any() else {}
        values = frame.loc[:, on_axis] if on_axis.any() else frame
    try:
        signal = values.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The table's signal columns must hold numbers: {error}") from None
    ids = frame.index.to_flat_index().astype(str).to_numpy()
    return xr.DataArray(signal, {"curve": ids} | axis, ("curve", next(iter(axis), "x")))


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
    signal = signal.rename(dict(zip(unnamed, unfilled, strict=True))).transpose(*roles)
    if axis not in signal.coords:
        signal = signal.assign_coords({axis: np.arange(1.0, signal.sizes[axis] + 1)})
    return signal
