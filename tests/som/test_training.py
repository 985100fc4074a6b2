import pickle

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

from fdacore.settings.som import MapSettings
from fdacore.som.estimator import SOM
from fdacore.som.map import unit_positions
from fdacore.som.start import principal_axes, principal_start
from fdacore.som.training import fit_map

ALGORITHMS = ["batch", "online"]


def cloud(n, width, decay=1.0):
    return np.random.default_rng(0).normal(size=(n, width)) / np.arange(1, width + 1) ** decay


def start_and_spacing(rows, shape, topology):
    positions = unit_positions(shape, topology)
    start = principal_start(principal_axes(rows), positions)
    return start, cdist(positions, positions, "sqeuclidean")


def textbook_batch(rows, shape, topology, widths):
    prototypes, spacing = start_and_spacing(rows, shape, topology)
    for width in widths:
        pull = np.exp(-spacing / (2 * width**2))[:, cdist(rows, prototypes).argmin(axis=1)]
        prototypes = pull @ rows / pull.sum(axis=1, keepdims=True)
    return prototypes


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_batch_rule(topology):
    rows = cloud(300, 5)
    settings = MapSettings(shape="5x3", topology=topology, epochs=8, start_width=2)
    expected = textbook_batch(rows, (5, 3), topology, np.geomspace(2, 0.5, 8))
    np.testing.assert_allclose(fit_map(rows, settings, 0).prototypes, expected, atol=1e-12)


@pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
def test_online_rule(topology):
    rows = cloud(100, 5)
    expected, spacing = start_and_spacing(rows, (5, 7), topology)
    random = np.random.default_rng(4)
    order = np.concatenate([random.permutation(100) for _ in range(2)])
    rates, widths = np.geomspace(0.5, 0.01, 200), np.geomspace(2, 0.5, 200)
    for row, rate, width in zip(rows[order], rates, widths, strict=True):
        pull = rate * np.exp(-spacing[cdist([row], expected).argmin()] / (2 * width**2))
        expected += pull[:, None] * (row - expected)
    settings = MapSettings(
        shape="5x7", topology=topology, algorithm="online", epochs=2, start_width=2
    )
    np.testing.assert_allclose(fit_map(rows, settings, 4).prototypes, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "decay", "wild"),
    [((7, 7), 1, 0), ((7, 7), 2, 0), ((1, 9), 1, 0), ((5, 5), 0, 0), ((7, 7), 1, 1e60)],
)
def test_the_sketch_of_large_data_costs_under_one_percent(shape, decay, wild):
    rows = cloud(5500, 40, decay)
    rows[-1] += wild
    exact = textbook_batch(rows, shape, "rectangular", np.geomspace(2, 0.5, 20))
    settings = MapSettings(shape="{}x{}".format(*shape), epochs=20, start_width=2)
    error = fit_map(rows, settings, 0).errors(rows[:-1])[0]
    assert error == pytest.approx(cdist(rows[:-1], exact).min(axis=1).mean(), rel=0.01)


def test_the_same_on_any_threads_and_through_pickles(monkeypatch):
    def elsewhere(function, pieces):
        function, pieces = pickle.loads(pickle.dumps((function, pieces)))
        return [function(piece) for piece in pieces[::-1]][::-1]

    rows, settings = cloud(16_000, 12), MapSettings(shape="6x5")
    expected = fit_map(rows, settings, 0, elsewhere).prototypes
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        np.testing.assert_array_equal(fit_map(rows, settings, 0).prototypes, expected)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("n", [200, 6000])
def test_row_order_and_units_do_not_matter(algorithm, n):
    rows, som = cloud(n, 6), SOM((4, 5), 5, algorithm=algorithm)
    labels = som.fit_predict(rows)
    np.testing.assert_array_equal(som.predict(rows), labels)
    np.testing.assert_array_equal(som.fit_predict(rows[::-1])[::-1], labels)
    for scale, offset in [(1e-30, 0), (1e30, 0), (3, 1e5)]:
        np.testing.assert_array_equal(som.fit_predict(rows * scale + offset), labels)


@pytest.mark.parametrize(("n", "width"), [(500, 4), (6, 50)])
def test_a_line_starts_along_the_longest_axis(n, width):
    rows = cloud(n, width) + 7
    _, lengths, axes = np.linalg.svd(rows - rows.mean(axis=0))
    start = start_and_spacing(rows, (1, 5), "rectangular")[0]
    np.testing.assert_allclose(start[2], rows.mean(axis=0))
    assert abs((start[4] - start[0]) @ axes[0]) == pytest.approx(4 * lengths[0] / n**0.5)
    assert np.linalg.norm(start[4] - start[0]) == pytest.approx(4 * lengths[0] / n**0.5)


@pytest.mark.parametrize("seed", range(6))
def test_a_line_runs_from_low_to_high(seed):
    rows = cloud(200, 1) + cloud(200, 8) / 50
    som = SOM((1, 6), algorithm="online", start_width=6, random_state=seed).fit(rows)
    assert (np.diff(som.prototypes_.mean(axis=1)) > 0).all()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("shape", ["auto", "1x1", "5x5", "1x60"])
@pytest.mark.parametrize(
    "rows", [cloud(1, 3), cloud(10, 3), np.zeros((6000, 2)), np.tile(cloud(3, 4), (2000, 1))]
)
def test_few_or_identical_curves(rows, shape, algorithm):
    settings = MapSettings(shape=shape, algorithm=algorithm, epochs=4, end_width=0.05)
    trained = fit_map(rows, settings, 0)
    assert np.isfinite(trained.prototypes).all()
    assert trained.hits.sum() == len(rows)
    assert np.count_nonzero(trained.hits) <= len(np.unique(rows, axis=0))


@pytest.mark.parametrize("shape", ["10", "0x4", "51x50", "3x-1", "2.5x2"])
def test_bad_shapes_are_refused(shape):
    with pytest.raises(ValidationError, match="shape"):
        MapSettings(shape=shape)


@parametrize_with_checks([SOM((1, 3)), SOM((1, 3), algorithm="online")])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
