"""CSV that is safe to open in a spreadsheet."""

from typing import Any

import pandas as pd


def csv_bytes(table: pd.DataFrame, header: bool = True) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = _as_text(table[name])
    safe.columns = _as_text(table.columns.to_series()).tolist()
    # With this line end, a carriage return inside a cell is quoted too.
    return safe.to_csv(index=False, header=header, lineterminator="\r\n").encode()


def _as_text(cells: "pd.Series[Any]") -> "pd.Series[str]":
    text = cells.astype("str")
    formula = text.str.match(r"\s*[=+\-@]|[\t\r]") & ~text.str.fullmatch(r"[+-]?\d*\.?\d+")
    return text.mask(formula, "'" + text)
