"""Whether a batch of curves differs from a model's training sample."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from scipy.stats import hypergeom, mannwhitneyu

from fdacore.compute.arrays import Floats
from fdacore.diagnostics.neighbours import STORED_CURVES
from fdacore.indices.smoothed import reference_of
from fdacore.steps.base import Batch
from fdacore.steps.indices import ORDERS, IndicesStep
from fdacore.steps.model import Model

# The chance of a false alarm from each kind of test. Together they stay well under 5%.
RANK_ALARMS = 0.02
SHARE_ALARMS = 0.01
_SUBJECTS = ("values", "slopes", "curvatures")


def find_drift(model: Model, computed: xr.Dataset) -> list[str]:
    """What has changed, in words, from what the model's steps computed for some usable curves."""
    features = Batch(computed).features
    return [*_shifts(model, computed["coefficients"].to_numpy()), *_changed_shares(model, features)]


def _shifts(model: Model, coefficients: Floats) -> Iterator[str]:
    """Wilcoxon's rank-sum test on the MEI of the curves and their derivatives.

    Each MEI is taken within both samples together. Against the training curves alone, each of those
    would count itself, and a small training sample would differ from any batch.
    """
    smooth, training = model.smooth, model.step(IndicesStep).reference
    level = RANK_ALARMS / (len(ORDERS) * len(smooth.channels))
    for channel, smoother in enumerate(smooth.smoothers):
        both = smoother.restore(np.concatenate([coefficients[:, channel], training[:, channel]]))
        where = f" of {smooth.channels[channel]}" if len(smooth.channels) > 1 else ""
        for order, subject in zip(ORDERS, _SUBJECTS, strict=True):
            reference = reference_of(both, order, both.weights)
            mei = reference.modified_indices(reference.values)["MEI"]
            new, old = np.split(mei, [len(coefficients)])
            test = mannwhitneyu(new, old, method="asymptotic")
            if test.pvalue < level:
                side = "higher" if test.statistic > len(new) * len(old) / 2 else "lower"
                yield f"the {subject}{where} are {side} than in training (p = {test.pvalue:.1g})"


def _changed_shares(model: Model, features: Floats) -> Iterator[str]:
    """Fisher's exact test of each cluster against the rest.

    A curve counts for the cluster of its nearest other training curve. Its own would not do, since
    the clusters were drawn around the training curves.
    """
    numbers, stored = model.clusters.numbers, model.diagnostics.neighbours
    # Past these, the stored curves are no random sample: they fill up the small clusters.
    batch, training = (
        numbers[stored.clusters[stored.view.search(rows, 1)[0][:, 0]]]
        for rows in (features, stored.view.points[:STORED_CURVES])
    )
    # With two clusters, both tests are the same one.
    level = SHARE_ALARMS / (len(numbers) if len(numbers) > 2 else 1)
    for number in np.sort(numbers):
        new, old = (batch == number).sum(), (training == number).sum()
        by_chance = hypergeom(len(batch) + len(training), new + old, len(batch))
        if 2 * min(by_chance.cdf(new), by_chance.sf(new - 1)) < level:
            yield (
                f"{new / len(batch):.0%} of the curves lie nearest to cluster {number}, against"
                f" {old / len(training):.0%} in training"
            )
