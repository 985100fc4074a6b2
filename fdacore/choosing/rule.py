"""Settle what the user left at auto: standardised curves, k-means, and k by the silhouette."""

from fdacore.choosing.choice import Choice
from fdacore.curves import axis_values
from fdacore.errors import InputError
from fdacore.methods.base import Problem
from fdacore.methods.driver import fit_method
from fdacore.scores import silhouette
from fdacore.settings.tree import Recipe
from fdacore.smoothing.smoother import resolve
from fdacore.steps.base import Batch
from fdacore.steps.cholesky import fit_cholesky
from fdacore.steps.indices import fit_indices
from fdacore.steps.smooth import fit_smooth, fitted_curves, locating_rows

CHOICE_CURVES = 1000


def choose(sample: Batch, asked: Recipe) -> Choice:
    """`sample` holds the signal alone, in draw order.

    With the view and the method named, the smoothing must not depend on k, so that a new k leaves
    the steps before the map cached. Each cluster's stability is measured by the cluster step.
    """
    with locating_rows(sample):
        smoothing = resolve(
            axis_values(sample.data), sample.data["signal"].to_numpy(), asked.smoothing
        )
    recipe = asked.model_copy(
        update={
            "smoothing": smoothing,
            "view": "standardized" if asked.view == "auto" else asked.view,
            "method": "kmeans" if asked.method == "auto" else asked.method,
        }
    )
    if recipe.k != "auto":
        return Choice(recipe=recipe, n_curves=len(sample))
    batch = sample.take(slice(CHOICE_CURVES))
    batch = fitted_curves(batch.then(fit_smooth(batch, recipe.for_smooth())))
    batch = batch.then(fit_cholesky(batch, recipe.for_cholesky()))
    features = batch.then(fit_indices(batch, recipe.for_indices())).features
    evidence = {1: 0.0}
    for k in range(2, 9):
        try:
            fitted = fit_method(recipe.method, Problem(features, k, recipe.seed, recipe.tuning))
        except InputError:
            break
        evidence[k] = silhouette(features, fitted.assign(features)) or 0.0
    recipe = recipe.model_copy(update={"k": max(evidence, key=evidence.__getitem__)})
    return Choice(recipe=recipe, n_curves=len(features), k_evidence=evidence)
