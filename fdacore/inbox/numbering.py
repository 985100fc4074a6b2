"""Give a retrained model's clusters the numbers that users already know."""

from dataclasses import replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from fdacore.arrays import Ints
from fdacore.errors import InputError
from fdacore.model import Model
from fdacore.steps.base import Batch
from fdacore.steps.cluster import ClusterStep


def keep_numbers(sample: Batch, previous: Model, first_unused: int) -> ClusterStep:
    """`sample` holds the signal, and all that the new model's steps computed for it."""
    step, new = sample.step(ClusterStep), sample.data["cluster"].to_numpy()
    try:
        old = previous.apply(Batch(sample.data[["signal"]]))["cluster"].to_numpy()
    except InputError:
        old = np.full(len(new), -1)
    return replace(step, numbers=match_numbers(new, old, len(step.numbers), first_unused))


def match_numbers(new: Ints, old: Ints, k: int, first_unused: int) -> Ints:
    """A number for each of k new clusters, such that the most curves keep theirs.

    A cluster with no match gets an unused number, so that a number never changes its meaning.
    """
    both = (new >= 0) & (old >= 0)
    shared = np.zeros((k, first_unused), int)
    np.add.at(shared, (new[both], old[both]), 1)
    clusters, matches = linear_sum_assignment(shared, maximize=True)
    numbers = np.full(k, -1)
    numbers[clusters] = np.where(shared[clusters, matches] > 0, matches, -1)
    unmatched = numbers < 0
    numbers[unmatched] = first_unused + np.arange(unmatched.sum())
    return numbers
