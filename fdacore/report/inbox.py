"""The inbox's page: batches over time, cluster shares, novel curves, drift and failed files."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fdacore.compute.arrays import Ints
from fdacore.figures.marks import badge, legend
from fdacore.figures.sheet import Sheet
from fdacore.figures.style import FAINT, INK, colour
from fdacore.report.pages import render
from fdacore.report.pictures import pictures

LISTED_ROWS = 50
_MOST_BARS = 60


def inbox_page(
    batches: pd.DataFrame,
    shares: pd.DataFrame,
    novel: pd.DataFrame,
    failed: pd.DataFrame,
    waiting: pd.DataFrame,
    title: str,
) -> str:
    """Any table may be empty. Their columns are:

    - batches: time, source, model_version, n_curves, n_novel, drift, drift_reason
    - shares: one a cluster, named by its number, with the counts of each row of `batches`
    - novel: id, source, cluster, time
    - failed and waiting: source, reason, time
    """
    values: dict[str, Any] = {"pictures": {}, "sizes": {}, "drifted": _newest(batches[:0])}
    if len(batches):
        order = _in_time_order(batches)
        batches = batches.iloc[order]
        counts = shares.iloc[order].fillna(0).rename(columns=int).sort_index(axis=1)
        values = {
            "pictures": pictures({"history": _history(batches, counts)}),
            "sizes": counts.sum().astype(int).to_dict(),
            "drifted": _newest(batches[batches["drift"].astype(bool)]),
            "n_curves": int(batches["n_curves"].sum()),
            "n_novel": int(batches["n_novel"].sum()),
        }
    tables = {"batches": batches, "novel": novel, "failed": failed, "waiting": waiting}
    listings = {name: _newest(table) for name, table in tables.items()}
    return render("inbox.html", title=title, **values, **listings)


def _in_time_order(table: pd.DataFrame) -> Ints:
    return np.argsort(
        pd.to_datetime(table["time"], utc=True, format="ISO8601").array, kind="stable"
    )


def _clock(table: pd.DataFrame) -> "pd.Series[str]":
    """To the minute, in the zone where it was recorded."""
    return table["time"].astype(str).str[:16].str.replace("T", " ")


def _newest(table: pd.DataFrame) -> dict[str, Any]:
    """The number of rows, and the newest of them."""
    if table.empty:
        return {"count": 0, "rows": []}
    newest = table.iloc[_in_time_order(table)[::-1][:LISTED_ROWS]]
    shown = newest.assign(time=_clock(newest)).astype(object)
    return {"count": len(table), "rows": shown.where(shown.notna(), "").to_dict("records")}


def _history(batches: pd.DataFrame, counts: pd.DataFrame) -> Sheet:
    """One bar a batch, in order of arrival; in a long history, one bar for several."""
    per_bar = -(-len(batches) // _MOST_BARS)
    bars = np.arange(len(batches)) // per_bar
    grouped = batches[["n_curves", "n_novel", "drift"]].astype(float).groupby(bars).sum()
    counts, x = counts.groupby(bars).sum(), np.arange(len(grouped))
    starts = _clock(batches.iloc[::per_bar]).to_numpy()
    one_day = starts[0][:10] == starts[-1][:10]
    versions = batches["model_version"].to_numpy()
    retrained = np.unique(bars[1:][versions[1:] != versions[:-1]])
    sheet = Sheet(3)

    def panel(title: str, y_label: str) -> Axes:
        x_label = "batches, in order" if per_bar == 1 else f"batches, {per_bar:,} to a bar"
        axes = sheet.panel(title, x_label, y_label)
        ticks = np.unique((np.array([0.1, 0.5, 0.9]) * len(x)).astype(int))
        axes.set_xticks(ticks, [time[11:] if one_day else time[:10] for time in starts[ticks]])
        axes.set_xlim(-0.7, max(len(x), 4) - 0.3)
        if len(retrained):
            place = axes.get_xaxis_transform()
            axes.vlines(
                retrained - 0.5, 0, 1, INK, "dashed", label="new model", lw=0.8, transform=place
            )
        return axes

    axes = panel("Curves", "curves")
    drifting = grouped["drift"].to_numpy() > 0
    for own, fill, label in ((~drifting, FAINT, "steady"), (drifting, INK, "drift")):
        if own.any():
            axes.bar(x[own], grouped["n_curves"][own], 0.8, color=fill, label=label)
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True))
    legend(axes)

    axes = panel("Share of each cluster", "share of the curves")
    _stack(axes, counts.div(counts.sum(axis=1).clip(lower=1), axis=0))

    axes = panel("Novel curves", "share of the curves")
    novel = grouped["n_novel"] / grouped["n_curves"].clip(lower=1)
    axes.bar(x, novel, 0.8, color=np.where(drifting, INK, FAINT))
    axes.set_ylim(0, max(1.1 * novel.max(), 0.04))
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    return sheet


def _stack(axes: Axes, shares: pd.DataFrame) -> None:
    edges, floor = np.arange(len(shares) + 1) - 0.5, np.zeros(len(shares))
    for cluster, column in zip(shares.columns.astype(int), shares.to_numpy(float).T, strict=True):
        axes.stairs(floor + column, edges, baseline=floor, fill=True, color=colour(cluster), lw=0)
        if column.max() > 0.1 and cluster >= 0:
            bar = int(column.argmax())
            badge(axes, bar, floor[bar] + column[bar] / 2, cluster)
        floor = floor + column
    axes.vlines(edges, 0, 1, "white", lw=0.6)
    axes.set_ylim(0, 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
