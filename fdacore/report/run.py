"""The report of a run."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import fdacore.figures as figures
from fdacore.diagnostics.scores import target_rmse
from fdacore.figures.curves import SHOWN_MEMBERS
from fdacore.figures.findings import Findings
from fdacore.figures.indices import flagged
from fdacore.figures.maps import trained_map
from fdacore.figures.sheet import Sheet
from fdacore.indices.outliers import MIN_CURVES
from fdacore.report import wording
from fdacore.report.pages import render
from fdacore.report.pictures import pictures, side_by_side
from fdacore.report.provenance import Origin, settings_used, versions
from fdacore.settings.methods import METHODS
from fdacore.steps.diagnose import FLAGS

_TYPICAL = 3
_LISTED_IDS = 30
_LISTED_LABELS = 30


class Report(NamedTuple):
    html: bytes
    picture: bytes
    """The main figure, as a PNG file."""


def run_report(found: Findings, origin: Origin | None = None) -> Report:
    """`origin` is None for curves that were fitted in memory."""
    drawn = pictures(_sheets(found))
    shown = list(found.drawn)
    html = render(
        "run.html",
        title=origin.title if origin else wording.headline(found),
        found=found,
        metrics=found.metrics,
        origin=origin,
        wording=wording,
        pictures=drawn,
        n_drawn=len(shown),
        clusters=_cluster_rows(found),
        read=origin.read if origin else [wording.curves(found)],
        spreads=_spreads(found),
        flagged={flag: _flagged_ids(found, flag) for flag in FLAGS},
        confusion=_confusion(found, shown),
        methods=METHODS,
        settings=settings_used(found.model),
        versions=versions(),
        shown_members=SHOWN_MEMBERS,
        listed_labels=_LISTED_LABELS,
        least_judged=MIN_CURVES,
    )
    return Report(html.encode(errors="replace"), side_by_side(drawn["overview"][:2]))


def _sheets(found: Findings) -> dict[str, Sheet]:
    """The figures that have something to show."""
    wanted = {
        "differences": len(found.members) > 1,
        "unit_targets": bool(found.targets),
        "unit_distances": min(trained_map(found).shape) > 1,
        "outliers": max(map(len, found.members.values())) >= MIN_CURVES,
        "k_evidence": bool(found.model.choice.k_evidence),
    }
    names = [name for name in figures.__all__ if wanted.get(name, True)]
    return {name: getattr(figures, name)(found) for name in names}


def _cluster_rows(found: Findings) -> dict[int, dict[str, Any]]:
    sizes, clusters = found.metrics["sizes"], found.assigned["cluster"].to_numpy()
    targets = pd.DataFrame(
        {name: np.asarray(found.targets[name]) for name in list(found.targets)[:3]},
        found.assigned.index,
    )
    means = targets.where(np.isfinite(targets)).groupby(clusters).mean()
    return {
        cluster: {
            "size": sizes[cluster],
            "share": sizes[cluster] / sum(sizes),
            "stability": stability,
            "typical": found.typical(cluster, _TYPICAL) if cluster in found.members else [],
            "means": {name: _number(means[name].get(cluster, np.nan)) for name in means},
        }
        for cluster, stability in wording.stabilities(found).items()
    }


def _spreads(found: Findings) -> dict[str, float | None]:
    """Each target's error if all curves were one cluster."""
    together = found.assigned["cluster"].to_numpy().clip(max=0)
    return {name: target_rmse(values, together) for name, values in found.targets.items()}


def _number(value: float) -> str:
    return "" if np.isnan(value) else f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def _flagged_ids(found: Findings, flag: str) -> list[str]:
    """The most unusual first."""
    rows = np.flatnonzero(flagged(found, flag))
    rows = rows[np.argsort(-found.column("novelty")[rows], kind="stable")]
    return [found.ids[row] for row in rows[:_LISTED_IDS]]


def _confusion(found: Findings, clusters: list[int]) -> pd.DataFrame | None:
    """Counts of all curves, one row for each of the commonest labels."""
    if found.labels is None or "ari" not in found.metrics:
        return None
    pairs = pd.DataFrame({"label": found.labels, "cluster": found.assigned["cluster"]})
    pairs = pairs[pairs["label"].notna() & (pairs["label"] != "")]
    commonest = pairs["label"].value_counts().sort_index().nlargest(_LISTED_LABELS).index
    counts = pairs[pairs["label"].isin(commonest)].value_counts().unstack(fill_value=0)
    table = pd.DataFrame(counts).reindex(columns=clusters, fill_value=0).sort_index()
    # Labels in the order of their main cluster put agreement on the diagonal.
    table = table.iloc[np.argsort(table.to_numpy().argmax(axis=1), kind="stable")]
    return table.rename(index=lambda label: f"{label:.15g}" if isinstance(label, float) else label)
