"""One number a curve, such as its size, for clusters that differ at no one place of the axis."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from fdacore.compute.arrays import Floats, Ints

# Of the variance between clusters, at most this share is left once they have one size.
_BY_SHAPE = 0.1


@dataclass(frozen=True)
class Trait:
    name: str
    meaning: str
    values: Floats
    """For each curve, or NaN."""
    medians: dict[int, float]
    """For each cluster."""
    share: float
    """Of the variance of the curves' ranks, between clusters: Kruskal and Wallis's effect size."""


def strongest_trait(x: Floats, values: Floats, clusters: Ints) -> Trait | None:
    """The one that parts the clusters best. None if too few curves have a few values each."""
    usable = (~np.isnan(values)).sum(axis=1) > 2
    if len(np.unique(clusters[usable])) < 2:
        return None
    rows, own = values[usable], clusters[usable]
    spread, steps = np.nanstd(rows, axis=1), np.diff(rows, axis=1)
    step = np.sqrt(np.nansum(steps**2, axis=1) / (~np.isnan(steps)).sum(axis=1).clip(min=1))
    measures = {
        ("level", "a curve's mean"): np.nanmean(rows, axis=1),
        ("amplitude", "a curve's standard deviation"): spread,
        ("roughness", "a curve's typical step over its standard deviation"): step
        / np.where(spread, spread, 1),
        ("timing", "the place of a curve's highest value"): x[np.nanargmax(rows, axis=1)],
    }
    traits = []
    for (name, meaning), measure in measures.items():
        every, ranks = np.full(len(values), np.nan), rankdata(measure)
        every[usable] = measure
        medians = {int(n): float(np.median(measure[own == n])) for n in np.unique(own)}
        means = np.bincount(own, ranks)[own] / np.bincount(own)[own]
        traits.append(Trait(name, meaning, every, medians, means.var() / (ranks.var() or 1)))
    return max(traits, key=lambda trait: trait.share)


def differ_in_size_alone(values: Floats, clusters: Ints) -> bool:
    """Whether the clusters' means are nearly multiples of one positive curve."""
    numbers, counts = np.unique(clusters, return_counts=True)
    if len(numbers) < 2:
        return False
    means = np.array([values[clusters == number].mean(axis=0) for number in numbers])
    sizes, overall = means.mean(axis=1, keepdims=True), values.mean(axis=0)
    if values.mean(axis=1).min() < 0 or sizes.min() <= 0 or means.min() < -0.01 * means.max():
        return False
    by_shape, between = (
        counts @ ((means - fitted) ** 2).sum(axis=1)
        for fitted in (overall * sizes / overall.mean(), overall)
    )
    return bool(by_shape < _BY_SHAPE * between)
