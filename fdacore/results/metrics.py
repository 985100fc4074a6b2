"""metrics.json: what was found, and how it scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from fdacore.diagnostics.scores import label_scores, silhouette, target_rmse
from fdacore.settings.choice import Candidate
from fdacore.settings.options import typed_options
from fdacore.settings.views import describe_view
from fdacore.smoothing.smoother import PROBLEMS
from fdacore.steps.base import Batch
from fdacore.steps.diagnose import FLAGS
from fdacore.steps.indices import IndicesStep
from fdacore.steps.model import Model
from fdacore.steps.smooth import fitted_curves
from fdacore.steps.som import SomStep

COUNTED = ("cluster", "flags", "problem")


def count_curves(model: Model, found: xr.Dataset) -> dict[str, Any]:
    """From the `COUNTED` variables of all curves."""
    clusters, flags, problems = (found[name].to_numpy() for name in COUNTED)
    recipe, numbers = model.choice.recipe, model.clusters.numbers
    reasons = zip(PROBLEMS[1:], np.bincount(problems)[1:].tolist(), strict=False)
    return {
        "n_curves": len(clusters),
        "verdict": model.choice.verdict,
        "k": len(numbers),
        "k_asked": recipe.k,
        "view": recipe.view,
        "method": recipe.method,
        "view_in_words": describe_view(recipe.view),
        "recipe": typed_options(recipe),
        "clusters": sorted(numbers.tolist()),
        # By cluster number. After retraining, a number may be out of use.
        "sizes": np.bincount(clusters[clusters >= 0], minlength=numbers.max() + 1).tolist(),
        "flagged": {flag: int((flags >> bit & 1).sum()) for bit, flag in enumerate(FLAGS)},
        "unusable": {reason: count for reason, count in reasons if count},
    }


def describe_fit(model: Model, sample: Batch) -> dict[str, Any]:
    """The evidence for a model, from its training sample."""
    sample, choice, step = fitted_curves(sample), model.choice, model.clusters
    som = sample.step(SomStep)
    facts = {name: fact for own in model.steps.values() for name, fact in own.facts().items()}
    return facts | {
        "silhouette": silhouette(sample.features, sample.data["cluster"].to_numpy()),
        "stability": model.diagnostics.stability[np.argsort(step.numbers)].round(3).tolist(),
        "map": {
            "shape": list(som.map.shape),
            "quantisation_error": som.quantisation_error,
            "topographic_error": som.topographic_error,
        },
        "choice": {
            "score": choice.score,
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


def score_clusters(
    found: xr.Dataset, labels: Any, targets: Mapping[str, ArrayLike]
) -> dict[str, Any]:
    """Against what the user knows. An empty label counts as unknown."""
    clusters = found["cluster"].to_numpy()
    scores: dict[str, Any] = {}
    if labels is not None:
        known = pd.Series(labels)
        scores |= label_scores(known.mask(known == ""), clusters)
    if targets:
        scores["target_rmse"] = {name: target_rmse(targets[name], clusters) for name in targets}
    return scores


def _offer(candidate: Candidate) -> dict[str, Any]:
    recipe = candidate.recipe
    return {
        "view": recipe.view,
        "view_in_words": describe_view(recipe.view),
        "method": recipe.method,
        "k": recipe.k,
        "score": candidate.score,
        "options": typed_options(recipe),
    }
