"""A quick search for winners in early batch epochs: in float32, on the leading principal axes."""

from dataclasses import dataclass

import numpy as np

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.pca import Components
from fdacore.compute.simd import LANES, as_panels
from fdacore.som.kernels import rough_winners

# Both are measured against the step between neighbouring prototypes.
_LOST = 0.1  # The prototypes' variance that the axes may leave out, in squared steps.
_FOLDS = 0.3  # The data's spread, in steps x width, from which a map may fold into an axis.
_RESOLUTION = 1e-5  # The least squared step that float32 resolves well, in squared map radii.


def sketch(rows: Floats, leading: Components) -> Floats:
    """Panels of the rows' principal coordinates, in units of the first axis's spread."""
    rotation = leading.axes / leading.deviations[0]
    coordinates = rows @ rotation
    coordinates -= leading.mean @ rotation
    with np.errstate(over="ignore"):  # A wild row is misplaced once; then the search is exact.
        return as_panels(coordinates)


@dataclass(frozen=True)
class RoughSearch:
    terms: Floats

    def winners(self, panels: Floats) -> Ints:
        """A unit for every lane of a sketch."""
        lanes = np.empty((len(panels), LANES), np.float32)
        rough_winners(panels, self.terms, lanes)
        return lanes.astype(np.intp).ravel()


def rough_search(
    prototypes: Floats, shape: tuple[int, int], leading: Components, width: float
) -> RoughSearch | None:
    """A search on as few axes as tell these prototypes apart, or None if no sketch does."""
    centred = (prototypes - leading.mean) / leading.deviations[0]
    step = _squared_step(centred.reshape(*shape, -1))
    if step <= _RESOLUTION * np.square(centred).sum(axis=1).max():
        return None
    rotated = centred @ leading.axes
    lost = centred.var(axis=0).sum() - rotated.var(axis=0).cumsum()
    if lost[-1] > _LOST * step:
        return None
    # A map would never grow into an axis that the search ignores, so keep those where it may.
    may_fold = leading.deviations > _FOLDS * width * np.sqrt(step) * leading.deviations[0]
    kept = rotated[:, : max(np.sum(lost > _LOST * step) + 1, np.sum(may_fold))]

    units = len(kept)
    terms = np.zeros((units + -units % 4, kept.shape[1] + 1), np.float32)  # Padded to fours.
    terms[:units, :-1], terms[:units, -1] = -2 * kept, np.square(kept).sum(axis=1)
    terms[units:, -1] = np.inf
    return RoughSearch(terms)


def _squared_step(table: Floats) -> float:
    """The median squared distance between neighbours, down or across the map, whichever is less."""
    sides = (np.diff(table, axis=side) for side in (0, 1) if table.shape[side] > 1)
    steps = [np.sort(np.einsum("rcf,rcf->rc", gaps, gaps), axis=None) for gaps in sides]
    return min((float(side[len(side) // 2]) for side in steps), default=0.0)
