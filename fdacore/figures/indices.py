"""The index scatter, the outliergram and the functional boxplot."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from fdacore.arrays import Bools, Floats, Ints
from fdacore.figures.channels import Channel
from fdacore.figures.curves import SHOWN_CLUSTERS
from fdacore.figures.findings import Findings, Fitted, findings_of
from fdacore.figures.marks import badge, name_points, thin_lines
from fdacore.figures.sheet import Sheet
from fdacore.figures.style import INK, MUTED, colour, shortened
from fdacore.indices.outliers import MIN_CURVES, Fences, parabola
from fdacore.steps.cluster import FLAGS
from fdacore.steps.indices import on_grid

SHOWN_BOXPLOTS = 3
_DOTS = 1500
_NAMES = 6
_MARKERS = "os^Dv"


def index_scatter(model: Fitted, channel: str | None = None) -> Sheet:
    """EI against HI of the curves, and MEI of their slope against that of their curvature."""
    found = findings_of(model)
    shown = found.channel(channel)
    ei, hi, mei = (found.column(name)[:, shown.index] for name in ("EI", "HI", "MEI"))
    sheet = Sheet(2)
    for title, x_label, y_label, x, y in (
        ("Rank in level", "epigraph index (EI)", "hypograph index (HI)", ei[:, 0], hi[:, 0]),
        ("Rank in slope and curvature", "slope (dMEI)", "curvature (d2MEI)", *mei[:, 1:].T),
    ):
        axes = sheet.panel(shown.titled(title), x_label, y_label)
        _dots(axes, found, x, y, np.ones(len(x), bool))
        for cluster in found.largest(SHOWN_CLUSTERS):
            rows = found.members[cluster]
            badge(axes, float(np.median(x[rows])), float(np.median(y[rows])), cluster)
    return sheet


def outliers(model: Fitted, channel: str | None = None) -> Sheet:
    """The outliergram, then the functional boxplots of the clusters with most outliers."""
    found = findings_of(model)
    shown, step = found.channel(channel), found.model.clusters
    fences = dict(zip(step.numbers.tolist(), step.screens[shown.index].fences, strict=True))
    judged = {n: fences[n] for n in found.members if fences[n].n_curves >= MIN_CURVES}
    values = on_grid(shown.curves)
    excess = {n: _excess(values[found.members[n]], own) for n, own in judged.items()}
    boxed = sorted(
        sorted(judged, key=lambda n: -(excess[n] > 0).any(axis=1).sum())[:SHOWN_BOXPLOTS]
    )
    sheet = Sheet(1 + len(boxed))
    _outliergram(sheet, found, shown, judged)
    for cluster in boxed:
        rows, own = found.members[cluster], colour(cluster)
        lines = replace(shown.original, values=values[rows])
        axes = lines.panel(sheet, shown.titled(f"Cluster {cluster}: functional boxplot"))
        depth = found.column("MBD_in_cluster")[rows, shown.index]
        beyond = excess[cluster].max(axis=1)
        ordinary, central = lines.values[beyond <= 0], lines.values[depth >= np.median(depth)]
        axes.fill_between(
            lines.x, central.min(axis=0), central.max(axis=0), color=own, alpha=0.3, lw=0
        )
        if len(ordinary):
            axes.plot(
                lines.x, ordinary.min(axis=0), lines.x, ordinary.max(axis=0), color=own, lw=0.9
            )
        axes.plot(lines.x, lines.values[depth.argmax()], color=own, lw=2.2)
        worst = np.argsort(-beyond, kind="stable")[: min((beyond > 0).sum(), _NAMES)]
        if len(worst):
            thin_lines(axes, lines.x, lines.values[worst], INK, alpha=0.8)
            places = excess[cluster][worst].argmax(axis=1)
            name_points(
                axes, lines.x[places], lines.values[worst, places], _names(found, rows[worst])
            )
    return sheet


def flagged(found: Findings, flag: str) -> Bools:
    """Which of the sample's curves have a flag."""
    raised: Bools = found.column("flags") >> FLAGS.index(flag) & 1 == 1
    return raised


def _outliergram(sheet: Sheet, found: Findings, shown: Channel, judged: dict[int, Fences]) -> None:
    title = shown.titled("Outliergram")
    axes = sheet.panel(title, "rank in its cluster (MEI)", "depth in its cluster (MBD)")
    mei, mbd = (found.column(f"{name}_in_cluster")[:, shown.index] for name in ("MEI", "MBD"))
    _dots(axes, found, mei, mbd, np.isin(found.column("cluster"), list(judged)))
    shortfall = np.zeros(len(mei))
    for cluster, fences in judged.items():
        rows, ranks = found.members[cluster], np.linspace(0, 1 - 1 / fences.n_curves, 50)
        shortfall[rows] = parabola(mei[rows], fences.n_curves) - mbd[rows]
        if cluster in found.largest(1):
            axes.plot(ranks, parabola(ranks, fences.n_curves), color=MUTED, lw=0.8)
    odd = np.flatnonzero(flagged(found, "shape_outlier"))
    odd = odd[np.argsort(-shortfall[odd], kind="stable")][: 10 * _NAMES]
    fills = [colour(cluster) for cluster in found.column("cluster")[odd]]
    axes.scatter(mei[odd], mbd[odd], 24, fills, edgecolors=INK, linewidths=1, zorder=4)
    axes.set(xlim=(-0.03, 1.03), ylim=(0, 1.08 * max(axes.dataLim.y1, 0.5)))
    name_points(axes, mei[odd[:_NAMES]], mbd[odd[:_NAMES]], _names(found, odd[:_NAMES]))


def _dots(axes: Axes, found: Findings, x: Floats, y: Floats, wanted: Bools) -> None:
    """Clusters differ in their marker as well as their colour."""
    rows = np.flatnonzero(wanted)[:_DOTS]
    size = 14 if len(rows) < 400 else 7
    for cluster, members in found.members.items():
        own, marker = np.intersect1d(rows, members), _MARKERS[cluster % len(_MARKERS)]
        axes.plot(
            x[own], y[own], marker, ms=np.sqrt(size), color=colour(cluster), mew=0, alpha=0.65
        )


def _excess(values: Floats, fences: Fences) -> Floats:
    """How far each value lies beyond the fences; negative within them."""
    return np.maximum(values - fences.upper, fences.lower - values)


def _names(found: Findings, rows: Ints) -> list[str]:
    return [shortened(found.ids[row], 18) for row in rows]
