"""Checks on the fit: the evidence for the number of clusters, and the smoothing."""

from dataclasses import replace

import numpy as np
from matplotlib.ticker import MaxNLocator

from fdacore.errors import InputError
from fdacore.figures.findings import Fitted, findings_of
from fdacore.figures.marks import legend
from fdacore.figures.sheet import Sheet
from fdacore.figures.style import FAINT, INK, MUTED, shortened


def k_evidence(model: Fitted) -> Sheet:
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


def smoothing(model: Fitted) -> Sheet:
    """The measured points and their smoothed curve, for the median and the largest error."""
    found = findings_of(model)
    sheet = Sheet(2 * len(found.channels))
    for channel in found.channels:
        measured = channel.measured
        errors = found.column("residual")[:, channel.index]
        order = np.argsort(errors, kind="stable")
        x = np.union1d(measured.x, np.linspace(measured.x[0], measured.x[-1], 200))
        x = channel.smoother.domain.cut(x, x)[0]
        for title, row in (("Typical fit", order[len(order) // 2]), ("Worst fit", order[-1])):
            axes = measured.panel(
                sheet, channel.titled(f"{title}: {shortened(found.ids[row], 20)}")
            )
            values = measured.values[row]
            size = 5 if np.isfinite(values).sum() < 40 else 3
            axes.plot(
                measured.x, values, "o", ms=size, color=MUTED, alpha=0.5, mew=0, label="measured"
            )
            fit = replace(channel.fits, coefficients=channel.fits.coefficients[[row]])
            axes.plot(
                x, fit.at(x)[0], color=INK, lw=1.2, label=f"smoothed, error {errors[row]:.2g}"
            )
            legend(axes)
    return sheet
