"""The answer in plain sentences."""

import numpy as np

from fdacore.figures.findings import Findings
from fdacore.reading.summary import counted, listed
from fdacore.report.pages import percent

# Hennig's guide for the Jaccard overlap, and Kaufman and Rousseeuw's for the silhouette.
_STABLE, _DOUBTFUL = 0.85, 0.6
_APART, _OVERLAPPING = 0.5, 0.25
_SURE = 0.8


def headline(found: Findings) -> str:
    k, curves = found.metrics["k"], counted(found.metrics["n_curves"], "curve")
    if k > 1:
        return f"{k} clusters in {curves}"
    return (
        f"No clear groups in {curves}"
        if found.model.asked.k == "auto"
        else f"One cluster of {curves}"
    )


def stability_word(stability: float) -> str:
    return "stable" if stability >= _STABLE else "fair" if stability >= _DOUBTFUL else "unstable"


def separation_word(silhouette: float) -> str:
    return "clear" if silhouette >= _APART else "partial" if silhouette >= _OVERLAPPING else "weak"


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
        spread = f"{', '.join(f'{size:,}' for size in sizes[:-1])} and {sizes[-1]:,}"
    else:
        spread = f"{min(sizes):,} to {max(sizes):,}"
    origin = "as you asked" if asked.k == metrics["k"] else "a number chosen from the data"
    if asked.k not in ("auto", metrics["k"]):
        origin = f"though you asked for {asked.k}"
    return f"{compared} They fall into {metrics['k']} clusters ({origin}), of {spread} curves."


def where(found: Findings) -> str:
    channel = found.channels[0]
    gaps = channel.difference
    x = gaps.lines.x
    place = gaps.lines.scale.words(x[gaps.peak], np.ptp(x))
    share = percent(gaps.between[gaps.peak] / (gaps.total[gaps.peak] or 1))
    within = f"in {channel.name}, " if len(found.channels) > 1 else ""
    lead = "along much of the axis, and most" if len(gaps.strong) > 0.6 * len(x) else "most"
    return (
        f"The clusters differ {lead} {within}near {place}, where they account for {share} of the"
        " variation between curves."
    )


def trust(found: Findings) -> str:
    stability = stabilities(found)
    weak = [str(cluster) for cluster, value in stability.items() if value < _DOUBTFUL]
    again = "when the clustering is repeated on part of the curves"
    if len(weak) == len(stability):
        sentences = [f"No cluster comes back reliably {again}: treat this grouping with caution."]
    elif weak:
        named = f"Clusters {listed(weak)} change" if len(weak) > 1 else f"Cluster {weak[0]} changes"
        sentences = [f"{named} a lot {again}, so rely on the others more."]
    else:
        how = "almost unchanged" if min(stability.values()) >= _STABLE else "with some changes"
        sentences = [f"Every cluster comes back {how} {again}."]
    if (silhouette := found.metrics["silhouette"]) is not None:
        sentences.append(
            {
                "clear": "The clusters stand clearly apart.",
                "partial": "The clusters touch, so curves near a border could go either way.",
                "weak": "The clusters overlap, and may be slices of one continuous range.",
            }[separation_word(silhouette)]
        )
    sure = percent(float((found.column("confidence") >= _SURE).mean()))
    return " ".join([*sentences, f"{sure} of the curves are placed with high confidence."])


def stabilities(found: Findings) -> dict[int, float]:
    numbers = np.sort(found.model.clusters.numbers).tolist()
    return dict(zip(numbers, found.metrics["stability"], strict=True))
