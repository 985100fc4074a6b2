"""A flow's result in a few lines, for the terminal and for Prefect's UI. No Prefect."""

from collections.abc import Iterator, Mapping
from typing import Any

from fdacore.errors import counted, listed
from fdacore.results import verdict
from fdacore.results.text import number, spanned
from fdacore.settings.methods import METHODS


def summary(metrics: Mapping[str, Any]) -> Iterator[str]:
    yield f"{verdict.headline(metrics)}. {verdict.meaning(metrics)}".strip()
    yield from ("", *metrics["read"], "")
    method = METHODS[metrics["method"]]
    if metrics["k"] > 1:
        sizes = listed([f"{metrics['sizes'][own]:,}" for own in metrics["clusters"]], 20)
        yield f"{metrics['k']} clusters, of sizes {sizes}, by {method.description}."
    if guide := metrics.get("guide"):
        yield f"Their classes: {listed([name for name in guide['names'] if name], 20)}."
        if doubtful := len(guide["doubtful"]):
            yield f"The known class looks wrong for {counted(doubtful, 'curve')}: see the report."
    if verdict.has_view(metrics):
        yield f"The curves were compared on {metrics['view_in_words']}."
    yield f"Recipe: {metrics['recipe']}"
    if "stability" in metrics and metrics["k"] > 1:
        what = "Stability of the clusters"
        if metrics["verdict"] == "segments":
            what = "How well the same slices come back"
        yield f"{what}: {spanned(metrics['stability'], '{:.2f}'.format)} (1 is best)."
        yield verdict.explained(metrics)
    if fit := metrics.get("mixture"):
        entropy = "" if fit["entropy"] is None else f", entropy {fit['entropy']:.2f}"
        yield f"Log-likelihood {fit['log_likelihood']:,.1f}, BIC {fit['bic']:,.1f}{entropy}."
    if other := metrics.get("choice", {}).get("alternative"):
        yield f"A different grouping, on {other['view_in_words']}: {other['options']}"
    yield from _notes(metrics)
    yield from whereabouts(metrics)


def comparison_summary(metrics: Mapping[str, Any]) -> Iterator[str]:
    yield from (*metrics["read"], "", *metrics["first_rows"], "")
    yield (
        f"Tried {counted(metrics['n_candidates'], 'candidate')} on {metrics['n_compared']:,} of the"
        f" {metrics['n_curves']:,} curves; {metrics['n_failed']:,} failed."
    )
    yield metrics["ranking"]
    yield f"To run one, give its --view and --method with: {metrics['recipe']}"
    yield from whereabouts(metrics)


def reproduction_summary(metrics: Mapping[str, Any]) -> Iterator[str]:
    verdicts = ", ".join(f"{count} {word}" for word, count in metrics["verdicts"].items())
    yield f"Published rows: {verdicts}. reproduction.md has the tables and the causes."
    if metrics["skipped"]:
        yield f"Skipped, since --data did not supply them: {', '.join(metrics['skipped'])}."
    yield from whereabouts(metrics)


def whereabouts(metrics: Mapping[str, Any]) -> Iterator[str]:
    yield ""
    if metrics["earlier_result"]:
        yield f"The earlier result was moved to {metrics['earlier_result']}"
    yield f"Results: {metrics['out']}"


def _notes(metrics: Mapping[str, Any]) -> Iterator[str]:
    if empty := metrics["k_asked"] - metrics["k"]:
        yield f"The method left {empty} of {metrics['k_asked']} clusters empty."
    usable = metrics["n_curves"] - sum(metrics["unusable"].values())
    if (fitted := metrics.get("curves_used", {}).get("fit", usable)) < usable:
        yield f"Fitted on a random sample of {fitted:,} curves, then applied to all."
    yield from verdict.cautions(metrics)
    if flagged := [
        f"{n:,} {flag.replace('_', ' ')}" for flag, n in metrics["flagged"].items() if n
    ]:
        yield f"Flags: {', '.join(flagged)}."
    if "ari" in metrics:
        yield (
            "Against the labels: "
            + ", ".join(
                f"{title} {metrics[key]:.3f}"
                for key, title in (("ari", "ARI"), ("rand", "Rand"), ("purity", "purity"))
            )
            + "."
        )
    if known := [
        f"{name} {number(error)} ({number(metrics['target_sd'][name])} without clusters)"
        for name, error in metrics.get("target_rmse", {}).items()
        if error is not None
    ]:
        yield f"RMS error of each target about its cluster's mean: {', '.join(known)}."
