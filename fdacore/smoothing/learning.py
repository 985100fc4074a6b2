"""Which way a sample is fitted, with what size and penalty, and what the fitter learns from it.

Samples here lie on the domain's axis, in an order whose every prefix is a random subsample.
"""

from dataclasses import replace

import numpy as np

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.errors import InputError
from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.domain import Domain, Reach, thin
from fdacore.smoothing.fitters import Fitter, PooledFitter, SeparateFitter, shortcomings
from fdacore.smoothing.gcv import Smoothness, choose_separate, wild_limit
from fdacore.smoothing.pooled import MOST_AUTOMATIC, choose_pooled, learn_prior
from fdacore.smoothing.prior import Prior, relative_size, sizes_of
from fdacore.smoothing.separate import LeastSquares

# The share of training curves that separate fits may set aside.
_MOST_LOST = 0.05
# A curve with more points than this has more detail than a mixed-effects fit would keep.
_DENSE_POINTS = 2 * MOST_AUTOMATIC
# So may a curve that has this many points and this share of the axis.
_FULL_POINTS, _FULL_SHARE = 20, 0.9
_MOST_MIXED = 100
# The search for a mixed-effects fit is dear, so a few channels speak for all.
_SEARCHED_CHANNELS = 4
# Among up to this many curves, one curve more or less leaves the others in a subsample.
_STEADY_CURVES = 5000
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


def choose_smoothness(domain: Domain, channels: list[Floats], settings: Smoothing) -> Smoothness:
    """One size and one penalty for all channels."""
    reaches = [domain.reach(domain.axis, channel) for channel in channels]

    def subsamples(masks: list[Bools], curves: int, cells: int) -> list[Floats]:
        most = max(min(curves, cells // (len(domain.axis) * len(channels))), 24)
        return [
            steady_subsample(channel, mask, most)
            for channel, mask in zip(channels, masks, strict=True)
        ]

    # Waves are not banded, so each curve with gaps costs far more to try.
    curves = 100 if domain.period is None else 30
    if settings.fit == "separate":
        # A channel may span less than the others do, so that none of its curves looks whole here.
        whole = [_whole(reach) if _whole(reach).any() else reach.usable for reach in reaches]
        return choose_separate(domain, subsamples(whole, curves, _DENSE_CELLS), settings)
    dense = [_dense(domain, reach) for reach in reaches]
    if all(mask.any() for mask in dense):
        chosen = choose_separate(domain, subsamples(dense, curves, _DENSE_CELLS), settings)
        if _is_detailed(chosen.n_basis, chosen.derivative_penalty):
            return chosen
    if settings.n_basis != "auto":
        _check_mixed(settings.n_basis)
    usable = [reach.usable for reach in reaches]
    samples = subsamples(usable, 600 // min(len(channels), 3), _SPARSE_CELLS)
    samples = [samples[channel] for channel in thin(len(samples), _SEARCHED_CHANNELS)]
    return Smoothness(*choose_pooled(domain, [_levelled(part)[0] for part in samples], settings))


def learn_fitter(domain: Domain, sample: Floats, settings: Smoothing) -> Fitter:
    if settings.n_basis == "auto" or settings.penalty == "auto" or settings.fit == "auto":
        raise ValueError("the settings must be resolved first")
    size, penalty, pooled = settings.n_basis, settings.penalty, settings.fit == "pooled"
    reach = domain.reach(domain.axis, sample)
    detailed = _is_detailed(size, settings.derivative_penalty) and _dense(domain, reach).any()
    if pooled and not detailed:
        _check_mixed(size)
        affordable = min(2**19 // size**2, _SPARSE_CELLS // len(domain.axis))
        curves = steady_subsample(sample, reach.usable, int(np.clip(affordable, 400, 4000)))
        curves, usual_size = _levelled(curves)
        prior = learn_prior(domain, size, penalty, curves).at_any_size(usual_size)
        return PooledFitter(domain, domain.basis(size), penalty, prior)
    fitter = SeparateFitter(domain, domain.basis(size), penalty, takes_any=pooled)
    if penalty == 0 and not pooled:
        return fitter
    whole = _whole(reach)
    if not whole.any():
        raise InputError("no curve covers enough of the range to be fitted alone; use --fit pooled")
    unbroken = whole & ~fitter.long_gaps(reach)
    curves = steady_subsample(sample, unbroken if 4 * unbroken.sum() >= whole.sum() else whole, 200)
    curves, usual_size = _levelled(curves)
    squares = LeastSquares(fitter.basis, domain.axis)
    coefficients, failures = squares.solve(curves, penalty)
    fitted = failures < 0
    if not fitted.any():
        return fitter
    residuals = squares.residuals(curves, coefficients)
    prior = Prior.of_fits(coefficients[fitted], residuals[fitted])
    return replace(fitter, prior=prior.at_any_size(usual_size))


def steady_subsample(sample: Floats, wanted: Bools, most: int) -> Floats:
    """Up to `most` of the wanted curves, with none that is dead or would outweigh the rest."""
    if not wanted.any():
        raise InputError("no curve can be smoothed: each is empty, or holds an infinite value")
    rows = _in_steady_order(sample, np.flatnonzero(wanted)[:_STEADY_CURVES])
    curves = sample[rows[: most + most // 4]]
    highs, lows = np.fmax.reduce(curves, axis=1), np.fmin.reduce(curves, axis=1)
    distances = np.maximum(highs - np.median(lows), np.median(highs) - lows)
    jumps = np.fmax.reduce(abs(np.diff(curves, axis=1)), axis=1, initial=0.0)
    tame = (distances <= wild_limit(distances)) & (jumps <= wild_limit(jumps))
    dead = (highs == lows) & (np.mean(np.isnan(curves), axis=1) < 1 - _FULL_SHARE)
    return np.asarray(curves[tame if dead[tame].mean() > 0.5 else tame & ~dead][:most])


def _in_steady_order(sample: Floats, rows: Ints) -> Ints:
    """Dense curves in the order of a hash of their shapes, which no other curve or unit changes."""
    points = sample[: rows[-1] + 1].take(thin(sample.shape[1], 32), axis=1)[rows]
    if np.isnan(points).mean() > 1 - _FULL_SHARE:
        return rows
    rises = np.diff(points, axis=1)
    rises[np.isnan(rises)] = 0
    shapes = rises / np.maximum(abs(rises).max(axis=1, keepdims=True), np.finfo(float).tiny)
    hashes = (shapes @ np.random.default_rng(0).uniform(1, 100, shapes.shape[1]) + 0.5) % 1
    return rows[np.argsort(hashes.round(6), kind="stable")]


def _levelled(curves: Floats) -> tuple[Floats, float | None]:
    """Curves of very different sizes each at size 1, and their usual size; others as they are."""
    usual_size = relative_size(curves)
    if usual_size is None:
        return curves, None
    # Part of a curve misjudges its size, so nearly complete curves teach the law if there are any.
    complete = np.mean(~np.isnan(curves), axis=1) >= _FULL_SHARE
    curves = curves[complete] if 4 * complete.sum() >= len(curves) else curves
    return curves / sizes_of(curves), usual_size


def _is_detailed(size: int, derivative_penalty: float) -> bool:
    """Whether the curves need a closer fit than the mixed-effects spline gives."""
    return size > MOST_AUTOMATIC or derivative_penalty > 0


def _whole(reach: Reach) -> Bools:
    return np.asarray(reach.usable & (shortcomings(reach, True) == 0))


def _dense(domain: Domain, reach: Reach) -> Bools:
    """The whole curves with many points, if they are common enough to speak for the sample."""
    full = reach.count >= max(_FULL_POINTS, _FULL_SHARE * len(domain.axis))
    dense = _whole(reach) & (full | (reach.count > _DENSE_POINTS))
    return dense if 4 * dense.sum() >= reach.usable.sum() else np.zeros_like(dense)


def _check_mixed(size: int) -> None:
    if size > _MOST_MIXED:
        raise InputError(
            f"a pooled fit of sparse curves takes an --n-basis of {_MOST_MIXED} at most, not {size}"
        )
