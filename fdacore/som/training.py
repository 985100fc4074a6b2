"""Train a self-organising map, by the batch or the online rule."""

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.nearest import nearest
from fdacore.compute.simd import plain_doubles
from fdacore.compute.threads import one_blas_thread, thread_map
from fdacore.settings.som import MapSettings
from fdacore.som.batch import MapPieces, train_batch
from fdacore.som.map import Map, unit_positions
from fdacore.som.online import train_online
from fdacore.som.schedule import map_schedule, map_shape
from fdacore.som.start import direction, principal_axes, principal_start

__all__ = ["MapPieces", "fit_map", "fit_map_with_winners"]


def fit_map(
    features: Floats, settings: MapSettings, seed: int, map_pieces: MapPieces = thread_map
) -> Map:
    """Train a map on rows that are in draw order. Only the online rule uses the seed.

    `map_pieces(function, pieces)` runs a batch epoch. Both arguments can be pickled, and the list
    of pieces is the same object in every epoch.
    """
    return fit_map_with_winners(features, settings, seed, map_pieces)[0]


def fit_map_with_winners(
    features: Floats, settings: MapSettings, seed: int, map_pieces: MapPieces = thread_map
) -> tuple[Map, Ints]:
    """`fit_map`, and each row's unit."""
    features = plain_doubles(features)
    shape = map_shape(settings, len(features))
    schedule, positions = map_schedule(settings, shape), unit_positions(shape, settings.topology)
    with one_blas_thread():  # BLAS may round differently on several.
        axes = principal_axes(features)
        start = principal_start(axes, positions)
        if settings.algorithm == "online":
            prototypes = train_online(features, start, positions, schedule, seed)
        else:
            prototypes = train_batch(features, start, positions, schedule, axes, map_pieces)
    if min(shape) == 1 and direction(prototypes[-1] - prototypes[0]) < 0:
        prototypes = prototypes[::-1].copy()

    winners = nearest(features, prototypes)[0]
    hits = np.bincount(winners, minlength=len(prototypes))
    return Map(prototypes, shape, settings.topology, hits), winners
