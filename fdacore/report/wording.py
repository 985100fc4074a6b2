"""The sentences of the report's opening that need the curves themselves."""

import numpy as np

from fdacore.errors import counted, listed
from fdacore.results.assigned import scored_curves
from fdacore.results.assignments import cluster_names
from fdacore.results.channels import Difference
from fdacore.results.findings import Findings
from fdacore.results.text import joined, number, numbers_apart, percent, shortened
from fdacore.results.verdict import DOUBTFUL, STABLE

_SURE = 0.8
_NAMED_TARGETS = 3
_AGREEMENT = ((0.8, "closely"), (0.3, "in part"), (0.05, "weakly"), (-np.inf, "hardly at all"))


def curves(found: Findings) -> str:
    """For curves that were read from no file."""
    x, abscissa = found.channels[0].measured.x, found.channels[0].measured.abscissa
    first, last = (abscissa.words(place) for place in (x[0], x[-1]))
    points = "" if found.is_sparse else f" on {len(x):,} points"
    return f"{counted(len(found.assigned), 'curve')}{points}, from {first} to {last}."


def sizes(found: Findings) -> str:
    metrics, asked = found.metrics, found.model.asked
    counts = [size for size in metrics["sizes"] if size]
    spread = joined([f"{size:,}" for size in counts])
    if len(counts) > 6:
        spread = f"{min(counts):,} to {max(counts):,}"
    origin = "Their number was chosen from the data."
    if "guide" in metrics:
        names = [f"{shortened(name, 40)} ({n})" for n, name in cluster_names(found.model).items()]
        origin = f"They are the classes {listed(names)}."
    elif asked.k != "auto":
        origin = f"You asked for {asked.k}."
    return f"The clusters hold {spread} curves. {origin}"


def where(found: Findings) -> list[str]:
    """What differs, where, and which cluster is higher: in the measured values first."""
    channel = found.channels[0]
    difference = channel.measured_difference
    means = difference.means.values[:, difference.peak]
    high, low = numbers_apart(float(np.nanmax(means)), float(np.nanmin(means)))
    top, bottom = _extremes(difference)
    units = f" {difference.means.units}".rstrip()
    what = "estimated means" if found.is_sparse else "measured values"
    lead = "along much of the axis, and most" if difference.strong.mean() > 0.6 else "most"
    sentences = [
        f"the {what} differ {lead} near {difference.place}, where cluster {top} is highest"
        f" (mean {high}{units}) and cluster {bottom} lowest ({low}{units}); the clusters explain"
        f" {percent(difference.peak_share)} of the variance there."
    ]
    if trait := channel.trait:
        order = sorted(trait.medians, key=trait.medians.__getitem__)
        low, high = numbers_apart(trait.medians[order[0]], trait.medians[order[-1]])
        if trait.name == "timing":
            low, high = (
                difference.means.abscissa.words(trait.medians[order[end]]) for end in (0, -1)
            )
        lead = f"the clusters differ more in {trait.name} ({trait.meaning}) than at any one place"
        sentences = [
            f"{lead}: from a median of {low} in cluster {order[0]}"
            f" to {high} in cluster {order[-1]}.",
            sentences[0][0].upper() + sentences[0][1:],
        ]
    first = f'In the channel "{channel.short_name}", ' * bool(channel.short_name) + sentences[0]
    sentences[0] = first[0].upper() + first[1:]
    for other, note in (
        (channel.compared_difference, "which was compared"),
        (channel.curvature_difference, "which brings out narrow peaks"),
    ):
        if other:
            top, bottom = _extremes(other)
            which = f"cluster {top} is highest, and cluster {bottom} lowest"
            if "curvature" in other.means.quantity:  # A peak has the lowest curvature.
                which = f"cluster {bottom} is lowest, as at a peak, and cluster {top} highest"
            sentences.append(
                f"In {other.means.quantity}, {note}, they differ most near {other.place}"
                f" ({percent(other.peak_share)}): {which}."
            )
    return sentences


def known(found: Findings) -> list[str]:
    """How the clusters relate to the label and the first targets."""
    metrics, sentences = found.metrics, []
    if "ari" in metrics:
        ari = metrics["ari"]
        how = next(words for least, words in _AGREEMENT if ari >= least)
        lead = f"match your labels {how}"
        labels = scored_curves(found.assigned)["label"].dropna()
        shares = labels[labels != ""].value_counts(normalize=True)
        # The ARI of pure clusters is low if each label has several of them.
        is_pure = 1 - metrics["purity"] <= (1 - shares.max()) / 3
        if 0.05 <= ari < 0.8 and is_pure and metrics["k"] > len(shares):
            lead = "mostly keep your labels apart, and split them further"
        sentences.append(
            f"The clusters {lead}: {percent(metrics['purity'])} of the curves"
            f" carry their cluster's commonest label (ARI {ari:.2f}, where 0 is chance and 1 is"
            " perfect)."
        )
    for name, means in list(found.target_means.items())[:_NAMED_TARGETS]:
        if spread := metrics["target_sd"][name]:
            low, high = numbers_apart(means.min(), means.max())
            share = max(1 - (metrics["target_rmse"][name] / spread) ** 2, 0)
            sentences.append(
                f"Mean {shortened(name, 60)} runs from {low} in cluster {means.idxmin()} to {high}"
                f" in cluster {means.idxmax()} ({percent(share)} of its variance)."
            )
    return sentences


def trust(found: Findings) -> str:
    metrics = found.metrics
    segments = metrics["verdict"] == "segments"
    stability = dict(zip(metrics["clusters"], metrics["stability"], strict=True))
    weak = [str(cluster) for cluster, value in stability.items() if value < DOUBTFUL]
    again = "when the clustering is repeated on part of the curves"
    if segments:
        how = "stay in much the same place" if min(stability.values()) >= STABLE else "shift"
        sentence = (
            f"The borders {'' if 'guide' in metrics else 'are a convention, and '}{how} {again}."
        )
    elif len(weak) == len(stability):
        sentence = f"The gaps do not settle who belongs where: each cluster changes a lot {again}."
        if metrics["verdict"] is None:
            sentence = f"No cluster comes back reliably {again}: treat this grouping with caution."
    elif weak:
        named = f"Clusters {joined(weak)} change" if len(weak) > 1 else f"Cluster {weak[0]} changes"
        if len(weak) > 5:
            named = f"{len(weak)} of the {len(stability)} clusters change"
        sentence = f"{named} a lot {again}, so rely on the others more."
    else:
        how = "almost unchanged" if min(stability.values()) >= STABLE else "with some changes"
        sentence = f"Every cluster comes back {how} {again}."
    sure = percent((found.assigned["confidence"] >= _SURE).sum() / sum(metrics["sizes"]))
    placed = "lie well away from a border" if segments else "are placed with high confidence"
    return f"{sentence} {sure} of the curves {placed} (confidence {number(_SURE)} or more)."


def _extremes(difference: Difference) -> tuple[int, int]:
    """The highest and the lowest cluster at the peak."""
    means, clusters = difference.means.values[:, difference.peak], difference.clusters
    return int(clusters[np.nanargmax(means)]), int(clusters[np.nanargmin(means)])
