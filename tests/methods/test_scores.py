import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from sklearn import metrics

from fdacore.diagnostics.scores import label_scores, silhouette, target_rmse


@pytest.mark.parametrize("seed", range(5))
def test_label_scores_match_counting_by_hand(seed):
    random = np.random.default_rng(seed)
    labels, clusters = random.choice(list("abc"), 40), random.choice([0, 1, 2, 4], 40)
    same_label, same_cluster = (
        [a == b for a, b in combinations(part, 2)] for part in (labels, clusters)
    )
    assert label_scores(labels, clusters) == pytest.approx(
        {
            "purity": metrics.cluster.contingency_matrix(labels, clusters).max(axis=0).sum() / 40,
            "f_measure": metrics.f1_score(same_label, same_cluster),
            "rand": metrics.accuracy_score(same_label, same_cluster),
            "ari": metrics.adjusted_rand_score(labels, clusters),
        }
    )


def test_pair_counts_of_many_rows_do_not_overflow():
    rows = np.arange(2_000_000)
    scores = label_scores(rows % 2, rows % 4)
    assert scores == pytest.approx(
        {"purity": 1, "f_measure": 2 / 3, "rand": 0.75, "ari": 0.5}, abs=1e-5
    )


@pytest.mark.parametrize("same", [[0], [0, 0, 0], [0, 1, 2]])
def test_equal_trivial_partitions_score_one(same):
    assert set(label_scores(same, np.array(same)).values()) == {1}


def test_missing_labels_and_unusable_curves_are_left_out():
    assert label_scores(["a", "a", None, "b", "b"], np.array([0, 0, 0, 1, -1]))["ari"] == 1
    assert label_scores([np.nan, 1.0], np.array([0, -1])) == {}


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_silhouette_matches_scikit_learn(scale):
    random = np.random.default_rng(0)
    clusters = np.r_[random.integers(0, 3, 600), 7]
    rows = random.normal(size=(601, 4)) + clusters[:, None]
    found = silhouette((rows + 1e6) * scale, clusters)
    assert found == pytest.approx(metrics.silhouette_score(rows, clusters))


@pytest.mark.parametrize("clusters", [[0, 0, 0], [0, 1, 2], [0, 0, -1], [-1, -1, -1]])
def test_silhouette_may_be_undefined(clusters):
    assert silhouette(np.eye(3), np.array(clusters)) is None


def test_silhouette_of_many_curves_takes_bounded_memory():
    clusters = np.arange(100_000) % 2
    rows = np.random.default_rng(0).normal(size=(100_000, 5)) + 100 * clusters[:, None]
    tracemalloc.start()
    score = silhouette(rows, clusters)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score > 0.98 and peak < 50e6


def test_target_error_leaves_out_what_is_missing():
    values, clusters = [1, 3, np.nan, 10, 99], np.array([0, 0, 0, 2, -1])
    assert target_rmse(values, clusters) == pytest.approx(np.sqrt(2 / 3))
    assert target_rmse([np.nan], np.array([0])) is None
