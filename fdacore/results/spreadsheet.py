"""CSV that is safe to open in a spreadsheet."""

from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def csv_bytes(table: pd.DataFrame, header: bool = True) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it.

    The rest is as `DataFrame.to_csv` writes it, which takes several times as long.
    """
    cells = [_cells(column) for _, column in table.items()]
    rows = pc.binary_join_element_wise(*cells, ",", null_handling="replace")
    names = [",".join(_cells(table.columns.to_series()).to_pylist())] * header
    lines = pa.chunked_array([pa.array(names, pa.string()), rows, pa.array([""])]).combine_chunks()
    whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\r\n")
    return bytes(whole[0].as_buffer())


def _cells(column: "pd.Series[Any]") -> pa.Array:
    if column.dtype.kind in "iuf":
        text = pa.array(column, from_pandas=True).cast(pa.string())
        if column.dtype.kind == "f":  # So that a reader finds the same type again.
            whole = pc.ascii_is_decimal(pc.ascii_ltrim(text, "-"))
            text = pc.if_else(whole, pc.binary_join_element_wise(text, ".0", ""), text)
        return text
    text = pa.array(column.astype("string[pyarrow]")).cast(pa.string())
    if isinstance(text, pa.ChunkedArray):
        text = text.combine_chunks()
    formula = pc.match_substring_regex(text, r"^([\s\pZ]*[=+\-@]|[\t\r])")
    if pc.any(formula).as_py():
        is_number = pc.match_substring_regex(text, r"^[+-]?\d*\.?\d+([eE][+-]?\d+)?$")
        formula = pc.and_not(formula, is_number)
        text = pc.if_else(formula, pc.binary_join_element_wise("'", text, ""), text)
    special = pc.match_substring_regex(text, r'[",\r\n]')
    if pc.any(special).as_py():
        quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
        text = pc.if_else(special, quoted, text)
    return text
