"""The score's terms, the graph and the learnt views, each against an independent answer."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.datasets import make_circles
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score, r2_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from fdacore.choosing.consensus import adjusted_rand, by_consensus
from fdacore.choosing.score import _Ridge, _separation, explained_share, whitened
from fdacore.choosing.trials import Trial
from fdacore.choosing.verdict import intrinsic_dimension, is_skewed
from fdacore.compute.pca import principal_components
from fdacore.methods.base import Problem, memberships
from fdacore.methods.driver import fit_method
from fdacore.methods.graph import build_graph
from fdacore.settings.smoothing import Smoothing
from fdacore.settings.views import COORDINATE_VIEWS
from fdacore.smoothing.smoother import fit_smoother
from fdacore.views.scales import CELLS, cell_matrix

T = np.linspace(0, 1, 100)
LEARNT = ["balanced", "multiscale", "slope-ranks", "curvature-ranks", "quantiles", "texture"]


def smoothed(values, **settings):
    smoothing = Smoothing(n_basis=30, penalty=0, fit="separate", **settings)
    smoother = fit_smoother(T, values, smoothing)
    return smoother.restore(smoother.apply(T, values).coefficients)


def blobs():
    groups = np.repeat([0, 1, 2], [50, 100, 150])
    rows = np.array([[0, 0], [3, 0], [0, 5]])[groups] + np.random.default_rng(0).normal(
        size=(300, 2)
    )
    means = np.array([rows[groups == group].mean(axis=0) for group in range(3)])
    within = np.cov((rows - means[groups]).T, bias=True)
    return rows, groups, means, within, whitened(PCA().fit_transform(rows))


@pytest.mark.parametrize("shape", [(40, 8), (8, 40)])
def test_principal_components_are_the_principal_ones(shape):
    rows = np.random.default_rng(0).normal(size=shape)
    _, spreads, axes = principal_components(rows, 3)
    known = PCA(3).fit(rows)
    np.testing.assert_allclose(abs(known.components_ @ axes), np.eye(3), atol=1e-9)
    np.testing.assert_allclose(spreads, known.transform(rows).std(axis=0))


def test_the_explained_share_is_the_r_squared_less_that_of_chance():
    rows, groups, means, _, _ = blobs()
    known = r2_score(rows, means[groups], multioutput="variance_weighted") - 2 / 300
    assert explained_share(groups, rows) == pytest.approx(known)
    first = r2_score(rows[:, 0], means[groups, 0]) - 2 / 300
    assert explained_share(groups, rows[:, 0]) == pytest.approx(first)


def test_separation_is_a_gain_in_log_likelihood():
    rows, groups, means, within, white = blobs()
    apart = multivariate_normal(cov=within).logpdf(rows - means[groups])
    apart += np.log(np.bincount(groups) / 300)[groups]
    together = multivariate_normal(rows.mean(axis=0), np.cov(rows.T, bias=True)).logpdf(rows)
    gain = np.mean(apart - together) - 6 / 300
    found = _separation(white, memberships(groups)) * np.sqrt(np.log(3))
    assert gain - 0.05 < found < gain  # The floor on variances costs a little.


def test_predictability_leaves_each_row_out():
    rows, groups = (part[::5] for part in blobs()[:2])
    members = memberships(groups)
    scaled = rows / np.sqrt(rows.var(axis=0).sum())
    predicted = cross_val_predict(Ridge(1.0), scaled, members.T, cv=LeaveOneOut())
    expected = np.mean((members.T - predicted) ** 2) / members.var(axis=1).mean()
    assert _Ridge(rows).unexplained(members) == pytest.approx(expected)


@pytest.mark.parametrize("dimension", [1, 3, 5])
def test_the_dimension_of_a_cloud_in_a_larger_space(dimension):
    random = np.random.default_rng(0)
    rotation = np.linalg.qr(random.normal(size=(12, dimension))).Q
    points = random.normal(size=(1000, dimension)) @ rotation.T
    assert intrinsic_dimension(points) == pytest.approx(dimension, rel=0.2)


def test_the_eigengap_comes_after_the_last_loose_part():
    groups = np.repeat([0, 1, 2], [40, 40, 4])
    graph = build_graph(20 * np.eye(5)[groups] + np.random.default_rng(0).normal(size=(84, 5)), 6)
    assert np.diff(graph.eigenvalues).argmax() + 1 == 3
    assert adjusted_rand_score(groups, graph.cut(3)) == 1


def test_skewness_is_found_at_its_stated_level():
    random = np.random.default_rng(0)
    for draw, share in ((random.normal, 0), (random.exponential, 1)):
        samples = [whitened(PCA().fit_transform(draw(size=(100, 3)))) for _ in range(20)]
        assert np.mean([is_skewed(sample) for sample in samples]) == share


def test_the_graph_parts_rings_and_assigns_new_rows():
    rows, rings = make_circles(600, noise=0.04, factor=0.4, random_state=0)
    clusters = fit_method("graph", Problem(rows[:300], 2)).assign(rows)
    assert adjusted_rand_score(rings, clusters) == 1


def test_cells_leave_out_a_hole_between_ranges():
    line = smoothed(T[None], range=("0:0.25", "0.75:1"))
    means = (line.coefficients[:, 0] @ cell_matrix(line))[0]
    half = (np.arange(CELLS // 2) + 0.5) / (CELLS // 2) * T[24]
    np.testing.assert_allclose(means, np.concatenate([half, T[75] + half]), atol=1e-9)


@pytest.mark.parametrize("name", LEARNT)
def test_a_learnt_view_treats_each_curve_alone_in_any_units(name):
    values = np.random.default_rng(0).normal(size=(150, 100)).cumsum(axis=1)
    view = COORDINATE_VIEWS[name].fit(smoothed(values))
    features = view.apply(smoothed(values))
    np.testing.assert_allclose(view.apply(smoothed(values[140:141])), features[140:141], atol=1e-9)
    other = smoothed(300 * values - 50)
    again = COORDINATE_VIEWS[name].fit(other).apply(other)
    np.testing.assert_allclose(again / again.std(), features / features.std(), atol=1e-6)


def test_quantiles_ignore_where_a_peak_stands():
    places, heights = np.array([0.3, 0.7, 0.3])[:, None], np.array([1, 1, 1.5])[:, None]
    peaks = smoothed(heights * np.exp(-(((T - places) / 0.1) ** 2)))
    first, moved, taller = COORDINATE_VIEWS["quantiles"].fit(peaks).apply(peaks)
    assert np.linalg.norm(first - moved) < 0.1 * np.linalg.norm(first - taller)


def test_the_adjusted_rand_index_of_many_groupings_is_scikit_learns():
    random = np.random.default_rng(0)
    other = random.integers(4, size=60)
    groupings = np.array([other, other // 2, *(random.integers(k, size=60) for k in (2, 7, 30))])
    expected = [adjusted_rand_score(other, grouping) for grouping in groupings]
    np.testing.assert_allclose(adjusted_rand(groupings, other), expected, atol=1e-12)


@pytest.mark.parametrize(("lead", "winner"), [(0.02, "second"), (0.3, "first")])
def test_a_near_tie_goes_to_the_grouping_that_more_views_find(lead, winner):
    halves, alternate = np.arange(40) // 20, np.arange(40) % 2
    found = [("first", halves, 2 + lead), ("second", alternate, 2), ("third", 1 - alternate, 2)]
    trials = [Trial(view, "graph", 2, clusters, score) for view, clusters, score in found]
    best = by_consensus(trials)[0]
    assert best.view == winner
    assert best.score == next(trial.score for trial in trials if trial.view == winner)
