"""One number a curve, for clusters that differ at no one place of the axis."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from fdacore.compute.arrays import Floats, Ints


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
