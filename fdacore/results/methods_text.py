"""A methods paragraph for a paper, with its references."""

import re
from collections.abc import Iterator
from typing import Any

from fdacore import __version__
from fdacore.errors import counted
from fdacore.results.findings import Findings
from fdacore.results.references import METHOD_TERMS, REFERENCES, VIEW_TERMS
from fdacore.results.text import joined, number, percent, spanned
from fdacore.results.verdict import has_view, why_one_cluster
from fdacore.settings.methods import METHODS
from fdacore.settings.views import INDEX_VIEWS, describe_view

_VERDICTS = {
    "groups": "This supported distinct groups.",
    "segments": "This did not support distinct groups, so the clusters are descriptive segments, of"
    " a continuum or of groups that overlap.",
}
_GAP_TEST = (
    "Neighbouring clusters were tested for a gap by the share of nearest-neighbour links that cross"
    " their boundary, and by the dip test on their discriminant axis (Hartigan and Hartigan, 1985)."
)
_MIXTURE_GAP_TEST = (
    "The mixture was compared with the best single population by BIC and Vuong's test, and its"
    " clusters were tested for a valley between them."
)
_SCORE = (
    "by scoring spectral cuts of nearest-neighbour graphs for leave-one-out predictability,"
    " separation, neighbour agreement and balance"
)


def methods_text(found: Findings) -> dict[str, Any]:
    """The metrics `methods` and `references`."""
    parts = (_data, _smoothing, _clustering, _assessment)
    text = " ".join(sentence for part in parts for sentence in part(found))
    cited = sorted(key for key in REFERENCES if re.search(rf"[(;] ?{re.escape(key)}", text))
    return {"methods": text, "references": [REFERENCES[key] for key in cited]}


def _data(found: Findings) -> Iterator[str]:
    metrics, model = found.metrics, found.model
    usable, channels = sum(metrics["sizes"]), len(model.smooth.channels)
    size = f"{len(model.smooth.axis):,} points"
    if visits := metrics.get("visits"):
        size = (
            f"median {number(visits['median'])} visits, range {visits['fewest']}-{visits['most']}"
        )
    size += f", {channels} channels" * (channels > 1)
    yield f"We analysed {counted(usable, 'curve')} ({size}) with fdacore {__version__}."
    if unusable := metrics["n_curves"] - usable:
        yield f"We excluded {counted(unusable, 'further curve')} that could not be fitted."
    if cut := model.reading.cut:
        yield f"The series had been cut into one curve a {cut}."
    if model.reading.lengths == "stretch":
        yield "Each curve's axis had been normalised to run from 0 to 100%."
    if column := model.reading.average:
        yield f"Curves with the same {column} had been averaged."
    if left_out := metrics["channels_left_out"]:
        yield f"We excluded {counted(len(left_out), 'channel')} that too few curves had."
    if ranges := model.choice.recipe.smoothing.intervals:
        kept = joined([f"{low:g} to {high:g}" for low, high in ranges])
        yield f"The axis was restricted to {kept} {model.smooth.axis_units}".strip() + "."


def _smoothing(found: Findings) -> Iterator[str]:
    used = found.model.choice.recipe.smoothing
    kind = "cubic B-splines" if used.basis == "bspline" else "Fourier functions"
    basis = f"{found.model.smooth.smoothers[0].basis.size} {kind}"
    if used.transform == "log":
        yield "Values were replaced by their natural logarithms."
    if has_view(found.metrics) and used.fit == "pooled":
        yield f"Curves were fitted jointly by a mixed-effects model on {basis} (Rice and Wu, 2001)."
    elif has_view(found.metrics):
        yield (
            f"Each curve was fitted on {basis} by least squares, with a roughness penalty of"
            f" {number(float(used.penalty))} on its second derivative (Ramsay and Silverman, 2005)."
        )
        if used.derivative_penalty:
            penalty = number(float(used.derivative_penalty))
            yield f"Derivatives were taken from a second fit, with a penalty of {penalty}."
    corrections = {
        "baseline removal": used.baseline,
        "shift registration": used.registration,
        "multiplicative scatter correction (Geladi et al., 1985)": used.scatter,
        "normalisation to unit area": used.transform == "area",
    }
    if applied := [name for name, wanted in corrections.items() if wanted]:
        yield f"We applied {joined(applied)}."


def _clustering(found: Findings) -> Iterator[str]:
    metrics = found.metrics
    view, method = metrics["view"], metrics["method"]
    terms = VIEW_TERMS.get(view, describe_view(view))
    if view in INDEX_VIEWS:
        terms = f"their epigraph and hypograph indices, as {view} (Pulido et al., 2021)"
    how = METHOD_TERMS.get(method, METHODS[method].description)
    if not has_view(metrics):
        yield f"The model was {how}."
        how = "their posterior probabilities"
    elif metrics["k"] > 1:
        yield f"Curves were compared on {terms}."
    if metrics["k"] == 1:
        if found.model.choice.k_evidence:
            yield f"We searched for clusters {_criterion(found)}."
        yield f"{why_one_cluster(metrics)}, so they were treated as one population."
        return
    yield f"The curves were partitioned into {metrics['k']} clusters by {how}."
    if guide := metrics.get("guide"):
        use = "weighted the representations by their marginal likelihood"
        if not has_view(metrics):
            use = f"chose a mixture of {metrics['mixture']['k']} components and gave each a class"
        yield f"The known classes of {guide['n_guided']:,} curves, which entered no score, {use}."
    else:
        yield from _choice(found)
    if (fitted := metrics["curves_used"]["method"]) < sum(metrics["sizes"]):
        yield f"The method was fitted on {fitted:,} of the curves, and then assigned the rest."


def _choice(found: Findings) -> Iterator[str]:
    asked, names = found.model.asked, []
    if asked.view == "auto" and _criterion(found) == _SCORE:
        names.append("the representation")
    if asked.k == "auto":
        names.append("the number of clusters")
    if names:
        yield f"We selected {joined(names)} without labels, {_criterion(found)}."


def _criterion(found: Findings) -> str:
    if not has_view(found.metrics):
        return "by the Bayesian information criterion (BIC)"
    return "by the variance explained" if found.model.choice.score is None else _SCORE


def _assessment(found: Findings) -> Iterator[str]:
    metrics = found.metrics
    if metrics["k"] == 1:
        return
    if metrics["verdict"] in _VERDICTS:
        yield _GAP_TEST if has_view(metrics) else _MIXTURE_GAP_TEST
        yield _VERDICTS[metrics["verdict"]]
    if mixture := metrics.get("mixture"):
        yield (
            f"The log-likelihood was {mixture['log_likelihood']:.1f}, BIC {mixture['bic']:.1f}"
            f" and relative entropy {mixture['entropy']:.2f}."
        )
    jaccard = spanned(metrics["stability"], "{:.2f}".format)
    capped = (found.model.stability < found.model.diagnostics.stability).any()
    cap = ", capped at the overlap expected if the selection were repeated" * bool(capped)
    yield f"Stability (mean Jaccard index under subsampling; Hennig, 2007{cap}) was {jaccard}."
    shares = list(metrics["explained_variance"].values())
    explained = spanned(shares, percent)
    by_channel = ", by channel" * (len(shares) > 1)
    yield f"The clusters explained {explained} of the variance of the measured values{by_channel}."
