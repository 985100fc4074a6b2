"""The batch rule: each epoch, a prototype becomes a neighbourhood-weighted mean of the curves.

Finding the winners is nearly all the work, so on large data the early epochs look for them in a
sketch of the curves. The means are always those of the full curves.
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.compute.nearest import Candidates
from fdacore.compute.pca import Components
from fdacore.compute.threads import spans, thread_map
from fdacore.som.kernels import add_by_unit
from fdacore.som.schedule import Schedule, falling
from fdacore.som.sketch import RoughSearch, rough_search, sketch

_PIECE = 5000  # Fixed, so that sums round the same way whoever computes the pieces.
_EXACT_EPOCHS = 2


class EpochRows(NamedTuple):
    rows: Floats
    sketch: Floats


MapPieces = Callable[[Callable[[EpochRows], Floats], list[EpochRows]], Iterable[Floats]]


def train_batch(
    features: Floats,
    start: Floats,
    positions: Floats,
    schedule: Schedule,
    leading: Components,
    map_pieces: MapPieces,
) -> Floats:
    """The prototypes after the last epoch. An epoch adds up its pieces' totals in their order."""
    is_large = len(features) > _PIECE and leading.deviations[0] > 0
    pieces = thread_map(
        lambda span: EpochRows(
            features[span], sketch(features[span], leading) if is_large else np.empty(0)
        ),
        spans(len(features), _PIECE),
    )
    grid, prototypes, epochs = _Lattice(positions), start, schedule.epochs
    for epoch, width in enumerate(falling(schedule.widths, np.arange(epochs), epochs)):
        is_early = is_large and epoch < epochs - _EXACT_EPOCHS
        rough = rough_search(prototypes, grid.shape, leading, width) if is_early else None
        add_up = partial(piece_totals, rough or Candidates(prototypes), len(prototypes))
        totals = grid.blur(reduce(np.add, map_pieces(add_up, pieces)), width)
        sums, weights = totals[:, :-1], totals[:, -1:]
        # A unit beyond the reach of every curve stays where it is.
        prototypes = np.divide(sums, weights, out=prototypes.copy(), where=weights > 1e-100)
    return prototypes


def piece_totals(search: RoughSearch | Candidates, units: int, piece: EpochRows) -> Floats:
    """One piece's share of an epoch: for each unit, the sum and the number of the rows it wins."""
    if isinstance(search, RoughSearch):
        winners = search.winners(piece.sketch)
    else:
        winners = search.nearest_few(piece.rows, 1)[0].ravel()
    totals = np.zeros((units, piece.rows.shape[1] + 1))
    add_by_unit(piece.rows, winners, totals)
    return totals


class _Lattice:
    """The units as cells of a table of their distinct x and y, over which a Gaussian factorises."""

    def __init__(self, positions: Floats) -> None:
        self.xs, self.columns = np.unique(positions[:, 0], return_inverse=True)
        self.ys, self.rows = np.unique(positions[:, 1], return_inverse=True)
        self.shape = len(self.ys), len(positions) // len(self.ys)

    def blur(self, totals: Floats, width: float) -> Floats:
        across, down = (
            np.exp(-0.5 * ((side[:, None] - side) / width) ** 2) for side in (self.xs, self.ys)
        )
        table = np.zeros((len(self.ys), len(self.xs), totals.shape[1]))
        table[self.rows, self.columns] = totals
        table = (down @ table.reshape(len(down), -1)).reshape(table.shape)
        blurred: Floats = (across @ table)[self.rows, self.columns]
        return blurred
