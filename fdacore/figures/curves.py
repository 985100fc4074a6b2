"""What the clusters look like, and where along the axis they differ."""

import numpy as np
from matplotlib.axes import Axes

from fdacore.compute.arrays import Floats
from fdacore.errors import counted
from fdacore.figures.channels import COMPONENTS, Channel, Difference, Lines
from fdacore.figures.findings import Findings, Fitted, findings_of
from fdacore.figures.marks import corner_note, legend, numbered_dots, numbered_lines, thin_lines
from fdacore.figures.sheet import PANEL, Sheet
from fdacore.figures.style import FAINT, HIGHLIGHT, INK, MUTED, colour, lettering

SHOWN_MEMBERS = 40
_MOST_PANELS = 80
_MOST_BANDS = 6


def overview(model: Fitted) -> Sheet:
    """Each cluster's median and middle half, in the original units and in the view."""
    found = findings_of(model)
    forms = _forms(found.channels)
    sheet = Sheet(len(forms))
    for title, lines, _ in forms:
        if lines.scale.name == COMPONENTS:
            axes = sheet.panel(title, "first way of differing", "second way of differing")
            numbered_dots(axes, lines.values[:, :2], found.drawn)
            continue
        axes, medians = lines.panel(sheet, title), {}
        for cluster in found.drawn:
            values = lines.values[found.members[cluster]]
            low, medians[cluster], high = np.quantile(values, [0.25, 0.5, 0.75], axis=0)
            if len(found.members) <= _MOST_BANDS:
                axes.fill_between(lines.x, low, high, color=colour(cluster), alpha=0.2, lw=0)
        numbered_lines(axes, lines.x, medians)
    return sheet


def clusters(model: Fitted) -> Sheet:
    """Each cluster's curves, median and 10-90% band, in the original units and in the view."""
    found = findings_of(model)
    numbers = list(found.drawn)
    forms = _forms(found.channels[: _MOST_PANELS // (2 * len(numbers))])
    sheet = Sheet(len(numbers) * len(forms), (PANEL[0], 2.6))
    shared = [
        (np.median(lines.values, axis=0), _limits(found, lines, traces))
        for _, lines, traces in forms
    ]
    for cluster in numbers:
        rows, own = found.members[cluster], colour(cluster)
        for (title, lines, traces), (overall, limits) in zip(forms, shared, strict=True):
            axes = lines.panel(sheet, f"Cluster {cluster}: {title[0].lower()}{title[1:]}")
            low, median, high = np.quantile(lines.values[rows], [0.1, 0.5, 0.9], axis=0)
            axes.fill_between(lines.x, low, high, color=own, alpha=0.16, lw=0)
            thin_lines(axes, traces.x, traces.values[rows[:SHOWN_MEMBERS]], own)
            axes.plot(lines.x, median, color="white", lw=3.6, alpha=0.8)
            axes.plot(lines.x, median, color=own, lw=2)
            if len(found.members) > 1:
                axes.plot(lines.x, overall, color=INK, lw=1, dashes=(3, 2))
            axes.set_ylim(limits)
            corner_note(axes, counted(found.metrics["sizes"][cluster], "curve"))
    return sheet


def differences(model: Fitted) -> Sheet:
    """Each cluster's mean against the mean of all, and the variation that the clusters explain."""
    found = findings_of(model)
    rows = [(channel, "", channel.difference) for channel in found.channels]
    if fine := found.channels[0].fine_difference:
        rows.insert(1, (found.channels[0], " in curvature", fine))
    sheet = Sheet(2 * len(rows))
    for channel, form, gaps in rows:
        lines = gaps.lines
        axes = lines.panel(sheet, channel.titled(f"Gap from the mean{form}"))
        _highlight(axes, gaps)
        axes.axhline(0, color=MUTED, lw=0.8)
        numbered_lines(axes, lines.x, {n: gaps.offsets[n] for n in found.drawn})

        axes = lines.panel(sheet, channel.titled(f"Variation{form} along the axis"))
        _highlight(axes, gaps)
        top = gaps.total.max() or 1.0
        axes.fill_between(lines.x, gaps.total / top, color=FAINT, lw=0, label="within clusters")
        axes.fill_between(lines.x, gaps.between / top, color=MUTED, lw=0, label="between clusters")
        axes.set(ylim=(0, 1.3), yticks=[0, 0.5, 1], ylabel="variance (highest = 1)")
        _mark_peak(axes, gaps, gaps.between[gaps.peak] / top)
        legend(axes)
    return sheet


def _forms(channels: list[Channel]) -> list[tuple[str, Lines, Lines]]:
    """Each form's title, its curves, and what stands for a single curve."""
    forms = []
    for channel in channels:
        forms.append((channel.titled("Original units"), channel.original, channel.traces))
        if channel.is_transformed:
            forms.append((channel.titled("As compared"), channel.viewed, channel.viewed))
    return forms


def _limits(found: Findings, lines: Lines, traces: Lines) -> tuple[float, float]:
    """One range for all clusters, which a few wild curves do not stretch."""
    edges: list[Floats] = []
    for rows in found.members.values():
        shown = traces.values[rows[:SHOWN_MEMBERS]]
        edges.append(np.quantile(lines.values[rows], [0.05, 0.95], axis=0))
        edges.append(np.quantile(shown[~np.isnan(shown)], [0.02, 0.98]))
    low, high = min(edge.min() for edge in edges), max(edge.max() for edge in edges)
    margin = 0.12 * (high - low) or 0.1 * abs(high) or 1.0
    return low - margin, high + margin


def _highlight(axes: Axes, gaps: Difference) -> None:
    x = gaps.lines.x
    edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
    for start, stop in np.flatnonzero(np.diff(gaps.strong, prepend=False, append=False)).reshape(
        -1, 2
    ):
        axes.axvspan(edges[start], edges[stop], color=HIGHLIGHT, lw=0, zorder=0)


def _mark_peak(axes: Axes, gaps: Difference, height: float) -> None:
    place = gaps.lines.x[gaps.peak]
    axes.plot([place, place], [height, 1.08], color=INK, lw=0.8)
    across = axes.transLimits.transform((place, 0))[0]
    align = "left" if across < 0.15 else "right" if across > 0.85 else "center"
    axes.text(place, 1.1, gaps.place, ha=align, va="bottom", weight="bold", **lettering(8.5))
