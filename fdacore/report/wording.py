"""The answer in plain sentences."""

import numpy as np

from fdacore.errors import counted
from fdacore.figures.channels import Difference
from fdacore.figures.findings import Findings
from fdacore.figures.style import shortened
from fdacore.report.pages import percent

# Hennig's guide for the Jaccard overlap, and Kaufman and Rousseeuw's for the silhouette.
_STABLE, _DOUBTFUL = 0.85, 0.6
_APART, _OVERLAPPING = 0.5, 0.25
_SURE = 0.8


def headline(found: Findings) -> str:
    k, total = found.metrics["k"], counted(found.metrics["n_curves"], "curve")
    if k > 1:
        return f"{k} clusters in {total}"
    return (
        f"No clear groups in {total}"
        if found.model.asked.k == "auto"
        else f"One cluster of {total}"
    )


def stability_word(stability: float) -> str:
    return "stable" if stability >= _STABLE else "fair" if stability >= _DOUBTFUL else "unstable"


def separation_word(silhouette: float) -> str:
    return "clear" if silhouette >= _APART else "partial" if silhouette >= _OVERLAPPING else "weak"


def curves(found: Findings) -> str:
    """For curves that were read from no file."""
    x, scale = found.channels[0].measured.x, found.channels[0].measured.scale
    first, last = (scale.words(place, x) for place in (x[0], x[-1]))
    return f"{counted(len(found.assigned), 'curve')} on {len(x):,} points, from {first} to {last}."


def groups(found: Findings) -> str:
    metrics, asked = found.metrics, found.model.asked
    compared = f"The curves were compared on {metrics['view_in_words']}."
    if metrics["k"] == 1:
        why = (
            "No split into groups was well supported" if asked.k == "auto" else "No split was made"
        )
        return f"{compared} {why}, so they form one cluster."
    sizes = [size for size in metrics["sizes"] if size]
    if len(sizes) <= 6:
        spread = _joined([f"{size:,}" for size in sizes])
    else:
        spread = f"{min(sizes):,} to {max(sizes):,}"
    origin = "as you asked" if asked.k == metrics["k"] else "a number chosen from the data"
    if asked.k not in ("auto", metrics["k"]):
        origin = f"though you asked for {asked.k}"
    return f"{compared} They fall into {metrics['k']} clusters ({origin}), of {spread} curves."


def where(found: Findings) -> str:
    channel = found.channels[0]
    gaps, fine = channel.difference, channel.fine_difference
    within = f"in the channel {shortened(channel.name, 60)}, " if len(found.channels) > 1 else ""
    lead = "along much of the axis, and most" if gaps.strong.mean() > 0.6 else "most"
    sentence = (
        f"The clusters differ {lead} {within}near {gaps.place}, where they account for"
        f" {_explained(gaps)} of the variation between curves."
    )
    if fine is None:
        return sentence
    return (
        f"{sentence} In curvature, which brings out narrow peaks and bends, they differ most near"
        f" {fine.place} ({_explained(fine)})."
    )


def _joined(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}"


def _explained(gaps: Difference) -> str:
    return percent(gaps.between[gaps.peak] / (gaps.total[gaps.peak] or 1))


def trust(found: Findings) -> str:
    stability = stabilities(found)
    weak = [str(cluster) for cluster, value in stability.items() if value < _DOUBTFUL]
    again = "when the clustering is repeated on part of the curves"
    if len(weak) == len(stability):
        sentences = [f"No cluster comes back reliably {again}: treat this grouping with caution."]
    elif weak:
        named = (
            f"Clusters {_joined(weak)} change" if len(weak) > 1 else f"Cluster {weak[0]} changes"
        )
        if len(weak) > 5:
            named = f"{len(weak)} of the {len(stability)} clusters change"
        sentences = [f"{named} a lot {again}, so rely on the others more."]
    else:
        how = "almost unchanged" if min(stability.values()) >= _STABLE else "with some changes"
        sentences = [f"Every cluster comes back {how} {again}."]
    if found.channels[0].is_sparse:
        sparse = "The curves are sparse, so their shapes are largely estimated, and the clusters"
        return f"{sentences[0]} {sparse} look more distinct than the measurements alone would show."
    if (silhouette := found.metrics["silhouette"]) is not None:
        sentences.append(
            {
                "clear": "The clusters stand clearly apart.",
                "partial": "The clusters touch, so curves near a border could go either way.",
                "weak": "The clusters overlap, and may be slices of one continuous range.",
            }[separation_word(silhouette)]
        )
    sure = (found.column("confidence") >= _SURE).mean()
    return " ".join(
        [*sentences, f"About {sure:.0%} of the curves are placed with high confidence."]
    )


def stabilities(found: Findings) -> dict[int, float]:
    numbers = np.sort(found.model.clusters.numbers).tolist()
    return dict(zip(numbers, np.round(found.metrics["stability"], 2).tolist(), strict=True))
