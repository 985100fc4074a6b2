"""Skewed random effects: the rival that a further cluster must beat.

A mixture adds classes to absorb skew (Bauer and Curran, 2003). Here one or two factors have a
skewed law with one mode. The likelihood is that of the same visits, at their own times.
"""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

from fdacore.compute.arrays import Bools, Floats
from fdacore.visits.em import MixtureFit, maximise
from fdacore.visits.law import Law
from fdacore.visits.search import Search, least_bic
from fdacore.visits.starts import principal_scores

# The normal scores at which one node's stretch ends and the next begins.
_EDGES = (-1.0, -0.4, 0.1, 0.55, 1.0, 1.4, 1.8, 2.2, 2.7)
_ROUNDS = 40
_MOST_FACTORS = 2


def with_skew(search: Search, fit: MixtureFit, channels: Bools) -> MixtureFit:
    """The fit, or a better one of as many classes with such factors in these channels."""
    own = fit.law.own * np.where(channels, 0.6, 1)[:, None, None]
    skewed = replace(fit.structure, skewed=fit.structure.effects * channels)
    directions = _skewed_directions(search.scores * channels[:, None, None], fit.posterior)
    starts = [
        _with_factors(replace(fit.law, own=own), directions[:, :, :count], family)
        for count in range(1, directions.shape[2] + 1)
        for family in ("exponential", "lognormal")
    ]
    best = fit
    for start in starts:
        best = least_bic([best, maximise(search.grams, skewed, start, _ROUNDS, rival=best.bic)])
    return fit if best is fit else search.refined(best, best.structure.skewed > 0)


def _with_factors(law: Law, loadings: Floats, family: str) -> Law:
    (nodes, weights), count = _nodes(family), loadings.shape[2]
    return replace(
        law,
        skewed=loadings,
        nodes=np.array(list(product(nodes, repeat=count))),
        node_weights=np.prod(list(product(weights, repeat=count)), axis=1),
    )


@cache
def _nodes(family: str) -> tuple[Floats, Floats]:
    """The law's mean in each stretch, at mean 0 and variance 1, and the stretch's probability."""
    normal = ndtri((np.arange(20_000) + 0.5) / 20_000)
    values = -np.log(ndtr(-normal)) if family == "exponential" else np.exp(normal)
    stretches = np.searchsorted(_EDGES, normal)
    counts = np.bincount(stretches)
    means = np.bincount(stretches, (values - values.mean()) / values.std()) / counts
    return means, counts / len(values)


def _skewed_directions(scores: Floats, classes: Floats) -> Floats:
    """The most skewed independent components within the classes: (channels, functions, factors)."""
    scores = scores - classes.T @ (np.linalg.pinv(classes.T) @ scores)
    components = left = principal_scores(scores)[0]
    found = []
    for _ in range(min(_MOST_FACTORS, components.shape[1])):
        skews = np.mean(left**3, axis=0)
        axis = np.eye(len(skews))[abs(skews).argmax()]
        for _ in range(20):  # FastICA's fixed point for the third moment.
            axis = left.T @ (left @ axis) ** 2
            axis /= np.linalg.norm(axis) or 1.0
        found.append(left @ axis)
        left = left - np.outer(found[-1], axis)
    return np.asarray(scores.transpose(0, 2, 1) @ np.column_stack(found) / len(components))
