"""Settle near ties between groupings, which chance would settle differently on other curves."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from fdacore.choosing.trials import Trial, best_first
from fdacore.compute.arrays import Floats, Ints
from fdacore.diagnostics.stability import best_overlaps

# How much a score varies between samples of the same curves.
_SCORE_NOISE = 0.05
_RIVALS = 20


def by_consensus(ranked: list[Trial]) -> list[Trial]:
    """Adds to each score its mean adjusted Rand index with the likely winners.

    This is minimum Bayes risk selection. All scores move so that the winner's stays its own.
    """
    groupings, scores = np.array([trial.clusters for trial in ranked]), _scores(ranked)
    alike = [adjusted_rand(groupings, rival) for rival in groupings[:_RIVALS]]
    support = softmax(scores[:_RIVALS] / (2 * _SCORE_NOISE)) @ alike
    scores += support - support[np.argmax(scores + support)]
    return best_first(
        replace(trial, score=score) for trial, score in zip(ranked, scores.tolist(), strict=True)
    )


def repeatability(chosen: Trial, ranked: list[Trial]) -> float:
    """The overlap to expect with the choice on other curves, where a close rival may win."""
    rivals = ranked[:_RIVALS]
    overlaps = [best_overlaps(chosen.clusters, rival.clusters).mean() for rival in rivals]
    return float(softmax(_scores(rivals) / _SCORE_NOISE) @ overlaps)


def adjusted_rand(groupings: Ints, other: Ints) -> Floats:
    """The adjusted Rand index of each row with the other grouping."""
    shape = len(groupings), groupings.max() + 1, other.max() + 1
    cells = (np.arange(shape[0])[:, None] * shape[1] + groupings) * shape[2] + other
    tables = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)

    def pairs(counts: Ints) -> Floats:
        return np.asarray((counts * (counts - 1.0)).reshape(len(counts), -1).sum(axis=1))

    both, own, others = pairs(tables), pairs(tables.sum(axis=2)), pairs(tables.sum(axis=1))
    chance = own * others / (len(other) * (len(other) - 1))
    return np.asarray((both - chance) / ((own + others) / 2 - chance))


def _scores(trials: list[Trial]) -> Floats:
    return np.array([trial.score for trial in trials])
