"""Each method against its definition, worked out another way."""

from itertools import product

import numpy as np
import pytest
from scipy.interpolate import make_lsq_spline
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from fdacore.methods.base import Problem
from fdacore.methods.driver import fit_method
from fdacore.methods.hypotheses import combine, parallelism
from fdacore.settings.methods import Tuning
from fdacore.som.map import Map


def cloud(n, d, seed=0):
    random = np.random.default_rng(seed)
    return random.normal(size=(n, d)) @ random.normal(size=(d, d))


def fit(name, rows, k, **tuning):
    return fit_method(name, Problem(rows, k, tuning=Tuning(**tuning)))


def best_split(squared):
    """The two groups with the least sum of squares, by trying them all."""

    def cost(split):
        return sum(squared[np.ix_(part, part)].sum() / part.sum() for part in (split, ~split))

    splits = [np.array([False, *rest]) for rest in product([False, True], repeat=len(squared) - 1)]
    return min(splits[1:], key=cost)


def mahalanobis(rows, inverse):
    return cdist(rows, rows, "mahalanobis", VI=inverse) ** 2


def truncated_inverse(rows, count):
    variances, axes = np.linalg.eigh(np.cov(rows.T))
    return (axes / variances)[:, -count:] @ axes[:, -count:].T


def kernel_distances(gram):
    return gram.diagonal() + gram.diagonal()[:, None] - 2 * gram


@pytest.mark.parametrize("seed", range(3))
def test_each_kind_of_kmeans_finds_the_best_split_under_its_distance(seed):
    rows = cloud(9, 3, seed)
    squared, median = cdist(rows, rows, "sqeuclidean"), np.median(pdist(rows, "sqeuclidean"))
    products = (rows - rows.mean(axis=0)) @ (rows - rows.mean(axis=0)).T
    distances = {
        "kmeans": squared,
        "kmeans-mahalanobis": mahalanobis(rows, np.linalg.inv(np.cov(rows.T))),
        "kmeans-drho": mahalanobis(rows, np.linalg.inv(np.cov(rows.T) + np.eye(3) / 4)),
        "kmeans-dk": mahalanobis(rows, truncated_inverse(rows, 2)),
        "kernel-gaussian": kernel_distances(np.exp(-squared / median)),
        "kernel-polynomial": kernel_distances((1 + products / products.max()) ** 2),
    }
    for name, distance in distances.items():
        found = fit(name, rows, 2, starts=150, rho=4, components=2).assign(rows)
        assert adjusted_rand_score(best_split(distance), found) == 1, name


def test_parallel_starts_do_not_depend_on_the_threads(monkeypatch):
    rows, centres = cloud(4000, 30), []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        centres.append(fit("kmeans", rows, 5, starts=4).rule.points)
    assert np.array_equal(*centres)


def test_starts_ranked_on_leading_axes_end_as_well_as_plain_ones():
    rows = cloud(2000, 60) + 1e3 * (np.arange(2000) % 2)[:, None]
    squared = cdist(rows, fit("kmeans", rows, 6).rule.points, "sqeuclidean").min(axis=1)
    assert squared.sum() <= 1.005 * KMeans(6, n_init=10, random_state=0).fit(rows).inertia_


@pytest.mark.parametrize("name", ["ward", "single", "complete", "average"])
def test_linkages_match_scikit_learn(name):
    rows = cloud(60, 4)
    expected = AgglomerativeClustering(5, linkage=name).fit_predict(rows)
    assert adjusted_rand_score(expected, fit(name, rows, 5).assign(rows)) == 1


def test_centroid_linkage_joins_the_closest_means_even_where_heights_fall():
    rows = cloud(25, 8)
    parts = [[row] for row in range(len(rows))]
    while len(parts) > 2:
        means = [rows[part].mean(axis=0) for part in parts]
        gaps = cdist(means, means) + np.diag([np.inf] * len(parts))
        first, second = sorted(np.unravel_index(gaps.argmin(), gaps.shape))
        parts[first] += parts.pop(second)
        found = fit("centroid", rows, len(parts)).assign(rows)
        assert sorted(found[part].tolist() for part in parts) == [
            [cluster] * size for cluster, size in enumerate(np.bincount(found))
        ]


@pytest.mark.parametrize("make", [make_moons, lambda *a, **k: make_circles(*a, factor=0.4, **k)])
def test_spectral_follows_bent_groups_and_extends_to_new_rows(make):
    rows, truth = make(400, noise=0.04, random_state=0)
    assert adjusted_rand_score(truth, fit("spectral", rows[:300], 2).assign(rows)) == 1


@pytest.mark.parametrize("name", ["svc-kmeans", "svc-kernel"])
def test_support_vector_centres_solve_the_domain_description(name):
    rows = cloud(40, 2)
    rule = fit(name, rows, 2).rule
    gram = np.exp(-cdist(rows, rows, "sqeuclidean") / np.median(pdist(rows, "sqeuclidean")))
    for cluster in range(2):
        inside = rule.assign(rows) == cluster
        part, n = gram[np.ix_(inside, inside)], inside.sum()
        best = minimize(
            lambda weights, part=part: weights @ part @ weights,
            np.full(n, 1 / n),
            bounds=[(0, 2 / n)] * n,
            constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
            tol=1e-12,
        )
        assert rule.weights[inside, cluster] == pytest.approx(best.x, abs=1e-3)


def test_mixture_probabilities_match_scikit_learn():
    random = np.random.default_rng(0)
    rows = np.vstack([random.normal(0, 1, (400, 2)), random.normal(3, [0.4, 1], (200, 2))])
    expected = GaussianMixture(2, random_state=0).fit(rows).predict_proba(rows)
    fitted = fit("gmm", rows, 2)
    found = fitted.posterior(rows)
    assert found == pytest.approx(expected[:, np.argsort(-expected.sum(axis=0))], abs=0.02)
    assert found.argmax(axis=1).tolist() == fitted.assign(rows).tolist()


def test_the_parallelism_statistic_of_a_worked_example():
    gap = np.array([[0.0, 1, 3, 2, 5, 4, 8, 6]])
    assert parallelism(gap, 0 * gap, 3)[0, 0] == pytest.approx(2.85372869)
    assert parallelism(gap + 1e6, 0 * gap, 3)[0, 0] == pytest.approx(2.85372869)


def test_the_equal_means_statistic_compares_smoothed_curves():
    rows, grid = cloud(20, 30), np.linspace(0, 1, 30)
    rule = fit("test-based-ward", rows, 2).rule
    smooth = make_lsq_spline(grid, rows[0], np.r_[0, 0, 0, np.linspace(0, 1, 8), 1, 1, 1])(grid)
    centre = rule.centres[1] * rule.unit
    error = np.sqrt((smooth.var(ddof=1) + centre.var(ddof=1)) / 30)
    found = rule.equal_means(rows / rule.unit)[0, 1]
    assert found == pytest.approx(abs(smooth.mean() - centre.mean()) / error)


def test_the_test_that_tells_centres_apart_decides():
    parallel = np.array([[0.1, 1.0, 9.0], [5.0, 3.0, 9.0], [2.0, 3.0, 10.0]])
    level = np.array([[9.0, 3.0, 4.0], [0.1, 1.9, 9.0], [10.0, 4.0, 3.0]])
    assert combine(parallel, level).argmin(axis=1).tolist() == [1, 1, 1]


def test_som_numbers_clusters_along_its_line_and_skips_an_empty_unit():
    line = Map(np.array([[0.0], [4], [10], [20]]), (1, 4), "rectangular", np.array([1, 0, 3, 2]))
    rows = np.array([[0.0], [9], [10], [11], [20], [21]])
    fitted = fit_method("som", Problem(rows, 4, trained_map=line))
    assert fitted.n_clusters == 3
    assert fitted.assign(rows).tolist() == [0, 1, 1, 1, 2, 2]
    assert fitted.assign(np.array([[3.0], [6.0]])).tolist() == [0, 1]
