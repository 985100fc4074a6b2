"""The report of a run."""

from typing import NamedTuple

import numpy as np

from fdacore.figures import checks, curves, dates, indices, maps, principal, tree
from fdacore.figures.sheet import Sheet
from fdacore.indices.outliers import MIN_CURVES
from fdacore.report import tables, wording
from fdacore.report.explorer import explorer_data
from fdacore.report.pages import render, script
from fdacore.report.pictures import MOST_BYTES, pictures, side_by_side
from fdacore.report.provenance import Origin, settings_used, versions
from fdacore.results import verdict
from fdacore.results.clusters import clusters_table
from fdacore.results.findings import Findings
from fdacore.settings.methods import METHODS
from fdacore.settings.views import INDEX_VIEWS

_MAIN = {"overview", "clusters", "differences", "calendar", "dendrogram"}


class Report(NamedTuple):
    html: bytes
    picture: bytes
    """The main figure, as a PNG file."""


def run_report(found: Findings, origin: Origin | None = None) -> Report:
    """`origin` is None for curves that were fitted in memory."""
    sheets = _sheets(found)
    data, held = explorer_data(found, maps.unit_boxes(sheets["unit_curves"], found))
    # Base64 adds a third to the pictures.
    drawn = pictures(
        sheets, MOST_BYTES - len(data.encode(errors="replace")) * 3 // 4, sheets.keys() - _MAIN
    )
    html = render(
        "run.html",
        title=origin.title if origin else verdict.headline(found.metrics),
        found=found,
        metrics=found.metrics,
        origin=origin,
        verdict=verdict,
        wording=wording,
        tables=tables,
        figures={"curves": curves, "dates": dates},
        pictures=drawn,
        clusters=clusters_table(found).to_dict("records"),
        read=origin.read if origin else [wording.curves(found)],
        explorer=data,
        script=script("explorer.js"),
        held={"curves": len(held), "flagged": np.count_nonzero(found.kept["flags"][held])},
        n_flagged=np.count_nonzero(found.assigned["flags"]),
        methods=METHODS,
        settings=settings_used(found.model),
        versions=versions(),
    )
    return Report(html.encode(errors="replace"), side_by_side(drawn["overview"][:2]))


def _sheets(found: Findings) -> dict[str, Sheet]:
    """The figures that have something to show."""
    several, varied = len(found.members) > 1, found.n_sampled > 2 and not found.is_sparse
    ranked = indices.ranks_order_curves(found, found.channels[0])
    judged = max(map(len, found.members.values())) >= MIN_CURVES
    wanted = {
        curves.overview: True,
        curves.clusters: True,
        curves.differences: several,
        dates.calendar: several and bool(found.model.reading.cut) and dates.has_dates(found),
        tree.dendrogram: several and bool(tree.linkage_of(found)),
        principal.components: varied,
        maps.unit_curves: True,
        maps.unit_distances: varied and min(maps.trained_map(found).shape) > 1,
        maps.unit_targets: bool(found.targets),
        indices.index_scatter: varied and (ranked or found.metrics["view"] in INDEX_VIEWS),
        checks.k_evidence: len(found.model.choice.k_evidence) > 1,
        checks.smoothing: True,
    }
    sheets = {figure.__name__: figure(found) for figure, shown in wanted.items() if shown}
    if judged and ranked:
        sheets["outliers"] = indices.outliers(found, boxplots=1)
    return sheets
