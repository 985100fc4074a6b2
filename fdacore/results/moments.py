"""The count, mean and variance of each cluster's values at each point, a chunk at a time."""

from dataclasses import dataclass

import numpy as np

from fdacore.compute.arrays import Floats, Ints


@dataclass(frozen=True)
class Moments:
    clusters: Ints
    count: Ints
    mean: Floats
    squares: Floats
    """The sum of squared deviations from the mean."""

    @classmethod
    def of(cls, values: Floats, assigned: Ints, clusters: Ints) -> "Moments":
        """One curve a row, with NaN for gaps."""
        own = [_of_rows(values[assigned == one].astype(float, copy=False)) for one in clusters]
        return cls(clusters, *map(np.array, zip(*own, strict=True)))

    def merged(self, other: "Moments") -> "Moments":
        """By Chan's pairwise update, so a large level costs no digits."""
        count = self.count + other.count
        share, gap = other.count / count.clip(min=1), other.mean - self.mean
        squares = self.squares + other.squares + gap**2 * self.count * share
        return Moments(self.clusters, count, self.mean + gap * share, squares)

    def by_cluster(self) -> tuple[Floats, Floats, Ints]:
        """The mean, the variance and the count. The first two are NaN where there is no value."""
        count = np.where(self.count > 0, self.count, np.nan)
        return np.where(self.count > 0, self.mean, np.nan), self.squares / count, self.count


def analysis_of_variance(
    mean: Floats, variance: Floats, count: Ints | Floats
) -> tuple[Floats, Floats, Floats]:
    """From rows of clusters: the mean of all, and the variance between and within the clusters."""
    weights = np.where(np.isnan(mean), 0, count)
    total = weights.sum(axis=0)

    def average(values: Floats) -> Floats:
        return np.asarray(np.nansum(weights * values, axis=0) / np.where(total, total, np.nan))

    overall = average(mean)
    return overall, average((mean - overall) ** 2), average(variance)


def _of_rows(rows: Floats) -> tuple[Ints, Floats, Floats]:
    """Overwrites `rows`."""
    total = rows.sum(axis=0)
    if np.isnan(total).any():
        seen = ~np.isnan(rows)
        count = seen.sum(axis=0)
        mean = rows.sum(axis=0, where=seen) / count.clip(min=1)
        rows = np.where(seen, rows - mean, 0)
    else:
        count, mean = np.full(total.shape, len(rows)), total / max(len(rows), 1)
        rows -= mean
    return count, mean, np.einsum("i...,i...->...", rows, rows)
