"""assignments.csv: one row a curve."""

from functools import cache

import numpy as np
import pandas as pd
import xarray as xr

from fdacore.results.abscissa import Abscissa
from fdacore.results.columns import columns_table
from fdacore.results.text import number
from fdacore.smoothing.smoother import PROBLEMS, Smoother
from fdacore.steps.diagnose import FLAGS
from fdacore.steps.model import Model

_DEVIATION = ["deviation", "deviation_at", "deviation_channel"]
_FLAG_WORDS = np.array(
    [
        " ".join(flag for bit, flag in enumerate(FLAGS) if bits >> bit & 1)
        for bits in range(2 ** len(FLAGS))
    ],
    dtype=object,
)


def assignments(result: xr.Dataset, model: Model) -> pd.DataFrame:
    """From a result, or a chunk of one."""
    reasons = np.array(PROBLEMS, dtype=object)[result["problem"].to_numpy()]
    if "deviation" in result:
        rows = np.flatnonzero(result["deviation_channel"].to_numpy() >= 0)
        reasons[rows] = _deviations(result[_DEVIATION].isel(curve=rows), model)
    return pd.DataFrame(
        {
            "id": result["id"].to_numpy(),
            "cluster": result["cluster"].to_numpy(),
            "unit": result["unit"].to_numpy(),
            "confidence": result["confidence"].to_numpy().round(3),
            "flags": _FLAG_WORDS[result["flags"].to_numpy()],
            "reason": reasons,
        }
    )


def assignments_with_columns(result: xr.Dataset, model: Model) -> pd.DataFrame:
    """Followed by what only some runs have, and by the input's other columns."""
    table = assignments(result, model)
    if names := cluster_names(model):
        table["name"] = table["cluster"].map(names).fillna("")
    if "shift" in result:
        channels = model.smooth.channels
        for channel, shifts in zip(channels, result["shift"].to_numpy().T, strict=True):
            table["shift" if len(channels) == 1 else f"shift_{channel}"] = shifts
    columns, renamed = columns_table(result), {}
    for name in columns.columns.intersection(table.columns):
        renamed[name] = f"input_{name}"
        while renamed[name] in columns:
            renamed[name] += "_"
    return pd.concat([table, columns.rename(columns=renamed)], axis=1)


def cluster_names(model: Model) -> dict[int, str]:
    """The classes of a guided run, by cluster number."""
    names = model.clusters.facts().get("guide", {}).get("names", ())
    return {number: name for number, name in enumerate(names) if name}


def _deviations(flagged: xr.Dataset, model: Model) -> list[str]:
    smooth = model.smooth
    axis = "time of day" if model.reading.cut == "day" else smooth.axis_name
    abscissa = Abscissa.along(smooth.axis, axis, smooth.axis_units, smooth.axis_calendar)
    channels = [f" in {name}" if len(smooth.channels) > 1 else "" for name in smooth.channels]
    rows = zip(*(flagged[name].to_numpy().tolist() for name in _DEVIATION), strict=True)

    words = cache(abscissa.words)

    def amount(size: float, smoother: Smoother) -> str:
        if smoother.corrections:  # The size is in units that the user has never seen.
            return ""
        if smoother.logarithm:
            return f" by a factor of {number(np.exp(min(abs(size), 700)), 3)}"
        return f" by {number(abs(size), 2)}"

    return [
        f"{'higher' if size > 0 else 'lower'} than similar curves{channels[index]}"
        f"{amount(size, smooth.smoothers[index])} near {words(place)}"
        for size, place, index in rows
    ]
