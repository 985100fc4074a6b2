"""Checks on the fit: the evidence for the number of clusters, and the smoothing."""

from dataclasses import replace

import numpy as np
from matplotlib.ticker import MaxNLocator

from fdacore.errors import InputError
from fdacore.figures.marks import ESTIMATE, legend
from fdacore.figures.sheet import Sheet
from fdacore.figures.style import FAINT, INK, MUTED
from fdacore.results.findings import FittedModel, findings_of
from fdacore.results.text import number, shortened


def k_evidence(model: FittedModel) -> Sheet:
    """The evidence for each number of clusters that was tried, with the chosen one dark."""
    choice = findings_of(model).model.choice
    if not choice.k_evidence:
        raise InputError("The number of clusters was given, so there is no evidence to draw.")
    sheet = Sheet(1)
    axes = sheet.panel("Evidence for each number of clusters", "clusters", "higher is better")
    fills = [INK if k == choice.recipe.k else FAINT for k in choice.k_evidence]
    axes.bar(list(choice.k_evidence), list(choice.k_evidence.values()), 0.7, color=fills)
    axes.xaxis.set_major_locator(MaxNLocator(13, integer=True, min_n_ticks=1))
    axes.set_xlim(min(choice.k_evidence) - 0.6, max(choice.k_evidence) + 0.6)
    return sheet


def smoothing(model: FittedModel, channel: str | None = None) -> Sheet:
    """The measured points and their smoothed curve, for the median and the largest error."""
    found = findings_of(model)
    shown, sheet = found.channel(channel), Sheet(2)
    measured, errors = shown.measured, found.variable("residual")[:, shown.index]
    n_values = (~np.isnan(measured.values)).sum(axis=1)
    # Any line fits a curve of one or two points.
    rows = np.flatnonzero(n_values >= min(3, n_values.max()))
    order = rows[np.argsort(errors[rows], kind="stable")]
    plain = replace(shown.smoother, corrections=())
    for title, row in (("Typical fit", order[len(order) // 2]), ("Worst fit", order[-1])):
        title = shown.titled(f"{title}: {shortened(found.brief_names[row], 28)}")
        axes, values = sheet.curve_panel(title, measured), measured.values[row]
        size = 5 if n_values[row] < 40 else 3
        axes.plot(measured.x, values, "o", ms=size, color=MUTED, alpha=0.5, mew=0, label="measured")
        own = measured.x[~np.isnan(values)]
        x = np.union1d(own, measured.abscissa.spaced(own[0], own[-1], 200))
        x = plain.domain.cut(x, x)[0]
        fit = plain.restore(plain.apply(measured.x, values[None]).coefficients).derivative(0)
        style, label = ESTIMATE if found.is_sparse else "-", f"fit, error {number(errors[row], 2)}"
        fitted = np.exp(fit.at(x)[0]) if plain.logarithm else fit.at(x)[0]
        axes.plot(x, fitted, color=INK, lw=1.2, linestyle=style, label=label)
        legend(axes)
    return sheet
