"""First guesses at the classes, from the patients' predicted random effects."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.visits.em import MixtureFit
from fdacore.visits.law import Law, leading_grams

# A score counts as at most this many robust standard deviations, so that no outlier gets a class.
_FURTHEST = 6
_LLOYD_ROUNDS = 8
_MOST_SPLITS = 3
# The share of the variance of the times that lies between patients, from which entry is staggered.
_STAGGERED = 0.4


def channel_scores(grams: Floats, law: Law) -> Floats:
    """Predicted random effects, from each channel alone: (channels, patients, functions)."""
    grams = leading_grams(grams, law.size).transpose(0, 3, 1, 2)
    factors = np.concatenate([law.own, law.shared], axis=2)
    covariance = (factors @ factors.transpose(0, 2, 1) / law.noise[:, None, None])[:, None]
    products = grams[..., :-1, :-1]
    right_side = grams[..., :-1, -1:] - products @ law.mean[:, None]
    scores = np.linalg.solve(covariance @ products + np.eye(law.size), covariance @ right_side)[
        ..., 0
    ]
    limits = _FURTHEST / 1.64 * np.quantile(abs(scores), 0.9, axis=1, keepdims=True)
    return np.asarray(scores.clip(-limits, limits))


def principal_scores(scores: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The channels' joint principal components at variance 1, and their standard deviations."""
    joined = np.hstack(tuple(scores))
    weights = np.ones(len(joined)) if weights is None else weights + 1e-9
    joined = joined - np.average(joined, axis=0, weights=weights)
    variances, axes = np.linalg.eigh((joined.T * weights) @ joined / weights.sum())
    spreads, axes = np.sqrt(variances.clip(1e-30))[::-1], axes[:, ::-1]
    # An axis points the same way whatever the rounding.
    axes = axes * np.sign(axes[abs(axes).argmax(axis=0), np.arange(len(axes))])
    count = max(int(np.sum(spreads > 1e-3 * spreads[0])), 1)
    return joined @ axes[:, :count] / spreads[:count], spreads[:count]


def partitions(scores: Floats, k: int, count: int, seed: int) -> Iterator[Floats]:
    """Rough k-means partitions, as (classes, patients), under several weightings in turn."""
    components, spreads = principal_scores(scores)
    random = np.random.default_rng([seed, k])
    for start in range(count):
        rows = components * spreads ** (1, 0, 0.5)[start % 3]
        order = np.argsort(rows @ random.normal(size=len(spreads)) if start else rows[:, 0])
        classes = np.eye(k)[:, order.argsort() * k // len(order)]
        for _ in range(_LLOYD_ROUNDS):
            centres = classes @ rows / np.maximum(classes.sum(axis=1), 1)[:, None]
            nearest = (np.sum(centres**2, axis=1) - 2 * rows @ centres.T).argmin(axis=1)
            classes = np.eye(k)[:, nearest]
        yield classes


def splits(scores: Floats, fit: MixtureFit) -> Iterator[Floats]:
    """The classes with one of them cut in two, across an axis on which it looks least Gaussian."""
    cuts = []
    for number, members in enumerate(fit.posterior):
        for channel in scores:
            components = principal_scores(channel[None], members)[0]
            skewness, kurtosis = (
                members @ components**power / (members.sum() + 1e-9) for power in (3, 4)
            )
            # Kurtosis less squared skewness is 3 for a Gaussian, and 1 for two points.
            gains = np.sqrt(members.sum()) * (3 - kurtosis + skewness**2)
            best = gains.argmax()
            cuts.append(
                (gains[best], number, components[:, best] > np.clip(skewness[best] / 2, -1, 1))
            )
    for _, number, side in sorted(cuts, key=lambda cut: -cut[0])[:_MOST_SPLITS]:
        classes = np.vstack([fit.posterior, fit.posterior[number] * side])
        classes[number] *= ~side
        yield classes


def crossings(grams: Floats, classes: Floats) -> Iterator[Floats]:
    """The classes with two of them swapped after the time at which they meet.

    Where patients see different stretches, EM cannot tell curves that cross from curves that touch.
    """
    # The second function is linear in time, with variance 1 over all visits.
    times = grams[:, 0, 1].sum(axis=0) / np.maximum(grams[:, 0, 0].sum(axis=0), 1)
    if times.var() < _STAGGERED:
        return
    overlaps = {
        pair: classes[list(pair)].prod(axis=0) for pair in combinations(range(len(classes)), 2)
    }
    for a, b in sorted(overlaps, key=lambda pair: -overlaps[pair].sum())[:_MOST_SPLITS]:
        later = times > np.average(times, weights=overlaps[a, b] + 1e-12)
        swapped = classes.copy()
        swapped[a, later], swapped[b, later] = classes[b, later], classes[a, later]
        yield swapped


def parting_channels(scores: Floats, classes: Floats, sizes: Ints) -> Bools:
    """The channels in which the classes' scores differ by more than BIC asks, and at least one."""
    if len(scores) == 1:
        return np.ones(1, bool)
    patients, gains = classes.shape[1], np.zeros(len(scores))
    for number, channel in enumerate(scores):
        components = principal_scores(channel[None])[0]
        explained = classes.T @ np.linalg.lstsq(classes.T, components)[0]
        gains[number] = np.sum(explained**2)  # Pillai's trace, times the number of patients.
    gains -= (len(classes) - 1) * sizes * np.log(patients)
    return np.asarray((gains > 0) | (gains == gains.max()))
