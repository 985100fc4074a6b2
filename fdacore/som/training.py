"""Train a self-organising map, by the batch or the online rule."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from fdacore.arrays import Floats
from fdacore.nearest import Candidates, nearest
from fdacore.parallel import spans, thread_map
from fdacore.settings.som import MapSettings
from fdacore.som.kernels import add_by_unit, online_steps
from fdacore.som.map import Map, unit_positions
from fdacore.som.start import direction, principal_start

MapPieces = Callable[[Callable[[Floats], Floats], list[Floats]], Iterable[Floats]]

_PIECE = 2500  # Fixed, so that sums round the same way whoever computes the pieces.
_RATES = 0.5, 0.01


def fit_map(
    features: Floats, settings: MapSettings, seed: int, map_pieces: MapPieces = thread_map
) -> Map:
    """Train a map on rows that are in draw order. Only the online rule uses the seed."""
    features = np.require(features, np.float64, "CW")
    shape = map_shape(settings, len(features))
    is_line = min(shape) == 1
    positions = unit_positions(shape, settings.topology)
    epochs = (100 if is_line else 20) if settings.epochs == "auto" else settings.epochs
    widths = _widths(settings, max(shape))

    prototypes = principal_start(features, positions)
    if settings.algorithm == "online":
        prototypes = _train_online(features, prototypes, positions, epochs, widths, seed)
    else:
        pieces = [features[span] for span in spans(len(features), _PIECE)]
        for width in _falling(widths, np.arange(epochs), epochs):
            totals = map_pieces(partial(unit_totals, Candidates(prototypes)), pieces)
            prototypes = _neighbourhood_means(
                np.sum(list(totals), axis=0), prototypes, positions, width
            )
    if is_line and direction(prototypes[-1] - prototypes[0]) < 0:
        prototypes = prototypes[::-1].copy()

    hits = np.bincount(nearest(features, prototypes)[0], minlength=len(prototypes))
    return Map(prototypes, shape, settings.topology, hits)


def map_shape(settings: MapSettings, n_curves: int) -> tuple[int, int]:
    """Rows and columns: as set, or a square of about 5 sqrt(n) units, 20 x 20 at most."""
    if settings.shape == "auto":
        side = min(round((5 * n_curves**0.5) ** 0.5), 20)
        return side, side
    rows, columns = settings.shape.split("x")
    return int(rows), int(columns)


def unit_totals(prototypes: Candidates, piece: Floats) -> Floats:
    """One piece's share of a batch epoch: for each unit, the sum and the number of rows it wins."""
    totals = np.zeros((len(prototypes.rows), piece.shape[1] + 1))
    add_by_unit(piece, prototypes.nearest_few(piece, 1)[0].ravel(), totals)
    return totals


def _widths(settings: MapSettings, longer_side: int) -> tuple[float, float]:
    """First and last width. An automatic one gives way, so that the width never grows."""
    start, end = settings.start_width, settings.end_width
    if end == "auto":
        end = 0.5 if start == "auto" else min(0.5, start)
    return max(0.3 * longer_side, end) if start == "auto" else start, end


def _falling(ends: tuple[float, float], steps: Floats, total: int) -> Floats:
    """Values at these steps of a geometric fall over `total` steps."""
    first, last = ends
    return last * np.exp(np.log(first / last) * (total - 1 - steps) / max(total - 1, 1))


def _neighbourhood_means(
    totals: Floats, previous: Floats, positions: Floats, width: float
) -> Floats:
    """Blur the units' totals. A Gaussian factorises, so blur down the grid and then across it."""
    (xs, column), (ys, row) = (np.unique(side, return_inverse=True) for side in positions.T)
    across, down = (np.exp(-0.5 * ((side[:, None] - side) / width) ** 2) for side in (xs, ys))
    grid = np.zeros((len(ys), len(xs), totals.shape[1]))
    grid[row, column] = totals
    # einsum, unlike BLAS, rounds the same way on any number of threads.
    grid = np.einsum("ac,rcf->raf", across, np.einsum("ar,rcf->acf", down, grid))
    sums, weights = grid[row, column, :-1], grid[row, column, -1:]
    # A unit beyond the reach of every curve stays where it is.
    means: Floats = np.divide(sums, weights, out=previous.copy(), where=weights > 1e-100)
    return means


def _train_online(
    features: Floats,
    prototypes: Floats,
    positions: Floats,
    epochs: int,
    widths: tuple[float, float],
    seed: int,
) -> Floats:
    random, n = np.random.default_rng(seed), len(features)
    for epoch in range(epochs):
        steps = np.arange(epoch * n, (epoch + 1) * n, dtype=float)
        schedule = (_falling(ends, steps, epochs * n) for ends in (_RATES, widths))
        online_steps(prototypes, positions, features, random.permutation(n), *schedule)
    return prototypes
