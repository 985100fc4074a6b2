"""What the clusters look like, and where along the axis they differ."""

import numpy as np
from matplotlib.axes import Axes

from fdacore.errors import InputError, counted, listed
from fdacore.figures.marks import (
    ESTIMATE,
    band,
    corner_note,
    legend,
    numbered_dots,
    numbered_lines,
    thin_lines,
)
from fdacore.figures.principal import scores_panel
from fdacore.figures.sheet import PANEL, Sheet
from fdacore.figures.style import FAINT, HIGHLIGHT, INK, MUTED, colour, lettering
from fdacore.results.centres import QUANTILES, quantiles
from fdacore.results.channels import Difference, SampledChannel
from fdacore.results.findings import Findings, FittedModel, findings_of
from fdacore.results.lookup import with_curve
from fdacore.results.text import shortened

SHOWN_MEMBERS = 30
MOST_BANDS = 6
_BAND = ("low", "median", "high")


def overview(model: FittedModel) -> Sheet:
    """Each cluster's median and 10-90% band in each channel, and the curves as compared."""
    found = findings_of(model)
    lead, *others = found.channels
    scattered = shows_scores(found)
    sheet = Sheet(len(found.channels) + (scattered or lead.compared is not None))
    _centres_panel(sheet, found, lead)
    if scattered:
        scores_panel(sheet, found, "As compared", found.sample.features)
    elif (lines := lead.compared) is not None:
        axes, medians = sheet.curve_panel(lead.titled("As compared"), lines), {}
        levels = tuple(QUANTILES[name] for name in _BAND)
        for cluster, rows in found.drawn.items():
            low, medians[cluster], high = quantiles(lines.values[rows], levels)
            if len(found.members) <= MOST_BANDS:
                band(axes, lines.x, low, high, colour(cluster))
        numbered_lines(axes, lines.x, medians)
    for channel in others:
        _centres_panel(sheet, found, channel)
    return sheet


def shows_scores(found: Findings) -> bool:
    """Whether the overview has a dot for each curve, since it has no curves as compared."""
    compared = found.channels[0].compared
    return compared is None and not found.is_sparse and len(found.members) > 1


def clusters(model: FittedModel, channel: str | None = None) -> Sheet:
    """Each cluster's measured curves, median and 10-90% band."""
    found = findings_of(model)
    shown = found.channel(channel)
    measured, overall = shown.measured, shown.measured_difference.overall
    sheet = Sheet(len(found.drawn), (PANEL[0], 2.6))
    some = {
        cluster: measured.values[rows[shown.has_values[rows]][:SHOWN_MEMBERS]]
        for cluster, rows in found.drawn.items()
    }
    # One range for all clusters, which a few wild curves do not stretch.
    edges = [quantiles(values.ravel(), (0.01, 0.99)) for values in some.values()]
    edges += [shown.centre(statistic).values.ravel() for statistic in _BAND]
    low, high = quantiles(np.concatenate(edges), (0, 1))
    margin = 0.12 * (high - low) or 0.1 * abs(high) or 1.0
    for cluster, values in some.items():
        axes = sheet.curve_panel(shown.titled(found.cluster_title(cluster)), measured)
        thin_lines(axes, measured.x, values, colour(cluster), dotted=found.is_sparse)
        _centre(axes, found, shown, cluster)
        if len(found.members) > 1:
            axes.plot(shown.centre("mean").x, overall, color=INK, lw=1, dashes=(1, 2))
        axes.set_ylim(low - margin, high + margin)
        corner_note(axes, counted(found.metrics["sizes"][cluster], "curve"))
    return sheet


def curve(model: FittedModel, id: str, **columns: object) -> Sheet:
    """One curve over its cluster's band. `columns` pick among curves that share an id."""
    found, place = with_curve(model, str(id), columns)
    sheet, kept = Sheet(len(found.channels)), found.kept.isel(curve=place)
    cluster = int(kept["cluster"])
    if cluster < 0:
        raise InputError(f"Curve {id!r} is in no cluster: {found.listing['reason'][place]}.")
    for channel in found.channels:
        title = channel.titled(shortened(found.names[place], 40))
        axes = sheet.curve_panel(title, channel.measured)
        _centre(axes, found, channel, cluster)
        values = found.signal.to_numpy()[[place], channel.index]
        thin_lines(axes, channel.measured.x, values, INK, 1, found.is_sparse, width=1.2)
        if kept.get("deviation_channel", -1) == channel.index:
            axes.axvline(float(kept["deviation_at"]), color=HIGHLIGHT, lw=9, zorder=0)
        flags = found.listing["flags"][place].replace("_outlier", "").split()
        note = [f"cluster {cluster}", f"confidence {float(kept['confidence']):.2f}", *flags]
        corner_note(axes, listed(note))
    return sheet


def differences(model: FittedModel, channel: str | None = None) -> Sheet:
    """Each cluster's mean against the mean of all, and the variance that the clusters explain."""
    found = findings_of(model)
    lead = found.channel(channel)
    others = [own for own in (lead.compared_difference, lead.curvature_difference) if own]
    sheet, difference = Sheet(2 + len(others) + bool(lead.trait)), lead.measured_difference
    if trait := lead.trait:
        axes = sheet.panel(lead.titled(f"Each curve's {trait.name}"), "cluster", trait.meaning)
        # Curves are in random order, so their numbers spread the dots evenly.
        across = found.variable("cluster") + np.linspace(-0.3, 0.3, found.n_sampled)
        numbered_dots(axes, np.column_stack([across, trait.values]), found.drawn)
        axes.set_xticks([])
    _gap_panel(sheet, found, lead.titled("Gap from the mean"), difference)

    axes = sheet.curve_panel(lead.titled("Variance along the axis"), difference.means)
    _highlight(axes, difference)
    x, top = difference.means.x, np.nan_to_num(difference.total).max() or 1.0
    axes.fill_between(x, difference.total / top, color=FAINT, lw=0, label="within clusters")
    axes.fill_between(x, difference.between / top, color=MUTED, lw=0, label="between clusters")
    axes.set(ylim=(0, 1.05), yticks=[0, 0.5, 1], ylabel="variance (highest = 1)")
    legend(axes)
    for other in others:
        _gap_panel(sheet, found, lead.titled(f"Gap in {other.means.quantity}"), other)
    return sheet


def _centres_panel(sheet: Sheet, found: Findings, channel: SampledChannel) -> None:
    low, median, high = map(channel.centre, _BAND)
    title = "Estimated from the visits" if found.is_sparse else "As measured"
    axes = sheet.curve_panel(channel.titled(title), median)
    rows = {cluster: found.row_of(cluster) for cluster in found.drawn}
    for cluster, row in rows.items() if len(found.members) <= MOST_BANDS else ():
        band(axes, median.x, low.values[row], high.values[row], colour(cluster))
    medians = {cluster: median.values[row] for cluster, row in rows.items()}
    numbered_lines(axes, median.x, medians, found.is_sparse)


def _centre(axes: Axes, found: Findings, channel: SampledChannel, cluster: int) -> None:
    x, ink = channel.centre("median").x, colour(cluster)
    low, median, high = (channel.centre(name).values[found.row_of(cluster)] for name in _BAND)
    band(axes, x, low, high, ink)
    axes.plot(x, median, color="white", lw=3.6, alpha=0.8)
    axes.plot(x, median, color=ink, lw=2, linestyle=ESTIMATE if found.is_sparse else "-")


def _gap_panel(sheet: Sheet, found: Findings, title: str, difference: Difference) -> None:
    axes, x = sheet.curve_panel(title, difference.means), difference.means.x
    _highlight(axes, difference)
    axes.axhline(0, color=MUTED, lw=0.8)
    offsets = {
        n: difference.means.values[found.row_of(n)] - difference.overall for n in found.drawn
    }
    numbered_lines(axes, x, offsets, found.is_sparse)
    axes.axvline(x[difference.peak], color=INK, lw=0.8, zorder=1)
    across = (axes.transScale + axes.transLimits).transform((x[difference.peak], 0))[0]
    align = "left" if across < 0.15 else "right" if across > 0.85 else "center"
    axes.text(across, 1.01, difference.place, ha=align, transform=axes.transAxes, **lettering(8.5))


def _highlight(axes: Axes, difference: Difference) -> None:
    x = difference.means.x
    edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
    starts, stops = edges[np.diff(difference.strong, prepend=False, append=False)].reshape(-1, 2).T
    stretches = list(zip(starts, stops - starts, strict=True))
    whole_height = axes.get_xaxis_transform()
    axes.broken_barh(stretches, (0, 1), transform=whole_height, color=HIGHLIGHT, lw=0, zorder=0)
