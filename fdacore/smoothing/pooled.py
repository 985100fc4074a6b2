"""A mixed-effects spline for curves too sparse to fit alone, learnt by smoothed EM.

Each curve's coefficients are a draw from one Gaussian law, and its points add independent noise.
The penalty smooths that law's mean and covariance after each step.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.compute.threads import thread_map
from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.domain import Domain
from fdacore.smoothing.gcv import size_ladder, typeable
from fdacore.smoothing.kernels import normal_equations
from fdacore.smoothing.prior import LEAST_NOISE, Prior
from fdacore.smoothing.separate import LeastSquares

MOST_AUTOMATIC = 48
_ROUNDS = 50
# Penalties to try, as multiples of the one that balances the data.
_STIFFNESSES = (1e-3, 1e-2, 1e-1)
_WARM_ROUNDS = 25
# With fewer curves than this, none can be held out.
_FEW_CURVES = 9
_FOLDS = 3
# The fall in deviance, for each point, that a larger basis must bring.
_WORTHWHILE = 0.02


@dataclass(frozen=True)
class _Sums:
    """All that the likelihood needs of each curve: B'B, B'y, y'y and its number of points."""

    products: Floats
    sums: Floats
    squares: Floats
    counts: Ints

    def take(self, rows: Bools) -> "_Sums":
        return _Sums(self.products[rows], self.sums[rows], self.squares[rows], self.counts[rows])

    def about(self, coefficients: Floats) -> tuple[Floats, Floats]:
        """B'e and e'e of the errors e from one function, or from one for each curve."""
        left = self.sums - (self.products @ coefficients[..., None])[..., 0]
        return left, self.squares - np.sum((self.sums + left) * coefficients, axis=1)


@dataclass(frozen=True)
class _Gaussian:
    mean: Floats
    root: Floats
    """root @ root.T is the covariance of the coefficients."""
    noise: float
    """The variance of the noise."""

    def condition(self, data: _Sums) -> tuple[Floats, Floats, Floats]:
        """Each curve's precision matrix and evidence for its scores, and its squared error."""
        left, squares = data.about(self.mean)
        precision = self.root.T @ data.products @ self.root / self.noise
        return precision + np.eye(self.root.shape[1]), left @ self.root / self.noise, squares

    def deviance(self, data: _Sums) -> float:
        """Minus twice the log-likelihood of a curve, on average and up to a constant."""
        precision, evidence, squares = self.condition(data)
        explained = np.sum(evidence * np.linalg.solve(precision, evidence[..., None])[..., 0], 1)
        volume = data.counts * np.log(self.noise) + np.linalg.slogdet(precision)[1]
        return float(np.mean(squares / self.noise - explained + volume))


class _Model:
    """One channel's sample, standardised, on a basis of one size."""

    def __init__(self, domain: Domain, size: int, values: Floats) -> None:
        self.basis = basis = domain.basis(size)
        largest = np.nanmax(abs(values)) or 1.0
        self.level = np.nanmean(values / largest) * largest
        self.scale = max(float(np.nanstd(values / largest)), 1e-10) * largest
        values = (values - self.level) / self.scale
        squares = LeastSquares(basis, domain.axis)
        products, sums = normal_equations(*squares.design, basis.size, values)
        counts = np.sum(~np.isnan(values), axis=1)
        self.data = _Sums(products, sums, np.nansum(values**2, axis=1), counts)
        self.balanced = squares.balanced_penalty * counts.mean() / len(domain.axis)
        self.roughness = basis.roughness_matrix
        # EM starts from smooth, widely correlated curves: a Matern 3/2 covariance.
        grid = np.concatenate([domain.spaced(piece, 2 * size) for piece in domain.pieces])
        project = np.linalg.pinv(basis.design(grid).toarray(), rcond=1e-3)
        apart = 4 * abs(domain.scaled(grid)[:, None] - domain.scaled(grid)) / domain.length
        self.start = project @ ((1 + apart) * np.exp(-apart)) @ project.T

    def learn(self, data: _Sums, penalty: float) -> _Gaussian:
        n, points = len(data.counts), data.counts.sum()
        weight = data.products.mean(axis=0)
        penalty = min(penalty, 1e6 * self.balanced)  # Any stiffer, and rounding drowns the data.
        penalties = np.full(_ROUNDS, penalty, float)
        # EM sheds needless wiggles very slowly, so the first rounds are stiffer than asked,
        # the more so on a large basis.
        warm_up = np.geomspace(0.1 * max(self.basis.size / 30, 1) ** 4, 1e-3, _WARM_ROUNDS)
        penalties[:_WARM_ROUNDS] = np.maximum(penalty, self.balanced * warm_up)
        inverses = {
            value: np.linalg.pinv(weight + value * self.roughness, hermitian=True)
            for value in set(penalties)
        }
        mean = inverses[penalties[0]] @ data.sums.mean(axis=0)
        variance = max(data.about(mean)[1].sum() / points, LEAST_NOISE**2)
        law = _Gaussian(mean, _root(variance * self.start), variance / 10)
        for value in penalties:
            precision, evidence, _ = law.condition(data)
            doubts = np.linalg.inv(precision)
            curves = law.mean + (doubts @ evidence[..., None])[..., 0] @ law.root.T
            doubt = doubts.mean(axis=0)
            unexplained = n * law.noise * (len(doubt) - np.trace(doubt))
            noise = max((data.about(curves)[1].sum() + unexplained) / points, LEAST_NOISE**2)
            covariance = np.cov(curves.T, bias=True) + law.root @ doubt @ law.root.T
            # A handful of curves cannot show every way to vary, so some of the start is kept.
            covariance += (variance * self.start - covariance) / n**2
            smooth = inverses[value] @ weight
            law = _Gaussian(
                smooth @ curves.mean(axis=0), _root(smooth @ covariance @ smooth.T), noise
            )
        return law

    def held_out_deviance(self, penalty: float, fold: int) -> float:
        held = np.arange(len(self.data.counts)) % _FOLDS == fold
        return self.learn(self.data.take(~held), penalty).deviance(self.data.take(held))


def learn_prior(domain: Domain, size: int, penalty: float, values: Floats) -> Prior:
    """`values` are on the domain's axis, and each curve has a point."""
    model = _Model(domain, size, values)
    law = model.learn(model.data, penalty)
    mean = law.mean * model.scale + model.level * model.basis.constant
    return Prior(mean, np.ascontiguousarray(law.root.T / np.sqrt(law.noise)))


def choose_pooled(domain: Domain, channels: list[Floats], settings: Smoothing) -> tuple[int, float]:
    """The size and penalty under which held-out curves are most likely."""
    counts = [np.sum(~np.isnan(channel), axis=1) for channel in channels]
    few = min(map(len, channels)) < _FEW_CURVES
    most = min(max(map(max, counts)) if few else len(domain.axis), MOST_AUTOMATIC)
    sizes = size_ladder(domain, most) if settings.n_basis == "auto" else [settings.n_basis]
    margin = _WORTHWHILE * np.concatenate(counts).mean()

    def penalties(models: list[_Model]) -> list[float]:
        if settings.penalty != "auto":
            return [settings.penalty]
        return [typeable(models[0].balanced * stiffness) for stiffness in _STIFFNESSES]

    if few:
        model = _Model(domain, sizes[-1], channels[0])
        return model.basis.size, penalties([model])[0]
    best: list[_Model] = []
    least, misses = np.inf, 0
    for size in sizes:
        models = [_Model(domain, size, channel) for channel in channels]
        deviance = _cross_validate(models, penalties(models)[0])
        misses += 1
        if deviance < least - margin:
            best, least, misses = models, deviance, 0
        if misses == 2:
            break
    penalty, *stiffer = penalties(best)
    for candidate in stiffer:
        deviance = _cross_validate(best, candidate)
        if deviance >= least:
            break
        penalty, least = candidate, deviance
    return best[0].basis.size, penalty


def _cross_validate(models: list[_Model], penalty: float) -> float:
    """The mean deviance of held-out curves. One fold is enough for a large sample."""
    curves = sum(len(model.data.counts) for model in models)
    jobs = product(models, range(_FOLDS if curves < 150 else 1))
    return float(np.mean(thread_map(lambda job: job[0].held_out_deviance(penalty, job[1]), jobs)))


def _root(covariance: Floats) -> Floats:
    variances, directions = np.linalg.eigh(covariance)
    kept = variances > 1e-12 * variances[-1]
    return np.asarray(directions[:, kept] * np.sqrt(variances[kept]))
