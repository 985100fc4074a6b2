"""Which way a sample is fitted, with what size and penalty, and what the fitter learns from it.

Samples here lie on the domain's axis, in an order whose every prefix is a random subsample.
"""

from dataclasses import replace

import numpy as np

from fdacore.compute.arrays import Bools, Floats
from fdacore.errors import InputError
from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.domain import Domain, Reach
from fdacore.smoothing.fitters import Fitter, PooledFitter, SeparateFitter, shortcomings
from fdacore.smoothing.gcv import choose_separate, wild_limit
from fdacore.smoothing.pooled import MOST_AUTOMATIC, choose_pooled, learn_prior
from fdacore.smoothing.prior import Prior
from fdacore.smoothing.separate import LeastSquares

# The share of training curves that separate fits may set aside.
_MOST_LOST = 0.05
# A curve with more points than this has more detail than a mixed-effects fit would keep.
_DENSE_POINTS = 2 * MOST_AUTOMATIC
_MOST_MIXED = 100
# How many cells of a sample, observed or not, a search reads.
_DENSE_CELLS, _SPARSE_CELLS = 2**17, 2**24


def needs_pooling(domain: Domain, sample: Floats, settings: Smoothing) -> bool:
    """Whether many curves lack part of the range, or the usual curve has few of the points."""
    reach = domain.reach(domain.axis, sample)
    if not reach.usable.any():
        return False
    lost = np.mean(shortcomings(reach, settings.penalty != 0)[reach.usable] > 0)
    points = np.median(reach.count[reach.usable])
    return bool(lost > _MOST_LOST or points < min(_DENSE_POINTS, 0.6 * len(domain.axis)))


def choose(domain: Domain, channels: list[Floats], settings: Smoothing) -> tuple[int, float]:
    """One size and one penalty for all channels."""
    reaches = [domain.reach(domain.axis, channel) for channel in channels]

    def subsamples(masks: list[Bools], curves: int, cells: int) -> list[Floats]:
        most = max(min(curves, cells // (len(domain.axis) * len(channels))), 24)
        return [prefix(channel, mask, most) for channel, mask in zip(channels, masks, strict=True)]

    # Waves are not banded, so each curve with gaps costs far more to try.
    curves = 100 if domain.period is None else 30
    if settings.fit == "separate":
        # A channel may span less than the others do, so that none of its curves looks whole here.
        whole = [_whole(reach) if _whole(reach).any() else reach.usable for reach in reaches]
        return choose_separate(domain, subsamples(whole, curves, _DENSE_CELLS), settings)
    dense = [_dense(reach) for reach in reaches]
    if all(mask.any() for mask in dense):
        size, penalty = choose_separate(domain, subsamples(dense, curves, _DENSE_CELLS), settings)
        if size > MOST_AUTOMATIC:
            return size, penalty
    if settings.n_basis != "auto":
        _check_mixed(settings.n_basis)
    usable = [reach.usable for reach in reaches]
    return choose_pooled(
        domain, subsamples(usable, 600 // min(len(channels), 3), _SPARSE_CELLS), settings
    )


def learn_fitter(domain: Domain, sample: Floats, settings: Smoothing) -> Fitter:
    if settings.n_basis == "auto" or settings.penalty == "auto" or settings.fit == "auto":
        raise ValueError("the settings must be resolved first")
    size, penalty, pooled = settings.n_basis, settings.penalty, settings.fit == "pooled"
    reach = domain.reach(domain.axis, sample)
    if pooled and not (size > MOST_AUTOMATIC and _dense(reach).any()):
        _check_mixed(size)
        affordable = min(2**19 // size**2, _SPARSE_CELLS // len(domain.axis))
        curves = prefix(sample, reach.usable, int(np.clip(affordable, 400, 4000)))
        return PooledFitter(
            domain, domain.basis(size), penalty, learn_prior(domain, size, penalty, curves)
        )
    fitter = SeparateFitter(domain, domain.basis(size), penalty, takes_any=pooled)
    if penalty == 0 and not pooled:
        return fitter
    whole = _whole(reach)
    if not whole.any():
        raise InputError("no curve covers enough of the range to be fitted alone; use --fit pooled")
    unbroken = whole & ~fitter.long_gaps(reach)
    curves = prefix(sample, unbroken if 4 * unbroken.sum() >= whole.sum() else whole, 200)
    squares = LeastSquares(fitter.basis, domain.axis)
    coefficients, failures = squares.solve(curves, penalty)
    fitted = failures < 0
    if not fitted.any():
        return fitter
    residuals = squares.residuals(curves, coefficients)
    return replace(fitter, prior=Prior.of_fits(coefficients[fitted], residuals[fitted]))


def prefix(sample: Floats, wanted: Bools, most: int) -> Floats:
    """The first `most` of the wanted curves, less any so wild that it would outweigh the rest."""
    if not wanted.any():
        raise InputError("no curve can be smoothed: each is empty, or holds an infinite value")
    curves = sample[np.flatnonzero(wanted)[:most]]
    highest = np.median(np.fmax.reduce(curves, axis=1))
    lowest = np.median(np.fmin.reduce(curves, axis=1))
    distances = np.fmax.reduce(np.fmax(curves - lowest, highest - curves), axis=1)
    return np.asarray(curves[distances <= wild_limit(distances)])


def _whole(reach: Reach) -> Bools:
    return np.asarray(reach.usable & (shortcomings(reach, True) == 0))


def _dense(reach: Reach) -> Bools:
    """The whole curves with many points, if they are common enough to speak for the sample."""
    dense = _whole(reach) & (reach.count > _DENSE_POINTS)
    return dense if 4 * dense.sum() >= reach.usable.sum() else np.zeros_like(dense)


def _check_mixed(size: int) -> None:
    if size > _MOST_MIXED:
        raise InputError(
            f"a pooled fit of sparse curves takes an --n-basis of {_MOST_MIXED} at most, not {size}"
        )
