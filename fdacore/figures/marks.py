"""Marks that several figures draw."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from fdacore.arrays import Floats
from fdacore.figures.style import MUTED, colour, ink_on, lettering

_BADGE_INCHES = 0.2


def thin_lines(
    axes: Axes, x: Floats, rows: Floats, colours: str | list[str], alpha: float = 0.3
) -> None:
    """Each row through the points that it has. Sparse rows get dots, so that lone points show."""
    seen = ~np.isnan(rows)
    paths = [np.column_stack([x[own], row[own]]) for row, own in zip(rows, seen, strict=True)]
    axes.add_collection(LineCollection(paths, colors=colours, linewidths=0.6, alpha=alpha))
    if not seen.all():
        row, point = np.nonzero(seen)
        dots = colours if isinstance(colours, str) else np.array(colours)[row]
        axes.scatter(x[point], rows[seen], 5, dots, alpha=alpha, linewidths=0)


def badge(axes: Axes, x: float, y: float, cluster: int) -> None:
    """A cluster's number on its colour, so that no figure relies on colour alone."""
    fill = colour(cluster)
    axes.plot(x, y, "o", ms=13.5, color=fill, mec="white", mew=0.8, zorder=6, clip_on=False)
    style = lettering(7.5, ink_on(fill))
    axes.text(x, y, str(cluster), ha="center", va="center_baseline", zorder=6, **style)


def numbered_lines(axes: Axes, x: Floats, lines: dict[int, Floats]) -> None:
    """One bold line a cluster, with its number where it stands clearest of the others."""
    for cluster, line in lines.items():
        axes.plot(x, line, color=colour(cluster), lw=2 if len(lines) <= 8 else 1.3, zorder=4)
    axes.autoscale_view()
    places = np.linspace(0.04 * (len(x) - 1), 0.96 * (len(x) - 1), 40).round().astype(int)
    spots = np.array([inches(axes, x[places], line[places]) for line in lines.values()])
    taken = np.full((1, 2), np.inf)
    for own, (cluster, line) in enumerate(lines.items()):
        gaps = np.abs(np.delete(spots, own, axis=0) - spots[own])[..., 1].min(axis=0, initial=9)
        room = np.linalg.norm(spots[own][:, None] - taken, axis=2).min(axis=1)
        best = np.argmax(gaps + 100 * np.minimum(room, _BADGE_INCHES))
        taken = np.vstack([taken, spots[own, best]])
        badge(axes, x[places[best]], line[places[best]], cluster)


def name_points(axes: Axes, x: Floats, y: Floats, names: list[str]) -> None:
    """Each name beside its point, at the nearest height where it covers no other."""
    axes.autoscale_view()
    (left, bottom), (right, top) = axes.bbox.get_points() / axes.figure.dpi
    taken: list[tuple[float, float, float]] = []
    for name, point, (across, up) in zip(
        names, zip(x, y, strict=True), inches(axes, x, y), strict=True
    ):
        side = 1 if across < (left + right) / 2 + 0.5 else -1
        width = 0.07 * len(name) + 0.06
        middle = across + side * (0.1 + width / 2)
        for step in sorted(range(-12, 13), key=abs):
            height = up + 0.15 * step
            covered = (
                abs(height - v) < 0.14 and abs(middle - u) < (width + w) / 2 for u, v, w in taken
            )
            if bottom + 0.06 < height < top + 0.06 and not any(covered):
                break
        taken.append((middle, height, width))
        axes.annotate(
            name,
            point,
            (side * 8, (height - up) * 72),
            textcoords="offset points",
            ha="left" if side > 0 else "right",
            va="center",
            zorder=7,
            bbox={"fc": "white", "ec": "none", "alpha": 0.8, "pad": 0.8},
            **lettering(8),
        )
        end = (np.array([across + side * 0.1, height])) * axes.figure.dpi
        line = np.array([point, axes.transData.inverted().transform(end)])
        axes.plot(*line.T, color="black", lw=0.5, zorder=6, scalex=False, scaley=False)
    axes.set_autoscale_on(False)


def inches(axes: Axes, x: Floats, y: Floats) -> Floats:
    """Where data points lie on the figure."""
    return axes.transData.transform(np.column_stack([x, y])) / axes.figure.dpi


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
