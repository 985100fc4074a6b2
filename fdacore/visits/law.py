"""The mixture's parameters and its likelihood.

In one channel a patient's values are  F (mean + deviation + skewed w + shared v + own u) + noise,
where F holds the functions at the visits, and the deviation is that of the patient's class. The
factors w and v are common to all channels, and u are the channel's own. Together v, u and the noise
follow a t law; w has a skewed law, which is integrated over fixed nodes.

Patients run along the last axis of every array. A *Gram matrix* is [F y]'[F y], so a vector
(-coefficients, 1) stands for the residuals from a curve.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtri, gammaln

from fdacore.compute.arrays import Floats, Ints
from fdacore.storage.state import State

# No class may collapse on a few equal values.
_LEAST_VARIANCE = 0.01


@dataclass(frozen=True)
class Law(State, tag="visit-law"):
    """Coefficients are (channels, functions, columns), on the first few functions."""

    mean: Floats
    deviations: Floats
    skewed: Floats
    shared: Floats
    own: Floats
    noise: Floats
    """Each channel's squared scale."""
    weights: Floats
    """Of the classes."""
    variances: Floats
    """Each class's multiple of the covariance of the shared and own factors and the noise."""
    nodes: Floats
    """(nodes, skewed factors): the values that w may take."""
    node_weights: Floats
    freedom: float
    """Degrees of freedom of the t law."""
    false_alarms: float = 0.01
    """The share of the law's own patients whose remoteness is above 1."""

    @property
    def size(self) -> int:
        return int(self.mean.shape[1])

    @property
    def columns(self) -> Floats:
        """Shared and skewed factors, deviations and the mean, as vectors for a Gram matrix."""
        curves = np.concatenate([self.shared, self.skewed, self.deviations, self.mean], axis=2)
        columns = np.zeros((len(curves), self.size + 1, curves.shape[2]))
        columns[:, :-1], columns[:, -1, -1] = -curves, 1.0
        return columns

    def judge(self, grams: Floats) -> tuple[Floats, Floats]:
        """Each patient's probability of each class, as (patients, classes), and remoteness.

        That is the Mahalanobis distance from the likeliest cell, over its limit for so many visits.
        """
        e_step = EStep(self, leading_grams(grams, self.size))
        cells, counts = e_step.posterior()[0], np.maximum(e_step.counts, 1)
        distances = np.take_along_axis(e_step.distances, cells.argmax(axis=0)[None], 0)[0]
        limits = counts * fdtri(counts, self.freedom, 1 - self.false_alarms)
        return self.by_class(cells).T, np.sqrt(distances / limits)

    def by_class(self, cells: Floats) -> Floats:
        """Sums over the nodes. A *cell* is a class at a node."""
        return np.asarray(cells.reshape(len(self.weights), len(self.nodes), -1).sum(axis=1))

    def centred(self) -> "Law":
        """The same law, with deviations that average 0."""
        usual = self.deviations @ self.weights[:, None]
        return replace(self, mean=self.mean + usual, deviations=self.deviations - usual)

    def unparted(self, k: int) -> "Law":
        """The law with k classes that do not differ yet."""
        deviations = np.zeros((*self.mean.shape[:2], k))
        weights, variances = np.full(k, 1 / k), np.ones(k)
        return replace(self.centred(), deviations=deviations, weights=weights, variances=variances)


def leading_grams(grams: Floats, size: int) -> Floats:
    """The Gram matrices of the first `size` functions and the values."""
    kept = np.r_[:size, grams.shape[1] - 1]
    return np.ascontiguousarray(grams[:, kept[:, None], kept])


def kronecker_square(columns: Floats) -> Floats:
    """For each channel, the map from a flat matrix H to the flat columns' H columns."""
    channels, size, count = columns.shape
    pairs = columns[:, :, None, :, None] * columns[:, None, :, None, :]
    return pairs.reshape(channels, size**2, count**2)


class EStep:
    """The patients' likelihoods and moments under a law, with all factors integrated out."""

    def __init__(self, law: Law, grams: Floats) -> None:
        self.law = law
        patients, counts = grams.shape[-1], grams[:, 0, 0]
        self.counts = counts.sum(axis=0)
        self._volume = np.log(law.noise) @ counts
        self.whitened = grams / law.noise[:, None, None, None]
        """[F y]' inverse(V) [F y], where V is the covariance from own factors and noise."""
        for factor in law.own.transpose(2, 0, 1):  # The Sherman-Morrison formula.
            projected = np.einsum("ca,cabn->cbn", factor, self.whitened[:, :-1])
            pivot = 1 + np.einsum("ca,can->cn", factor, projected[:, :-1])
            self.whitened -= projected[:, :, None] * (projected / pivot[:, None])[:, None]
            self._volume += np.log(pivot).sum(axis=0)
        columns = law.columns
        count = columns.shape[2]
        products = kronecker_square(columns).reshape(-1, count**2).T
        joint: Floats = products @ self.whitened.reshape(-1, patients)
        joint, self._regressions = _integrate(joint.reshape(count, count, -1), law.shared.shape[2])
        self._volume += sum(np.log(pivot) for _, pivot in self._regressions)
        self._joint = joint
        """The inner products of the skewed factors, the deviations and the residuals."""
        k, nodes = len(law.weights), len(law.nodes)
        classes = np.column_stack([np.eye(k), np.ones(k)])
        cells = np.hstack([np.tile(law.nodes, (k, 1)), classes.repeat(nodes, axis=0)])
        self._pairs = (cells[:, :, None] * cells[:, None]).reshape(len(cells), -1)
        self._variances = law.variances.repeat(nodes)[:, None]
        priors = np.log(np.outer(law.weights, law.node_weights)).reshape(-1, 1)
        self._priors = priors - np.log(self._variances) * self.counts / 2
        self.distances = np.maximum(self._pairs / self._variances @ joint.reshape(-1, patients), 0)
        """Squared Mahalanobis distances, as (cells, patients)."""

    def hold(self, known: Ints) -> None:
        """Rules out all other classes for the first patients."""
        classes = np.arange(len(self.law.weights)).repeat(len(self.law.nodes))
        self._priors[:, : len(known)][classes[:, None] != known] = -np.inf

    def posterior(self, freedom: float | None = None) -> tuple[Floats, Floats]:
        """The probabilities, as (cells, patients), and each patient's log-likelihood."""
        freedom = freedom or self.law.freedom
        power = (freedom + self.counts) / 2
        heights = self._priors - power * np.log1p(self.distances / freedom)
        highest = heights.max(axis=0)
        odds = np.exp(heights - highest)
        total = odds.sum(axis=0)
        volume = self._volume + self.counts * np.log(np.pi * freedom)
        constant = gammaln(power) - gammaln(freedom / 2) - volume / 2
        return odds / total, highest + np.log(total) + constant

    def joint_of_classes(self) -> Floats:
        """The inner products of the deviations and the residuals, were all factors Gaussian."""
        return _integrate(self._joint, self.law.nodes.shape[1])[0]

    def variances(self, posterior: Floats) -> Floats:
        """The classes' variances that best suit these residuals, at an average of 1."""
        squares = self.law.by_class(self._weighted(posterior) * self.distances).sum(axis=1)
        counts = self.law.by_class(posterior) @ self.counts + 1e-9
        variances = self.law.variances * squares / counts + 1e-300
        return np.asarray(
            np.maximum(variances / np.average(variances, weights=counts), _LEAST_VARIANCE)
        )

    def _weighted(self, posterior: Floats) -> Floats:
        freedom = self.law.freedom
        return np.asarray(posterior * (freedom + self.counts) / (freedom + self.distances))

    def moments(self, posterior: Floats) -> Floats:
        """The expected products of the weights of the law's columns, times the t law's weight."""
        weighted = self._weighted(posterior) / self._variances
        moments: Floats = (self._pairs.T @ weighted).reshape(self._joint.shape)
        for slopes, pivot in reversed(self._regressions):
            grown = np.empty((len(moments) + 1, len(moments) + 1, len(pivot)))
            grown[1:, 1:] = moments
            grown[0, 1:] = grown[1:, 0] = -np.einsum("abn,bn->an", moments, slopes)
            grown[0, 0] = 1 / pivot - np.einsum("an,an->n", grown[0, 1:], slopes)
            moments = grown
        return moments


def separations(law: Law, grams: Floats) -> Floats:
    """For each channel alone, the Mahalanobis distance between two patients' different classes.

    It is a root mean square over the patients' visit times, and over the pairs of classes.
    """
    law, differing = law.centred(), 1 - law.weights @ law.weights
    all_own = np.concatenate([law.own, law.shared, law.skewed], axis=2)
    whitened = EStep(replace(law, own=all_own), leading_grams(grams, law.size)).whitened
    usual = whitened[:, :-1, :-1].mean(axis=3)
    squares = np.einsum("cak,cab,cbk,k->c", law.deviations, usual, law.deviations, law.weights)
    return np.asarray(np.sqrt(2 * squares.clip(0) / differing) if differing > 0 else 0 * squares)


def _integrate(joint: Floats, count: int) -> tuple[Floats, list[tuple[Floats, Floats]]]:
    """Gaussian elimination of the first columns: what is left, and each one's slopes and pivot."""
    regressions = []
    for _ in range(count):
        pivot = 1 + joint[0, 0]
        slopes = joint[0, 1:] / pivot
        joint = joint[1:, 1:] - slopes[:, None] * joint[0, 1:]
        regressions.append((slopes, pivot))
    return joint, regressions
