"""Give a retrained model's clusters the numbers that users already know."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError
from fdacore.steps.base import Batch
from fdacore.steps.cluster import ClusterStep
from fdacore.steps.model import Model

# A new group was forced into some old cluster, and must not take its number from its true members.
NOVEL_WEIGHT = 1e-4


def keep_numbers(sample: Batch, previous: Model, first_unused: int) -> ClusterStep:
    """`sample` holds the signal, and all that the new model's steps computed for it."""
    step, new = sample.step(ClusterStep), sample.data["cluster"].to_numpy()
    try:
        before = previous.apply(Batch(sample.data[["signal"]]))
    except InputError:
        return replace(step, numbers=first_unused + step.numbers)
    weights = np.where(before["novelty"] > 1, NOVEL_WEIGHT, 1.0)
    old = before["cluster"].to_numpy()
    return replace(step, numbers=match_numbers(new, old, weights, len(step.numbers), first_unused))


def match_numbers(new: Ints, old: Ints, weights: Floats, k: int, first_unused: int) -> Ints:
    """A number for each of k new clusters, such that the most curves keep theirs.

    A cluster with no match gets an unused number, so that a number never changes its meaning.
    """
    both = (new >= 0) & (old >= 0)
    shared = np.zeros((k, first_unused))
    np.add.at(shared, (new[both], old[both]), weights[both])
    clusters, matches = linear_sum_assignment(shared, maximize=True)
    numbers = np.full(k, -1)
    numbers[clusters] = np.where(shared[clusters, matches] > 0, matches, -1)
    unmatched = numbers < 0
    numbers[unmatched] = first_unused + np.arange(unmatched.sum())
    return numbers
