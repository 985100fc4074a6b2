"""Marks that several figures draw."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import PercentFormatter

from fdacore.compute.arrays import Floats, Ints
from fdacore.figures.style import INK, MUTED, colour, ink_on, lettering

# The dashes of a line that is estimated, not measured.
ESTIMATE = (0, (3, 1.2))
_LINE_POINTS = 600
_BADGE_INCHES = 0.2
_DOTS = 1500
_MARKERS = "os^Dv"


def envelope(x: Floats, rows: Floats, most: int) -> tuple[Floats, Floats]:
    """At most `most` points: the lowest and highest value of each stretch, so no spike is lost."""
    if len(x) <= most:
        return x, rows
    starts = np.unique(np.searchsorted(x, np.linspace(x[0], x[-1], most // 2, endpoint=False)))
    ends = np.append(starts[1:], len(x)) - 1
    low, high = np.fmin.reduceat(rows, starts, axis=1), np.fmax.reduceat(rows, starts, axis=1)
    falls = rows[:, starts] > rows[:, ends]
    pairs = np.stack([np.where(falls, high, low), np.where(falls, low, high)], axis=2)
    return np.column_stack([x[starts], x[ends]]).ravel(), pairs.reshape(len(rows), -1)


def thin_lines(
    axes: Axes,
    x: Floats,
    rows: Floats,
    ink: str,
    alpha: float = 0.3,
    dotted: bool = False,
    width: float = 0.6,
) -> None:
    """Each row as a line that breaks at its gaps or, if `dotted`, as joined dots."""
    seen = ~np.isnan(rows)
    if dotted:
        alpha = max(alpha, 0.55)
        paths = [np.column_stack([x[own], row[own]]) for row, own in zip(rows, seen, strict=True)]
        axes.scatter(x[np.nonzero(seen)[1]], rows[seen], 12 * width, ink, alpha=alpha, lw=0)
    else:
        scale, used = axes.xaxis.get_transform(), seen.any(axis=0)
        x, rows = envelope(scale.transform(x[used]), rows[:, used], _LINE_POINTS)
        x = scale.inverted().transform(x)
        paths = [np.column_stack([x, row]) for row in rows]
    axes.add_collection(LineCollection(paths, colors=ink, linewidths=width, alpha=alpha))


def band(axes: Axes, x: Floats, low: Floats, high: Floats, ink: str) -> None:
    axes.fill_between(x, low, high, color=ink, alpha=0.16, lw=0)


def stacked_shares(axes: Axes, edges: Floats, counts: pd.DataFrame) -> pd.DataFrame:
    """A bar for each row of counts, with a column a cluster. Returns the top of each part."""
    tops = counts.cumsum(axis=1).div(counts.sum(axis=1).clip(lower=1), axis=0)
    for cluster in tops.columns.astype(int)[::-1]:
        axes.stairs(tops[cluster], edges, fill=True, color=colour(cluster), lw=0)
    axes.set_ylim(0, 1)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return tops


def badge(axes: Axes, x: float, y: float, cluster: int, **place: Any) -> None:
    """A cluster's number on its colour, so that no figure relies on colour alone."""
    fill, place = colour(cluster), place | {"zorder": 6}
    axes.plot(x, y, "o", ms=13.5, color=fill, mec="white", mew=0.8, clip_on=False, **place)
    style = lettering(7.5, ink_on(fill))
    axes.text(x, y, str(cluster), ha="center", va="center_baseline", **style, **place)


def _place_badges(axes: Axes, choices: dict[int, Floats]) -> None:
    """Each cluster's badge on the first of its (x, y) points where it covers no other."""
    taken = np.full((1, 2), np.inf)
    for cluster, points in choices.items():
        spots = _inches(axes, points)
        clearance = np.linalg.norm(spots[:, None] - taken, axis=2).min(axis=1)
        best = np.minimum(clearance, _BADGE_INCHES).argmax()
        taken = np.vstack([taken, spots[best]])
        badge(axes, points[best, 0], points[best, 1], cluster)


def numbered_lines(
    axes: Axes, x: Floats, lines: dict[int, Floats], estimated: bool = False
) -> None:
    """One bold line a cluster, with its number where it stands clearest of the others."""
    heights, choices = np.array(list(lines.values())), {}
    width, style = 1.7 if len(lines) <= 8 else 1.1, ESTIMATE if estimated else "-"
    for own, (cluster, line) in enumerate(lines.items()):
        axes.plot(x, line, color=colour(cluster), lw=width, linestyle=style, zorder=4)
        if len(drawn := np.flatnonzero(~np.isnan(line))):
            places = drawn[np.round(np.linspace(0.96, 0.04, 40) * (len(drawn) - 1)).astype(int)]
            gaps = abs(np.delete(heights[:, places], own, axis=0) - line[places])
            order = np.argsort(-np.fmin.reduce(gaps, axis=0, initial=np.inf), kind="stable")
            choices[cluster] = np.column_stack([x, line])[places[order]]
    _place_badges(axes, choices)


def dots(axes: Axes, points: Floats, members: dict[int, Ints]) -> None:
    """Some of each cluster's (x, y) points, with a marker of its own as well as a colour."""
    size = 3.8 if len(points) < 400 else 2.6
    for cluster, rows in members.items():
        x, y = points[rows[: int(np.ceil(len(rows) * _DOTS / len(points)))]].T
        marker = _MARKERS[cluster % len(_MARKERS)]
        axes.plot(x, y, marker, ms=size, color=colour(cluster), mew=0, alpha=0.65)


def numbered_dots(axes: Axes, points: Floats, members: dict[int, Ints]) -> None:
    """With each cluster's number near its middle."""
    dots(axes, points, members)
    choices = {}
    for cluster, rows in members.items():
        own = points[rows][~np.isnan(points[rows]).any(axis=1)]
        if len(own):
            choices[cluster] = own[np.argsort(np.hypot(*(own - np.median(own, axis=0)).T))]
    _place_badges(axes, choices)


def name_points(axes: Axes, points: Floats, names: list[str]) -> None:
    """Each name near its (x, y) point, where it covers no other name or named point."""
    spots = _inches(axes, points)
    (left, bottom), (right, top) = axes.bbox.get_points() / axes.figure.dpi
    taken = [(across, up, 0.1) for across, up in spots]
    for name, point, (across, up) in zip(names, points, spots, strict=True):
        side = 1 if across < (left + right) / 2 else -1
        width = 0.07 * len(name) + 0.06
        middle = across + side * (0.08 + width / 2)
        for step in sorted(range(-12, 13), key=lambda step: abs(step + 1.2)):
            height = up + 0.15 * step
            clear = (
                abs(height - y) > 0.14 or abs(middle - x) > (width + w) / 2 for x, y, w in taken
            )
            if bottom + 0.06 < height < top and all(clear):
                break
        taken.append((middle, height, width))
        end = np.array([across + side * 0.08, height]) * axes.figure.dpi
        x, y = axes.transData.inverted().transform(end)
        axes.plot([point[0], x], [point[1], y], color=INK, lw=0.5, scalex=False, scaley=False)
        backing = {"fc": "white", "ec": "none", "alpha": 0.85, "pad": 0.6}
        align = "left" if side > 0 else "right"
        axes.text(x, y, name, ha=align, va="center", zorder=7, bbox=backing, **lettering(8))


def corner_note(axes: Axes, note: str) -> None:
    """Above the panel, on the right."""
    axes.text(
        1, 1.02, note, transform=axes.transAxes, ha="right", va="bottom", **lettering(8, MUTED)
    )


def legend(axes: Axes) -> None:
    """In one line above the panel, where it covers nothing."""
    axes.legend(
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=3,
        frameon=False,
        fontsize=8,
        labelcolor=MUTED,
        borderpad=0,
        borderaxespad=0.1,
        handlelength=1.1,
        handletextpad=0.4,
        columnspacing=1.2,
    )


def _inches(axes: Axes, points: Floats) -> Floats:
    """Where data points lie on the figure."""
    axes.autoscale_view()
    return np.asarray(axes.transData.transform(points) / axes.figure.dpi)
