"""Files in, curves out."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fdacore.netcdf import LOCK
from fdacore.reading.files import input_files
from fdacore.reading.summary import Summary
from fdacore.settings.reading import Reading


class Source:
    """The curves of some files, read in chunks."""

    def __init__(self, paths: Sequence[Path], reading: Reading) -> None:
        self._files = input_files(paths)
        self._curves = xr.concat([_load(file) for file in self._files], "curve", join="outer")

    def chunks(self) -> Iterator[xr.Dataset]:
        """Consecutive curves, all on one axis."""
        step = max(1, 2_000_000 // self._curves["signal"][0].size)
        for start in range(0, self._curves.sizes["curve"], step):
            yield self._curves.isel(curve=slice(start, start + step))

    def summary(self) -> Summary:
        """What was read."""
        signal = self._curves["signal"]
        axis = signal[signal.dims[-1]]
        return Summary(
            files=tuple(map(str, self._files)),
            layout="table",
            n_curves=len(signal),
            n_points=len(axis),
            axis=str(axis.name),
            axis_range=(str(axis.values[0]), str(axis.values[-1])),
            n_missing=int(signal.isnull().sum()),
        )


def _load(file: Path) -> xr.Dataset:
    if file.suffix == ".nc":
        with LOCK:
            data = xr.load_dataset(file).drop_encoding()
        return data.assign_coords(curve=data["curve"].values.astype(str))
    table = pd.read_csv(file, dtype={"id": str})
    if "t" in table:
        names = [name for name in table if str(name).startswith("value")]
        others = table.drop(columns=[*names, "t"]).drop_duplicates("id")
        wide = [table.pivot_table(n, "id", "t", dropna=False).loc[others["id"]] for n in names]
        signal = xr.DataArray(
            np.stack(wide, axis=1).astype(float),
            {"channel": names, "time": wide[0].columns.to_numpy(float)},
            ("curve", "channel", "time"),
        )
        signal = signal.squeeze("channel", drop=True) if len(names) == 1 else signal
    else:
        names = [name for name in table if str(name).lstrip("-")[0].isdigit()]
        others = table.drop(columns=names)
        axis = {"x": np.array(names, float)}
        signal = xr.DataArray(table[names].to_numpy(float), axis, ("curve", "x"))
    for name, column in others.items():
        values = column.to_numpy(str if column.dtype == "str" else float)
        signal.coords["curve" if name == "id" else name] = ("curve", values)
    return signal.to_dataset(name="signal")


def open_curves(paths: Sequence[Path], reading: Reading) -> Source:
    """Open files and folders for reading in chunks."""
    return Source(paths, reading)


def read(*paths: str | Path, **options: Any) -> xr.Dataset:
    """Read files and folders into one Dataset of curves."""
    source = open_curves([Path(path) for path in paths], Reading(**options))
    curves = xr.concat(list(source.chunks()), "curve")
    return curves.assign_attrs(summary=source.summary().model_dump_json())
