"""Each cluster's centre: the mean, median and band of its measured values, and its medoid."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist

from fdacore.compute.arrays import Floats, Ints
from fdacore.results.abscissa import Abscissa
from fdacore.results.moments import Moments, analysis_of_variance
from fdacore.results.trajectories import nearest_points, trajectory
from fdacore.steps.model import Model

QUANTILES = {"median": 0.5, "low": 0.1, "high": 0.9}
_SPARSE_POINTS = 201
_MEDOID_CANDIDATES, _MEDOID_MEMBERS = 100, 1000


def measured_signal(curves: xr.Dataset, model: Model) -> xr.DataArray:
    """The values as they were read, in the model's channels and ranges."""
    signal, channels = curves["signal"], list(model.smooth.channels)
    if signal["channel"].to_numpy().tolist() != channels:
        signal = signal.sel(channel=channels)
    if intervals := model.choice.recipe.smoothing.intervals:
        x = signal[signal.dims[-1]].to_numpy()
        signal = signal[..., np.any([(low <= x) & (x <= high) for low, high in intervals], axis=0)]
    return signal


def is_sparse(values: Floats) -> bool:
    """Whether most cells are empty, not counting the channels that a curve lacks altogether."""
    seen = (~np.isnan(values)).sum(axis=-1)
    return bool(seen[seen > 0].mean() < values.shape[-1] / 2)


def quantiles(rows: Floats, levels: tuple[float, ...]) -> Floats:
    """Down each column, skipping NaN: `np.nanquantile`, which loops over the columns in Python."""
    if not len(rows):
        return np.full((len(levels), *rows.shape[1:]), np.nan)
    ordered = np.sort(rows, axis=0)
    places = np.multiply.outer(levels, ((~np.isnan(rows)).sum(axis=0) - 1).clip(min=0))
    below = np.take_along_axis(ordered, np.floor(places).astype(int), axis=0)
    above = np.take_along_axis(ordered, np.ceil(places).astype(int), axis=0)
    return np.asarray(below + (above - below) * (places % 1))


def find_centres(sample: xr.DataArray, clusters: Ints, moments: Moments) -> xr.Dataset:
    """`mean`, `variance`, the `QUANTILES` and `n` by cluster, channel and point.

    `moments` covers all curves; `sample` is the measured signal of a random sample of them.
    """
    axis, values = sample[sample.dims[-1]], sample.to_numpy()
    x, levels, sparse = axis.to_numpy(), tuple(QUANTILES.values()), is_sparse(values)
    members = [values[clusters == cluster] for cluster in moments.clusters]
    if sparse:
        abscissa = Abscissa.of(axis)
        grid = x if len(x) <= _SPARSE_POINTS else abscissa.spaced(x[0], x[-1], _SPARSE_POINTS)
        times, places = abscissa.scaled(x), abscissa.scaled(grid)
        fits = [
            [trajectory(*_visits(times, channel), places, levels) for channel in own.swapaxes(0, 1)]
            for own in members
        ]
        mean, variance, *bands = np.moveaxis(np.array(fits), 2, 0)
        count = np.zeros(mean.shape, np.int64)
        np.add.at(count.T, nearest_points(places, times), moments.count.T)
        x = grid
    else:
        mean, variance, count = moments.by_cluster()
        bands = list(np.stack([quantiles(own, levels) for own in members], axis=1))
    parts = {"mean": mean, **dict(zip(QUANTILES, bands, strict=True))}
    dims = ("cluster", "channel", axis.name)
    return xr.Dataset(
        {name: (dims, part, sample.attrs) for name, part in parts.items()}
        | {"variance": (dims, variance), "n": (dims, count)},
        {
            "cluster": moments.clusters,
            "channel": sample["channel"].to_numpy().astype(str),
            axis.name: (axis.name, x, axis.attrs),
        },
        {"estimated": int(sparse)},
    )


def variance_parts(centres: xr.Dataset) -> tuple[Floats, Floats, Floats]:
    """By channel and point: the mean of all curves, and the variance between and within clusters.

    Each is NaN where no cluster has a centre.
    """
    mean, variance, count = (centres[name].to_numpy() for name in ("mean", "variance", "n"))
    if centres.attrs["estimated"]:  # A single point has too few visits to weigh the clusters by.
        count = gaussian_filter1d(count.astype(float), count.shape[-1] / 20) + 1e-9
    return analysis_of_variance(mean, variance, count)


def explained_variance(centres: xr.Dataset) -> dict[str, float]:
    """For each channel, the sum of squares between clusters as a share of the total."""
    overall, between, within = variance_parts(centres)
    count = centres["n"].to_numpy().sum(axis=0)
    between, total, level = (
        np.nansum(count * part, axis=1) for part in (between, between + within, overall**2)
    )
    # In a channel that does not vary, both sums are rounding errors.
    shares = between / np.where(total > 1e-24 * level, total, np.inf)
    return dict(zip(centres["channel"].to_numpy().tolist(), shares.round(4).tolist(), strict=True))


def most_central(features: Floats, n_values: Ints) -> Ints:
    """Some rows of one cluster, by rising sum of distances to its members: the medoid first.

    Rows must be in random order. A curve with fewer values than most is no candidate, since its
    fit is shrunk towards the middle.
    """
    rows = np.flatnonzero(n_values >= np.median(n_values))
    members = features[:_MEDOID_MEMBERS]
    off_centre = cdist(np.median(members, axis=0, keepdims=True), features[rows])[0]
    rows = rows[np.argsort(off_centre, kind="stable")[:_MEDOID_CANDIDATES]]
    return rows[np.argsort(cdist(features[rows], members).sum(axis=1), kind="stable")]


def centres_table(centres: xr.Dataset) -> pd.DataFrame:
    columns = centres.assign_coords(_dates(centres["mean"]))[["mean", *QUANTILES, "n"]]
    return columns.to_dataframe(centres["mean"].dims).reset_index()


def cluster_means(means: xr.DataArray) -> xr.DataArray:
    """Shaped like the curves that `fdacore.read` gives: a lone channel is no dimension."""
    means = means.assign_coords(_dates(means))
    return means.squeeze("channel", drop=True) if means.sizes["channel"] == 1 else means


def _dates(means: xr.DataArray) -> dict[Hashable, Any]:
    """The axis decoded, if it stands for dates."""
    axis = means[means.dims[-1]]
    if "calendar" not in axis.attrs:
        return {}
    return {axis.name: Abscissa.of(axis).decoded(axis.to_numpy())}


def _visits(x: Floats, rows: Floats) -> tuple[Floats, Floats]:
    curves, points = np.nonzero(~np.isnan(rows))
    return x[points], rows[curves, points]
