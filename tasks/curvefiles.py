"""Curves as the two step files that a flow starts from."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Bools, Floats
from fdacore.compute.sampling import chunk_size, sample_rows, sort_keys
from fdacore.errors import InputError
from fdacore.reading.curves import as_text, bare_signal
from fdacore.results.columns import columns_of
from fdacore.storage.curve_file import CurveFileWriter, packed


def write_curves(
    chunks: Iterable[xr.Dataset], signal_path: Path, columns_path: Path, guide: str | None = None
) -> None:
    """Curves that have a class in the column `guide` are in the sample."""
    keys: list[Floats] = []
    guided: list[Bools] = []
    with CurveFileWriter(signal_path) as signals, CurveFileWriter(columns_path) as columns:
        for chunk in chunks:
            signal = bare_signal(chunk)
            if not keys:
                values = signal["signal"].to_numpy()
                width, mostly_empty = values[0].size, np.isnan(values).mean() > 0.5
            keys.append(sort_keys(signal))
            if guide in chunk.coords:
                guided.append(as_text(chunk[guide].to_numpy()) != "")
            signals.append(packed(signal) if mostly_empty else signal)
            columns.append(columns_of(chunk))
        if not keys:
            raise InputError("The input holds no curves. Check it with `fdacore inspect`.")
        rows = sample_rows(np.concatenate(keys), width, np.concatenate(guided) if guided else None)
        plan = xr.Dataset({"row": ("draw", rows)}, attrs={"chunk_size": chunk_size(width)})
        signals.add_group("sample", plan)
