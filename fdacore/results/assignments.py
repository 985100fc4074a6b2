"""assignments.csv: one row a curve."""

import numpy as np
import pandas as pd
import xarray as xr

from fdacore.smoothing.smoother import PROBLEMS
from fdacore.steps.diagnose import FLAGS

_FLAG_WORDS = np.array(
    [
        " ".join(flag for bit, flag in enumerate(FLAGS) if bits >> bit & 1)
        for bits in range(2 ** len(FLAGS))
    ],
    dtype=object,
)


def assignments(result: xr.Dataset) -> pd.DataFrame:
    """From a result, or a chunk of one."""
    return pd.DataFrame(
        {
            "id": result["id"].to_numpy(),
            "cluster": result["cluster"].to_numpy(),
            "unit": result["unit"].to_numpy(),
            "confidence": result["confidence"].to_numpy().round(3),
            "flags": _FLAG_WORDS[result["flags"].to_numpy()],
            "reason": np.array(PROBLEMS, dtype=object)[result["problem"].to_numpy()],
        }
    )
