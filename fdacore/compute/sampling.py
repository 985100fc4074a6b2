"""How many curves a fit sees, and how many are held in memory at once."""

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Bools, Floats, Ints, draw_from_keys, value_keys

SAMPLE_CURVES = 20_000
SAMPLE_VALUES = 40_000_000
CHUNK_CURVES = 20_000
CHUNK_VALUES = 2_000_000


def sort_keys(signal: xr.Dataset) -> Floats:
    """Keys of the first channel, then of the next, so that no channel's units change the order."""
    values = signal["signal"].to_numpy()
    keys = value_keys(values.reshape(-1, values.shape[-1]))
    return keys.reshape(len(values), 2 * values.shape[1])


def sample_rows(keys: Floats, values_per_curve: int, first: Bools | None = None) -> Ints:
    """The rows that fits learn from, in draw order. Those marked `first` go before others."""
    drawn, size = draw_from_keys(keys), sample_size(values_per_curve)
    if first is None:
        return drawn[:size]
    return drawn[np.sort(np.argsort(~first[drawn], kind="stable")[:size])]


def sample_size(values_per_curve: int) -> int:
    return max(1, min(SAMPLE_CURVES, SAMPLE_VALUES // values_per_curve))


def chunk_size(values_per_curve: int) -> int:
    return max(1, min(CHUNK_CURVES, CHUNK_VALUES // values_per_curve))
