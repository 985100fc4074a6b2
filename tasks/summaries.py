"""A flow's result in a few lines, for the terminal and for Prefect's UI. No Prefect."""

from collections.abc import Iterator, Mapping
from typing import Any

from fdacore.errors import counted, listed
from fdacore.settings.methods import METHODS


def summary(metrics: Mapping[str, Any]) -> Iterator[str]:
    yield from metrics["read"]
    yield ""
    method = METHODS[metrics["method"]].description
    if metrics["k"] == 1:
        yield (
            "One cluster: no clear groups."
            if metrics.get("choice", {}).get("k_evidence")
            else "One cluster."
        )
    else:
        sizes = listed([f"{size:,}" for size in metrics["sizes"]], 20)
        yield f"{metrics['k']} clusters, of sizes {sizes}, by {method}."
    yield f"The curves were compared on {metrics['view_in_words']}."
    yield f"Recipe: {metrics['recipe']}"
    if "stability" in metrics and metrics["k"] > 1:
        low, high = min(metrics["stability"]), max(metrics["stability"])
        yield f"Stability of the clusters: {low:.2f} to {high:.2f} (1 is best)."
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
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in metrics["verdicts"].items())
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
    for reason, count in metrics["unusable"].items():
        yield f"{counted(count, 'curve')} got cluster -1: {reason}."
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
    errors = metrics.get("target_rmse", {})
    if known := [f"{name} {error:.3g}" for name, error in errors.items() if error is not None]:
        yield f"RMS error of each target about its cluster's mean: {', '.join(known)}."
