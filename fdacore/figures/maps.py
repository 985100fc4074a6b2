"""The self-organising map: its units' curves, their targets, and its U-matrix and hits."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.ticker import MaxNLocator

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError, counted
from fdacore.figures.marks import envelope
from fdacore.figures.sheet import PANEL, Sheet
from fdacore.figures.style import MUTED, WASH, colour, ink_on, lettering
from fdacore.results.assigned import cluster_counts
from fdacore.results.centres import quantiles
from fdacore.results.findings import Findings, FittedModel, findings_of
from fdacore.results.text import number
from fdacore.som.map import Map
from fdacore.steps.som import SomStep

SHOWN_TARGETS = 6
_MAP_CURVES = 1500
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_HEXAGON = np.array([[np.sin(a), np.cos(a)] for a in np.arange(6) * np.pi / 3]) / np.sqrt(3)


def unit_curves(model: FittedModel, channel: str | None = None) -> Sheet:
    """Each unit's curves with their median in bold. Every cell has its own vertical scale."""
    found = findings_of(model)
    shown, trained = found.channel(channel), trained_map(found)
    lines, form = shown.compared or shown.measured, "compared" if shown.compared else "measured"
    corners = _cell_corners(trained)
    columns, rows = corners.max(axis=0) + 1
    width = min(2 * PANEL[0], 2.2 * max(columns, 2))
    sheet = Sheet(1, (width, min(0.72 * width * rows / columns, 9) + 0.42))
    axes = sheet.canvas_panel(shown.titled(f"Each unit's curves, as {form}"))
    axes.set(xlim=(0, columns), ylim=(rows, 0))

    owners, units = unit_clusters(found), found.variable("unit")
    tints = np.where(owners < 0, 0.25, 0.11)
    fills = to_rgba_array([colour(owner) for owner in owners], tints)
    cells = corners[:, None] + 0.5 + 0.96 * _SQUARE
    axes.add_collection(PolyCollection(list(cells), facecolors=fills, linewidths=0))

    x = lines.abscissa.scaled(lines.x)
    x, values = envelope(x, lines.values, int(max(1500 / columns, 30)))
    across = (x - x[0]) / np.ptp(x)
    across = 1 - across if lines.abscissa.descends else across
    curves, medians, drawn = [], [], []
    for unit in np.unique(units):
        members = np.flatnonzero(units == unit)
        few = members[: max(min(_MAP_CURVES // len(corners), 40), 2)]
        rows = np.vstack([values[few], quantiles(values[members], (0.5,))])
        *own, middle = (
            path[~np.isnan(path[:, 1])] for path in _in_cell(across, rows, corners[unit])
        )
        curves += own
        medians.append(middle[:0] if found.is_sparse else middle)
        drawn += [colour(cluster) for cluster in found.variable("cluster")[few]]
    axes.add_collection(LineCollection(curves, colors=drawn, linewidths=0.6, alpha=0.45))
    if found.is_sparse:
        inks = np.repeat(drawn, [len(path) for path in curves])
        visits = np.vstack(curves)
        axes.scatter(visits[:, 0], visits[:, 1], 4, inks, linewidths=0)
    bold = [colour(owner) for owner in owners[np.unique(units)]]
    axes.add_collection(LineCollection(medians, colors=bold, linewidths=min(2.2, 16 / columns)))
    _number_cells(axes, corners, owners, every=len(corners) <= 30)
    return sheet


def unit_targets(model: FittedModel, *targets: str) -> Sheet:
    """Each target's minimum, mean and maximum by unit, over all curves."""
    found = findings_of(model, targets=targets)
    if not found.targets:
        raise InputError("Name a column of numbers to draw, as in unit_targets(model, 'fat').")
    names, owners = list(found.targets)[:SHOWN_TARGETS], unit_clusters(found)
    units = found.assigned["unit"].to_numpy()
    in_line = min(trained_map(found).shape) == 1
    sheet = Sheet(len(names))
    for name in names:
        values = pd.Series(np.asarray(found.targets[name], float))
        known = (units >= 0) & np.isfinite(values)
        spans = values[known].groupby(units[known]).agg(["min", "mean", "max"])
        if not in_line:  # A grid has no order of its own.
            spans = spans.assign(owner=owners[spans.index])
            spans["level"] = spans.groupby("owner")["mean"].transform("mean")
            spans = spans.sort_values(["level", "owner", "mean"])
        x = spans.index if in_line else np.arange(len(spans))
        colours = [colour(owner) for owner in owners[spans.index]]
        axes = sheet.panel(
            f"{name} by unit", "unit" if in_line else "units, grouped by cluster", name
        )
        thickness = float(np.clip(100 / max(len(spans), 1), 0.6, 5))
        axes.vlines(x, spans["min"], spans["max"], colours, lw=thickness, alpha=0.45)
        axes.scatter(x, spans["mean"], (1.5 + thickness) ** 2, colours, linewidths=0, zorder=3)
        if in_line:
            axes.xaxis.set_major_locator(MaxNLocator(10, integer=True, min_n_ticks=1))
        elif len(spans):
            places = pd.Series(x).groupby(spans["owner"].to_numpy())
            middles = places.mean()[places.size() >= len(x) / 22]  # Those with room for a number.
            axes.set_xticks(middles, middles.index.astype(str))
    return sheet


def unit_distances(model: FittedModel) -> Sheet:
    """The U-matrix, dark where neighbouring units differ, and the number of curves on each unit."""
    found = findings_of(model)
    trained, units = trained_map(found), found.assigned["unit"].to_numpy()
    hits = np.bincount(units[units >= 0], minlength=len(trained.hits))
    outline = _HEXAGON if trained.topology == "hexagonal" else _SQUARE
    centres = trained.positions[:, None]
    sheet = Sheet(2, (PANEL[0], 3.65))

    def grid(title: str, note: str, cells: PolyCollection) -> Axes:
        axes = sheet.canvas_panel(title)
        axes.add_collection(cells)
        axes.margins(0.005)
        axes.set_aspect("equal", anchor="NW")
        axes.invert_yaxis()
        axes.text(1.03, 1, note, transform=axes.transAxes, va="top", **lettering(8, MUTED))
        left, bottom, width, height = axes.get_position(original=True).bounds
        axes.set_position((left, bottom, 0.75 * width, height))
        return axes

    gaps = trained.u_matrix()
    shades = PolyCollection(list(centres + outline), array=gaps, cmap="Greys", edgecolors="white")
    shades.set(norm=Normalize(-0.1 * gaps.max(), 1.2 * gaps.max() or 1), linewidth=0.5)
    note = f"darkest: {number(gaps.max(), 2)}\nlightest: {number(gaps.min(), 2)}"
    grid("Distance to neighbouring units (U-matrix)", note, shades)

    note = f"largest mark:\n{counted(int(hits.max()), 'curve')}"
    blank = PolyCollection(list(centres + outline), fc=WASH, ec="white", lw=0.5)
    axes = grid("Curves on each unit (hits)", note, blank)
    marks = centres + 0.92 * np.sqrt(hits / hits.max())[:, None, None] * outline
    fills = [colour(owner) for owner in unit_clusters(found)]
    axes.add_collection(PolyCollection(list(marks), facecolors=fills, linewidths=0))
    return sheet


def unit_boxes(sheet: Sheet, found: Findings) -> Floats:
    """Left, top, width and height of each unit in `unit_curves`, as shares of the figure."""
    corners, axes = _cell_corners(trained_map(found)), sheet.axes[0]
    to_figure = axes.transData + sheet.transFigure.inverted()
    near, far = (
        to_figure.transform(points) * (1, -1) + (0, 1) for points in (corners, corners + 1)
    )
    return np.hstack([near, far - near])


def trained_map(found: Findings) -> Map:
    return found.sample.step(SomStep).map


def unit_clusters(found: Findings) -> Ints:
    """The cluster of most of each unit's curves, or -1 for an empty unit."""
    counts = cluster_counts(found.assigned, "unit")
    units = range(len(trained_map(found).hits))
    return counts.idxmax(axis=1).reindex(units, fill_value=-1).to_numpy()


def _cell_corners(trained: Map) -> Floats:
    """A line of units is wrapped like text."""
    count = len(trained.hits)
    if min(trained.shape) > 1:
        return np.column_stack([trained.positions[:, 0], np.arange(count) // trained.shape[1]])
    row, column = np.divmod(np.arange(count), max(5, int(np.sqrt(count))))
    return np.column_stack([column, row]).astype(float)


def _in_cell(across: Floats, values: Floats, corner: Floats) -> Floats:
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    down = (high - values) / (high - low) if high > low else values - low + 0.5
    return np.asarray(corner + 0.08 + 0.84 * np.stack(np.broadcast_arrays(across, down), axis=-1))


def _number_cells(axes: Axes, corners: Floats, owners: Ints, every: bool) -> None:
    """The cluster's number on every cell, or on the middle one of each cluster."""
    for owner in np.unique(owners[owners >= 0]):
        own = corners[owners == owner]
        middle = np.linalg.norm(own - own.mean(axis=0), axis=1).argmin()
        for x, y in own if every else own[[middle]]:
            tag = {"fc": colour(owner), "ec": "none", "pad": 2}
            style = lettering(8, ink_on(colour(owner)))
            axes.annotate(
                str(owner),
                (x + 0.02, y + 0.02),
                (2, -2),
                textcoords="offset points",
                va="top",
                bbox=tag,
                **style,
            )
