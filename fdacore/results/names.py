"""Names that tell curves apart where their ids repeat."""

import pandas as pd

from fdacore.compute.arrays import Ints
from fdacore.results.text import shortened

_MOST_COLUMNS = 3


def curve_names(
    ids: "pd.Series[str]", columns: pd.DataFrame, rows: Ints, captions: bool = True
) -> list[str]:
    """Each id; a repeated one with the columns that part its curves, or else with its row."""
    repeated = ids.duplicated(keep=False)
    if not repeated.any():
        return ids.tolist()
    names, others = ids[repeated], columns[repeated]
    for _ in range(_MOST_COLUMNS):
        longer = [
            names.where(
                text == "", names + " · " + (_captioned(str(column), text) if captions else text)
            )
            for column, text in others.items()
        ]
        # The first column that helps, since a design's factors stand before its measurements.
        names = next((own for own in longer if own.nunique() > names.nunique()), names)
    numbers = pd.Series(rows + 1, ids.index)[repeated].astype(str)
    names = names.mask(names.duplicated(keep=False), names + " · row " + numbers)
    return ids.mask(repeated, names).tolist()


def _captioned(column: str, text: "pd.Series[str]") -> "pd.Series[str]":
    """A bare number says nothing without its column's name."""
    is_number = pd.to_numeric(text, errors="coerce").notna()
    return text.mask(is_number, f"{shortened(column, 16)}=" + text)
