"""metrics.json: what was found, and how it scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from fdacore.diagnostics.scores import label_scores, silhouette, target_rmse
from fdacore.results.traits import differ_in_size_alone
from fdacore.settings.choice import Candidate
from fdacore.settings.options import typed_options
from fdacore.settings.tree import Recipe
from fdacore.settings.views import describe_view
from fdacore.smoothing.smoother import PROBLEMS
from fdacore.steps.base import Batch
from fdacore.steps.diagnose import FLAGS
from fdacore.steps.indices import IndicesStep
from fdacore.steps.model import Model
from fdacore.steps.smooth import fitted_curves, smoothed
from fdacore.steps.som import SomStep

# Curves with more points than this are series with gaps, not visits.
_FEW_VISITS = 40
_VIEWS_WITH_SIZE = ("raw", "centered", "values", "values-centered")
_SIZED_CURVES = 2000


def count_curves(model: Model, assigned: pd.DataFrame) -> dict[str, Any]:
    """From the `assigned_table` of all curves."""
    clusters, flags, problems = (
        assigned[name].to_numpy() for name in ("cluster", "flags", "problem")
    )
    recipe, numbers = model.choice.recipe, model.clusters.numbers
    reasons = zip(PROBLEMS[1:], np.bincount(problems)[1:].tolist(), strict=False)
    return {
        "n_curves": len(clusters),
        "verdict": model.choice.verdict,
        "k": len(numbers),
        "k_asked": recipe.k,
        "k_chosen": model.asked.k == "auto",
        "view": recipe.view,
        "method": recipe.method,
        "view_in_words": _compared(recipe),
        "recipe": typed_options(recipe),
        "clusters": sorted(numbers.tolist()),
        # By cluster number. After retraining, a number may be out of use.
        "sizes": np.bincount(clusters[clusters >= 0], minlength=numbers.max() + 1).tolist(),
        "flagged": {flag: int((flags >> bit & 1).sum()) for bit, flag in enumerate(FLAGS)},
        "channels_left_out": list(model.smooth.left_out),
        "unusable": {reason: count for reason, count in reasons if count},
    } | _by_cluster(model, assigned)


def _by_cluster(model: Model, assigned: pd.DataFrame) -> dict[str, Any]:
    """What a paper on sparse curves or a mixture model reports of each cluster."""
    if "posterior" not in assigned and "visits" not in assigned:
        return {}
    usable = assigned[assigned["cluster"] >= 0]

    def summed_up(values: "pd.Series[Any]", statistic: str) -> list[float | None]:
        found = values.groupby(usable["cluster"]).agg(statistic).astype(float).to_dict()
        return [found.get(number) for number in sorted(model.clusters.numbers.tolist())]

    facts: dict[str, Any] = {}
    visits = usable.get("visits")
    if visits is not None and visits.median() <= _FEW_VISITS:
        fewest, median, most = visits.quantile([0, 0.5, 1]).tolist()
        facts["visits"] = {"fewest": int(fewest), "median": median, "most": int(most)}
        facts["median_visits"] = summed_up(visits, "median")
        facts["median_follow_up"] = summed_up(
            usable["last_visit"] - usable["first_visit"], "median"
        )
    if "posterior" in usable:
        inferred = usable[usable["guided"] == 0] if "guided" in usable else usable
        facts["mean_posterior"] = summed_up(inferred["posterior"], "mean")
    return facts


def describe_fit(model: Model, sample: Batch) -> dict[str, Any]:
    """The evidence for a model, from its training sample."""
    sample, choice, step = fitted_curves(sample), model.choice, model.clusters
    som = sample.step(SomStep)
    scored = (
        sample.take(sample.data["guided"].to_numpy() == 0) if "guided" in sample.data else sample
    )
    facts = {name: fact for own in model.steps.values() for name, fact in own.facts().items()}
    return facts | {
        "silhouette": silhouette(scored.features, scored.data["cluster"].to_numpy()),
        "by_size": _are_by_size(model, sample),
        "stability": model.stability[np.argsort(step.numbers)].round(3).tolist(),
        "map": {
            "shape": list(som.map.shape),
            "quantisation_error": som.quantisation_error,
            "topographic_error": som.topographic_error,
        },
        "choice": {
            "score": choice.score,
            "repeatability": round(choice.repeatability, 3),
            "k_evidence": {str(k): value for k, value in choice.k_evidence.items()},
            "runners_up": [_offer(candidate) for candidate in choice.runners_up],
            "alternative": choice.alternative and _offer(choice.alternative),
        },
        "curves_used": {
            "choice": choice.n_curves,
            "fit": len(sample),
            "method": step.n_fitted,
            "index_reference": len(sample.step(IndicesStep).reference),
        },
    }


def _are_by_size(model: Model, sample: Batch) -> bool:
    """Whether clusters of plain, dense curves only part the large from the small."""
    recipe, (smoother, *others) = model.choice.recipe, model.smooth.smoothers
    is_plain = not (others or smoother.pooled or smoother.corrections or smoother.logarithm)
    if not is_plain or recipe.view not in _VIEWS_WITH_SIZE:
        return False
    some = sample.take(slice(_SIZED_CURVES))
    return differ_in_size_alone(smoothed(some)[0].on_grid(), some.data["cluster"].to_numpy())


def score_clusters(
    assigned: xr.Dataset | pd.DataFrame, labels: Any, targets: Mapping[str, ArrayLike]
) -> dict[str, Any]:
    """Against what the user knows. An empty label counts as unknown."""
    clusters = assigned["cluster"].to_numpy()
    scores: dict[str, Any] = {}
    if labels is not None:
        known = pd.Series(labels)
        scores |= label_scores(known.mask(known == ""), clusters)
    if targets:
        for key, groups in (("target_rmse", clusters), ("target_sd", clusters.clip(max=0))):
            scores[key] = {name: target_rmse(targets[name], groups) for name in targets}
    return scores


def _compared(recipe: Recipe) -> str:
    """The view in words, with any transform: dividing by the area takes the level away."""
    words = describe_view(recipe.view)
    if recipe.smoothing.transform == "area":
        return f"{words.removesuffix(', level included')}, each curve divided by its area"
    return f"{words}, on a log scale" if recipe.smoothing.transform == "log" else words


def _offer(candidate: Candidate) -> dict[str, Any]:
    recipe = candidate.recipe
    return {
        "view": recipe.view,
        "view_in_words": _compared(recipe),
        "method": recipe.method,
        "k": recipe.k,
        "score": candidate.score,
        "options": typed_options(recipe),
    }
