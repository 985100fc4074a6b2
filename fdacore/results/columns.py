"""Ids and the input's other columns, which are kept apart from the signal."""

import re

import xarray as xr

from fdacore.reading.curves import as_text


def columns_of(curves: xr.Dataset) -> xr.Dataset:
    """`id`, and each other column under a name that NetCDF takes, with its own as `long_name`."""
    ids = as_text(curves["curve"].to_numpy())
    columns = xr.Dataset({"id": ("curve", ids, {"long_name": "curve id"})})
    for name, column in curves.coords.items():
        if column.dims == ("curve",) and name != "curve":
            safe = "input_" + re.sub(r"[^A-Za-z0-9]+", "_", str(name))[:100]
            while safe in columns:
                safe += "_"
            values = column.to_numpy()
            values = values.astype(float) if values.dtype.kind in "fiub" else as_text(values)
            columns[safe] = ("curve", values, {"long_name": str(name)})
    return columns


def stored_names(columns: xr.Dataset) -> dict[str, str]:
    """The variable that holds each of the user's columns."""
    return {
        column.attrs["long_name"]: str(name)
        for name, column in columns.data_vars.items()
        if str(name).startswith("input_")
    }
