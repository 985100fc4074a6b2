"""Maximum likelihood for a mixture of a given structure, by expectation-maximisation (EM)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fdacore.compute.arrays import Bools, Floats, Ints
from fdacore.storage.state import State
from fdacore.visits.law import EStep, Law, kronecker_square, leading_grams

FREEDOMS = (4.0, 7.0, 15.0, 40.0, 1000.0)
# The functions follow a curve to about 1% of the spread, so no smaller error may decide a fit.
_LEAST_NOISE = 1e-4
# BIC splits small studies by chance, so its penalty counts at least this many patients.
_SMALL_STUDY = 100
# EM ends when a round lowers the BIC by less than this for each patient.
_TOLERANCE = 4e-4


@dataclass(frozen=True)
class Structure(State, tag="visit-structure"):
    """For each channel, how many of the functions each part of the law may use."""

    mean: Ints
    deviations: Ints
    """0 where all classes have the same mean."""
    effects: Ints
    """For the own factors."""
    own: Ints
    """The number of own factors."""
    skewed: Ints
    """For the skewed factors; 0 where they do not act."""
    shared_effects: Ints
    """For the shared factors."""
    shared: int = 0
    """The number of shared factors."""
    unequal: bool = False
    """The classes have variances of their own."""

    @property
    def means(self) -> Ints:
        """The mean is free wherever anything varies about it."""
        shared = self.shared_effects * (self.shared > 0)
        parts = self.mean, self.deviations, self.effects, self.skewed, shared
        return np.asarray(np.max(parts, axis=0))

    @property
    def parting(self) -> Bools:
        """The channels in which the classes' means differ."""
        return self.deviations > 0


@dataclass(frozen=True)
class MixtureFit:
    structure: Structure
    law: Law
    posterior: Floats
    """As (classes, patients)."""
    log_likelihoods: Floats

    @cached_property
    def sizes(self) -> Ints:
        """How many patients each class wins."""
        return np.bincount(self.posterior.argmax(axis=0), minlength=len(self.posterior))

    @cached_property
    def n_parameters(self) -> int:
        """Factors are known up to a rotation, and the deviations of clusters up to a shift."""
        sizes, classes = self.structure, len(self.law.weights)
        own = sizes.own * sizes.effects - sizes.own * (sizes.own - 1) // 2
        rank = min(sizes.shared, sizes.shared_effects.sum())
        shared = rank * sizes.shared_effects.sum() - rank * (rank - 1) // 2
        skewed = self.law.nodes.shape[1] * sizes.skewed.sum()
        between = (classes - 1) * (sizes.deviations.sum() + 1 + sizes.unequal)
        return int(np.sum(sizes.means + own + 1) + shared + skewed + between + 1)

    @cached_property
    def bic(self) -> float:
        penalty = self.n_parameters * np.log(max(len(self.log_likelihoods), _SMALL_STUDY))
        return float(penalty - 2 * self.log_likelihoods.sum())


def maximise(
    grams: Floats,
    structure: Structure,
    start: Law,
    rounds: int,
    classes: Floats | None = None,
    rival: float = np.inf,
    known: Ints | None = None,
) -> MixtureFit:
    """EM from `start`. The first rounds hold the patients in `classes`, if those are given.

    It gives up once the BIC falls too slowly to get below `rival`. The first patients stay in
    their `known` classes throughout.
    """
    law = _resized(start, structure)
    grams, m_step = leading_grams(grams, law.size), _MStep(structure, law)
    if classes is not None:
        for _ in range(2):
            law = m_step(grams, EStep(law, grams), np.kron(classes, law.node_weights[:, None]))
    before = np.inf
    for done in range(rounds + 1):
        e_step = EStep(law, grams)
        if known is not None:
            e_step.hold(known)
        if done % 4 == 1:
            law = e_step.law = replace(law, freedom=_likeliest_freedom(e_step))
        posterior, log_likelihoods = e_step.posterior()
        fit = MixtureFit(structure, law, law.by_class(posterior), log_likelihoods)
        fall = before - fit.bic
        hopeless = fit.bic - fall * (rounds - done) > rival
        if done == rounds or (done > 1 and (hopeless or fall < _TOLERANCE * grams.shape[-1])):
            break
        law, before = m_step(grams, e_step, posterior), fit.bic
    return fit


def _likeliest_freedom(e_step: EStep) -> float:
    place = FREEDOMS.index(e_step.law.freedom)
    near = FREEDOMS[max(place - 1, 0) : place + 2]
    return max(near, key=lambda freedom: e_step.posterior(freedom)[1].sum())


class _MStep:
    """One M step. Means come by generalised least squares, which converges far sooner than EM."""

    def __init__(self, structure: Structure, law: Law) -> None:
        self._unequal, orders = structure.unequal, np.arange(law.size + 1)
        sizes = [structure.shared_effects] * structure.shared
        sizes += [structure.skewed] * law.nodes.shape[1]
        sizes += [structure.deviations] * len(law.weights) + [structure.means]
        self._solve = _Solver(orders[:, None] < np.column_stack(sizes)[:, None])
        self._solve_own = _Solver(_own_mask(structure, law.size))
        # A weak prior, stronger for rougher functions, settles what no visit does.
        self._prior = 0.1 * np.maximum(orders / 2, 1) ** 4
        self._ridge = np.outer(self._prior, np.r_[np.ones(len(sizes) - 1), 1e-3])

    def __call__(self, grams: Floats, e_step: EStep, posterior: Floats) -> Law:
        law, patients = e_step.law, grams.shape[-1]
        moments = e_step.moments(posterior)
        normal = _summed_kronecker(e_step.whitened, moments[None])
        columns = self._solve(normal, -normal[:, :, -1], self._ridge)
        columns[:, -1, -1] = 1.0
        residuals = (kronecker_square(columns) @ moments.reshape(-1, patients)).reshape(grams.shape)
        own, noise = self._own_effects(grams, e_step, residuals)
        count, curves = law.shared.shape[2], -columns[:, :-1]
        shared = curves[:, :, :count] @ np.linalg.cholesky(moments[:count, :count].mean(axis=2))
        sizes = law.by_class(posterior).sum(axis=1) + 1e-3
        return replace(
            law,
            mean=curves[:, :, -1:],
            deviations=curves[:, :, -1 - len(sizes) : -1],
            skewed=curves[:, :, count : -1 - len(sizes)],
            shared=shared,
            own=own,
            noise=noise,
            weights=sizes / sizes.sum(),
            variances=e_step.variances(posterior) if self._unequal else law.variances,
        )

    def _own_effects(
        self, grams: Floats, e_step: EStep, residuals: Floats
    ) -> tuple[Floats, Floats]:
        """The own factors and the noise, by EM with parameter expansion (Liu, Rubin and Wu)."""
        law = e_step.law
        gain = np.einsum("caq,cabn->cqbn", law.own, e_step.whitened[:, :-1])
        crossed = np.einsum("cqan,cabn->cqbn", gain, residuals)
        factors = np.einsum("cqan,cran->cqrn", crossed, gain)
        factors -= np.einsum("cqan,car->cqrn", gain[:, :, :-1], law.own)
        factors += np.eye(law.own.shape[2])[:, :, None]
        flat = grams.reshape(*grams.shape[:2], -1)
        right_side = flat[:, :-1] @ crossed.reshape(*crossed.shape[:2], -1).transpose(0, 2, 1)
        ridge = 1e-3 * law.noise[:, None, None] * self._prior[:-1, None]
        own = self._solve_own(_summed_kronecker(grams[:, :-1, :-1], factors), right_side, ridge)
        squares = np.einsum("cabn,cabn->c", grams, residuals) - np.sum(
            own * right_side, axis=(1, 2)
        )
        noise = np.maximum(squares / np.maximum(grams[:, 0, 0].sum(axis=1), 1), _LEAST_NOISE)
        variances, axes = np.linalg.eigh(factors.mean(axis=3))
        root = axes * np.sqrt(variances.clip(0))[:, None] @ axes.transpose(0, 2, 1)
        return own @ root, noise


def _summed_kronecker(left: Floats, right: Floats) -> Floats:
    """For each channel, the sum over the patients of the Kronecker products of two matrices."""
    channels, size, _, patients = left.shape
    count = right.shape[1]
    right = right.reshape(len(right), count**2, patients).transpose(0, 2, 1)
    sums = (left.reshape(channels, size**2, patients) @ right).reshape(-1, size, size, count, count)
    return sums.transpose(0, 1, 3, 2, 4).reshape(channels, size * count, size * count)


class _Solver:
    """Solves each channel's normal equations with all but its free entries at 0."""

    def __init__(self, free: Bools) -> None:
        self._shape, flat = free.shape, free.reshape(len(free), -1)
        # All channels at once, so those with fewer free entries are padded with the identity.
        places = np.argsort(~flat, axis=1, kind="stable")[:, : flat.sum(axis=1).max()]
        self._entries = places + flat.shape[1] * np.arange(len(flat))[:, None]
        self._pairs = self._entries[:, :, None] * flat.shape[1] + places[:, None]
        self._free = flat.take(self._entries)
        self._both_free = self._free[:, :, None] & self._free[:, None]

    def __call__(self, normal: Floats, right_side: Floats, ridge: Floats) -> Floats:
        matrices = normal.take(self._pairs) * self._both_free
        diagonals = np.einsum("caa->ca", matrices)
        diagonals += np.broadcast_to(ridge, self._shape).take(self._entries) + 1e-12 * diagonals
        solution = np.zeros(self._shape)
        right_side = right_side.take(self._entries) * self._free
        solution.put(self._entries, np.linalg.solve(matrices, right_side[..., None]))
        return solution


def _own_mask(structure: Structure, size: int) -> Bools:
    functions = np.arange(size)[:, None] < structure.effects[:, None, None]
    return functions & (np.arange(structure.own.max()) < structure.own[:, None, None])


def _resized(law: Law, structure: Structure) -> Law:
    """The nearest law of this structure. A new factor starts small, since EM never leaves 0."""
    size, random = int(structure.means.max()), np.random.default_rng(0)

    def cut(curves: Floats, sizes: Ints, count: int) -> Floats:
        resized = np.zeros((len(curves), size, count))
        resized[:, : curves.shape[1], : curves.shape[2]] = curves[:, :size, :count]
        return resized * (np.arange(size)[:, None] < sizes[:, None, None])

    def leading_factors(factors: Floats, count: int) -> Floats:
        factors = cut(factors, structure.effects, max(factors.shape[2], count))
        axes = np.linalg.eigh(factors.transpose(0, 2, 1) @ factors)[1][:, :, ::-1]
        return np.asarray((factors @ axes)[:, :, :count])

    scales = 0.2 * np.sqrt(law.noise)[:, None, None]
    own = leading_factors(law.own, int(structure.own.max()))
    empty = np.linalg.norm(own, axis=1, keepdims=True) < 0.1 * scales
    own = np.where(empty, scales * random.normal(size=own.shape), own) * _own_mask(structure, size)
    shared = cut(law.shared, structure.shared_effects, max(law.shared.shape[2], structure.shared))
    stacked = shared.reshape(len(shared) * size, shared.shape[2])
    shared = (shared @ np.linalg.eigh(stacked.T @ stacked)[1][:, ::-1])[:, :, : structure.shared]
    fresh = cut(
        scales * random.normal(size=shared.shape), structure.shared_effects, structure.shared
    )
    shared = np.where(np.arange(structure.shared) < law.shared.shape[2], shared, fresh)
    law = law.centred()
    return replace(
        law,
        mean=cut(law.mean, structure.means, 1),
        deviations=cut(law.deviations, structure.deviations, len(law.weights)),
        skewed=cut(law.skewed, structure.skewed, law.nodes.shape[1]),
        shared=shared,
        own=own,
    )
