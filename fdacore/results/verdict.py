"""The verdict and its evidence in words, from the metrics alone. Nothing heavy is imported."""

import shlex
from collections.abc import Mapping
from typing import Any

from fdacore.errors import counted, listed
from fdacore.results.text import (
    CHANNEL_LETTERS,
    joined,
    number,
    percent,
    shortened,
    shortened_apart,
    spanned,
)

Metrics = Mapping[str, Any]

# Hennig's guide for the Jaccard overlap.
STABLE, DOUBTFUL = 0.85, 0.6
_NAMED_CHANNELS = 4
# Kass and Raftery call a smaller difference no strong evidence.
_STRONG_BIC = 6


def headline(metrics: Metrics) -> str:
    k, curves = metrics["k"], counted(sum(metrics["sizes"]), "curve")
    kind = metrics["verdict"] if k > 1 and metrics["verdict"] else "clusters"
    if _is_prediction(metrics):
        return f"Assigned {curves} to the model's {f'{k} {kind}' if k > 1 else 'one cluster'}"
    if k == 1:
        return (
            f"No clear groups in {curves}" if _was_searched(metrics) else f"One cluster of {curves}"
        )
    count = f"{k} guided" if "guide" in metrics else k
    if kind == "segments":
        return f"{count} segments of {curves}, with no clear gaps"
    return f"{count} {kind} in {curves}"


def meaning(metrics: Metrics) -> str:
    """What the verdict allows a reader to conclude; empty for a model that has none."""
    if _is_prediction(metrics):
        return "The new curves were not tested for groups of their own."
    if metrics["k"] == 1:
        return f"{why_one_cluster(metrics)}, so they form one cluster."
    parts = (_about_gaps, _about_one_population, _about_repeats, _about_size)
    return " ".join(filter(None, (part(metrics) for part in parts)))


def _about_one_population(metrics: Metrics) -> str:
    mixture = metrics.get("mixture", {}) if "guide" not in metrics else {}
    single = next((fit["bic"] for fit in mixture.get("by_k", ()) if fit["k"] == 1), None)
    if single is None or (margin := single - mixture["bic"]) >= _STRONG_BIC:
        return ""
    if margin < 0:
        return f"A single population fits better: its BIC is {-margin:,.1f} lower."
    return f"A single population fits nearly as well: its BIC is only {margin:.1f} higher."


def _about_repeats(metrics: Metrics) -> str:
    if not (follows := metrics.get("follows")):
        return ""
    column, together = shortened(follows["column"], 60), percent(follows["together"])
    if column == "series":
        is_scaled = "--transform area" in metrics["recipe"]
        shapes = "" if is_scaled else "; to compare shapes whatever their size, --transform area"
        return (
            f"They mostly tell the series apart: {together} of the pairs of curves from one series"
            f" share a cluster. To cluster the series themselves, give --average series{shapes}."
        )
    return (
        f"But they mostly repeat the column {column}, which has {follows['n_values']:,} values."
        f" If curves that share a value are replicates, give --average {shlex.quote(column)}."
    )


def _about_size(metrics: Metrics) -> str:
    if not metrics.get("by_size") or "follows" in metrics or "guide" in metrics:
        return ""
    return "The clusters differ mainly in size. To compare shapes instead, give --transform area."


def _about_gaps(metrics: Metrics) -> str:
    k, verdict = metrics["k"], metrics["verdict"]
    if verdict == "groups":
        # The verdict needs most of the k - 1 pairs of neighbours, which up to k = 3 is all.
        which = "the clusters" if k <= 3 else "all or most of the clusters"
        return f"Gaps part {which}: they are distinct groups, not slices of one range."
    if verdict != "segments":
        return ""
    no_gaps = "No clear gap parts the two" if k == 2 else "Gaps do not part most of the"
    if "guide" in metrics:
        return f"{no_gaps} classes: their borders rest on the curves you named."
    return (
        f"{no_gaps} clusters, so read them as slices of one continuous range, or of groups that"
        " overlap: useful as a summary, but no evidence of distinct kinds."
    )


def why_one_cluster(metrics: Metrics) -> str:
    if _was_searched(metrics):
        return "No split of the curves was well supported"
    if metrics["k_chosen"]:
        return "The curves were too few or too alike to search for groups"
    return "The curves were not split"


def has_view(metrics: Metrics) -> bool:
    """The mixed-effects mixture reads the visits themselves."""
    return bool(metrics["method"] != "mixed-effects")


def stability_word(metrics: Metrics, stability: float) -> str:
    """A cut through a continuum may repeat well, but that makes no stable group."""
    words = ("unstable", "fair", "stable")
    if metrics["verdict"] == "segments":
        words = ("arbitrary", "shifts", "repeats")
    return words[(stability >= DOUBTFUL) + (stability >= STABLE)]


def explained(metrics: Metrics) -> str:
    """How much of the measured variance lies between the clusters, and in which channels."""
    shares = sorted(metrics["explained_variance"].items(), key=lambda pair: -pair[1])
    lead = "Over the whole axis, the clusters explain"
    if len(shares) == 1:
        return f"{lead} {percent(shares[0][1])} of the measured variance."
    names = shortened_apart([name for name, _ in shares], CHANNEL_LETTERS)
    named = [f"{percent(share)} in {name}" for name, (_, share) in zip(names, shares, strict=True)]
    if len(rest := shares[_NAMED_CHANNELS:]) > 1:
        named[_NAMED_CHANNELS:] = [f"at most {percent(rest[0][1])} in the other {len(rest)}"]
    return f"{lead} this much of the measured variance: {joined(named)}."


def cautions(metrics: Metrics) -> list[str]:
    """What was left out or is thin, in sentences."""
    sentences = []
    if visits := metrics.get("visits"):
        spread = spanned([visits["fewest"], visits["most"]], number)
        usual = f" (median {number(visits['median'])})" * (visits["fewest"] < visits["most"])
        sentences.append(f"Each curve has {spread} visit{'s' * (visits['most'] > 1)}{usual}.")
    if left_out := metrics.get("channels_left_out"):
        sentences.append(f"Channels left out, since too few curves have them: {listed(left_out)}.")
    if derived := metrics.get("mixture", {}).get("derived_channels"):
        sentences.append(f"Channels left out, since others determine them: {listed(derived)}.")
    if count := sum(metrics["unusable"].values()):
        names = [shortened(name, 60) for name in metrics.get("first_unusable", ())[:5]]
        names += [f"{count - len(names):,} more"] * (0 < len(names) < count)
        which = f": {joined(names)}" if names else ""
        sentences.append(f"{counted(count, 'curve')} could not be used (cluster -1){which}.")
        for reason, own in metrics["unusable"].items():
            sentences.append(f"The reason{f' for {own:,}' * (own < count)}: {reason}.")
    if guide := metrics.get("guide"):
        column = f" in the column {guide['column']}" if guide["column"] else ""
        sentences.append(
            f"The run was guided by the known classes of {counted(guide['n_guided'], 'curve')}"
            f"{column}. Scores leave those curves out."
        )
    return sentences


def _was_searched(metrics: Metrics) -> bool:
    """Whether any number of clusters was tried."""
    return bool(metrics["choice"]["k_evidence"])


def _is_prediction(metrics: Metrics) -> bool:
    """The verdict is then the model's, and says nothing of these curves."""
    return "choice" not in metrics
