"""CSV that is safe to open in a spreadsheet."""

import pandas as pd


def csv_bytes(table: pd.DataFrame, header: bool = True) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    safe = table.copy(deep=False)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        text = table[name].astype("str")
        formula = text.str.match(r"\s*[=+\-@]|[\t\r]") & ~text.str.fullmatch(r"[+-]?\d*\.?\d+")
        safe[name] = text.mask(formula, "'" + text)
    # With this line end, a carriage return inside a cell is quoted too.
    return safe.to_csv(index=False, header=header, lineterminator="\r\n").encode()
