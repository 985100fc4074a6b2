"""The few numbers that are held in memory for every curve, for counts and scores."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr
from pandas.api.types import union_categoricals

from fdacore.compute.threads import spans
from fdacore.errors import InputError
from fdacore.results.columns import stored_names
from fdacore.results.metrics import score_clusters
from fdacore.steps.model import Model

_VARIABLES = ("cluster", "unit", "confidence", "flags", "problem", "guided")
_VISITS = ("visits", "first_visit", "last_visit")
_TARGET = "target: "
# Text takes little room in Arrow, and much as Python objects.
_TEXT = "string[pyarrow]"
_COUNTED_ROWS = 2**19


def assigned_table(
    result: xr.Dataset, model: Model, label: str | None, targets: Sequence[str]
) -> pd.DataFrame:
    """From a result, or a chunk of one: the assignment, any `date`, `label` and the targets."""
    wanted = (*_VARIABLES, *_VISITS) if model.smooth.smoothers[0].pooled else _VARIABLES
    table: dict[str, Any] = {name: result[name].to_numpy() for name in wanted if name in result}
    if "posterior" in result:
        table["posterior"] = result["posterior"].to_numpy().max(axis=1)
    names = stored_names(result)
    if "date" in names:
        codes, distinct = pd.factorize(result[names["date"]].to_numpy(), use_na_sentinel=False)
        days = pd.Series(distinct, dtype=_TEXT).str[:10]
        table["date"] = pd.to_datetime(days, format="ISO8601", errors="coerce").array[codes]
        if "series" in names:
            series = pd.Series(result[names["series"]].to_numpy(), dtype=_TEXT).fillna("")
            table["series"] = series.astype("category")
    return pd.DataFrame(table | known_values(result, label, targets))


def joined_tables(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Those of consecutive chunks. They are emptied, so that only one column is held twice."""
    columns: dict[str, Any] = {}
    for name in tables[0].columns.tolist():
        parts = [table.pop(name) for table in tables]
        is_coded = isinstance(parts[0].dtype, pd.CategoricalDtype)
        columns[name] = (
            union_categoricals(parts) if is_coded else pd.concat(parts, ignore_index=True)
        )
    return pd.DataFrame(columns, copy=False)


def known_values(
    result: xr.Dataset, label: str | None, targets: Sequence[str]
) -> dict[str, "pd.Series[Any]"]:
    names = stored_names(result)

    def column(name: str) -> "pd.Series[Any]":
        if name not in names:
            known = ", ".join(names) or "none"
            raise InputError(f"The curves have no column {name!r}; their columns are: {known}.")
        values = result[names[name]].to_numpy()
        return pd.Series(values, dtype=float if values.dtype.kind == "f" else _TEXT)

    columns = {_TARGET + name: column(name) for name in targets}
    for name in targets:
        if columns[_TARGET + name].dtype != float:
            raise InputError(f"The column {name!r} holds text, but a target must hold numbers.")
    return columns if label is None else columns | {"label": column(label)}


def targets_of(assigned: pd.DataFrame) -> dict[str, "pd.Series[float]"]:
    return {
        name.removeprefix(_TARGET): assigned[name]
        for name in assigned.columns
        if name.startswith(_TARGET)
    }


def scored_curves(assigned: pd.DataFrame) -> pd.DataFrame:
    """A curve whose class guided the fit counts in no score."""
    return assigned[assigned["guided"] == 0] if "guided" in assigned else assigned


def score_assigned(assigned: pd.DataFrame) -> dict[str, Any]:
    """Against the label and the targets."""
    scored = scored_curves(assigned)
    return score_clusters(scored, scored.get("label"), targets_of(scored))


def cluster_counts(assigned: pd.DataFrame, column: str) -> pd.DataFrame:
    """Curves by a column's value and by cluster. In blocks, since counting copies the rows."""
    pairs = assigned[[column, "cluster"]]
    blocks = [pairs.iloc[rows].value_counts() for rows in spans(len(pairs), _COUNTED_ROWS)]
    return pd.DataFrame(
        pd.concat(blocks).groupby(level=[0, 1]).sum().unstack(fill_value=0)
    ).sort_index(axis=1)
