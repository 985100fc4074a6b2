"""The resolution of curves that move in whole jumps, such as rare counts and on/off loads."""

import numpy as np

from fdacore.compute.arrays import Floats

# Multiples of the median change: of any jump, and of the usual one.
_LEAST_JUMP, _USUAL_JUMP = 5, 12
# Nine tenths of the jumps stay under this multiple of the usual one, or the curves are no lattice.
_ALIKE = 4


def jump_sizes(values: Floats) -> Floats:
    """For each point: the curves' usual jump if some jump there, and otherwise 0.

    All are 0 unless most curves jump, from one point to the next and at places of their own.
    """
    changes, sizes = np.diff(values, axis=1), np.zeros(values.shape[1])
    changes = changes[(abs(changes) > 0).any(axis=1)]  # Idle curves say nothing of the others.
    if not len(changes):
        return sizes
    noise = np.median(abs(changes[~np.isnan(changes)]))
    signs = np.sign(np.where(abs(changes) > _LEAST_JUMP * noise, changes, 0))
    jumps = signs != 0
    is_flank = 4 * np.sum(signs[:, 1:] * signs[:, :-1] > 0) > jumps.sum()
    if is_flank or jumps.any(axis=1).mean() < 0.5:
        return sizes
    jumps &= jumps.mean(axis=0) < 0.5
    usual, large = np.quantile(abs(changes[jumps]), [0.5, 0.9]) if jumps.any() else (0, 0)
    if usual > _USUAL_JUMP * noise and large < _ALIKE * usual:
        sizes[np.convolve(jumps.any(axis=0), [1, 1]) > 0] = usual
    return sizes


def dithered(signal: Floats) -> Floats | None:
    """(curves, channels, points) with uniform noise of one jump, or None if no channel jumps."""
    sizes = np.array([jump_sizes(channel) for channel in signal.swapaxes(0, 1)])
    return signal + sizes * np.random.default_rng(0).random(signal.shape) if sizes.any() else None
