"""Spread a few known classes over a sample, by Gaussian-process regression of their indicators.

The known rows come first.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from fdacore.compute.arrays import Floats, Ints
from fdacore.methods.graph import Graph

_FAINT_LINKS, _RIDGE, _NOISE = 0.01, 0.003, 0.03
_LINEAR_SHARE = 0.4
_ROUNDS, _PULL = 3, 0.4


class SpreadClasses(NamedTuple):
    clusters: Ints
    margins: Floats
    """How far each row's class leads its next best."""
    left_out: Ints
    """The class of each known row, as the other known rows predict it."""


def class_kernel(graph: Graph) -> Floats:
    """The regularised Laplacian kernel, which follows clusters, mixed with a linear one."""
    size = len(graph.points)
    links = graph.links.toarray() * size + _FAINT_LINKS / size
    roots = np.sqrt(links.sum(axis=1))
    diffusion = np.linalg.inv((1 + _RIDGE) * np.eye(size) - links / roots / roots[:, None])
    balanced = graph.points / np.sqrt(graph.points.std(axis=0).clip(min=1e-12))
    kernel = (1 - _LINEAR_SHARE) * _correlations(diffusion)
    kernel += _LINEAR_SHARE * _correlations(balanced @ balanced.T)
    return np.asarray(kernel[np.ix_(graph.node_of, graph.node_of)], np.float32)


def log_evidence(kernel: Floats, known: Ints) -> float:
    """The marginal log-likelihood of one class's indicator, at the best scale of the kernel."""
    targets, covariance = _indicators(known), _among_known(kernel, known)
    scale = np.mean(targets * np.linalg.solve(covariance, targets))
    return float(-(len(known) * np.log(scale) + np.linalg.slogdet(covariance)[1]) / 2)


def spread(kernels: Sequence[Floats], log_weights: Floats, known: Ints) -> SpreadClasses:
    kernel = np.zeros_like(kernels[0], float)
    for weight, own in zip(softmax(log_weights), kernels, strict=True):
        kernel += weight * own
    targets, inverse = _indicators(known), np.linalg.inv(_among_known(kernel, known))
    first = kernel[:, : len(known)] @ inverse @ targets
    first /= first.std() or 1.0
    # Self-training: a few known rows place a class only roughly, so its likely members join in.
    scores = first
    np.fill_diagonal(kernel, 0)
    for _ in range(_ROUNDS):
        members = np.eye(targets.shape[1])[_classes(scores, known)]
        pull = kernel @ (members / members.sum(axis=0))
        scores = first + _PULL * pull / (pull.std() or 1.0)
    left_out = targets - inverse @ targets / inverse.diagonal()[:, None]
    margins = np.diff(np.sort(scores, axis=1)[:, -2:], axis=1)[:, 0]
    return SpreadClasses(_classes(scores, known), margins, left_out.argmax(axis=1))


def _classes(scores: Floats, known: Ints) -> Ints:
    return np.concatenate([known, scores[len(known) :].argmax(axis=1)])


def _indicators(known: Ints) -> Floats:
    indicators = np.eye(known.max() + 1)[known]
    return np.asarray(indicators - indicators.mean(axis=0))


def _among_known(kernel: Floats, known: Ints) -> Floats:
    return kernel[: len(known), : len(known)] + _NOISE * np.eye(len(known))


def _correlations(kernel: Floats) -> Floats:
    centred = kernel - kernel.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    lengths = np.sqrt(centred.diagonal().clip(min=1e-12))
    return np.asarray(centred / lengths / lengths[:, None])
