"""What the driver promises of every method in the catalogue."""

import numpy as np
import pytest
import xarray as xr
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from fdacore.errors import InputError
from fdacore.methods.base import Assigner, Problem
from fdacore.methods.driver import fit_method
from fdacore.methods.estimator import FeatureClusterer
from fdacore.settings.methods import METHODS, Tuning
from fdacore.storage.netcdf import LOCK
from fdacore.storage.state import read_record

OF_FEATURES = [name for name, entry in METHODS.items() if not entry.fits_step]
every_method = pytest.mark.parametrize("name", OF_FEATURES)
# Whitening blows noise up to the size of the groups, so it need not find them.
WHITENING = ("kmeans-mahalanobis", "kmeans-dk")
GRID = np.linspace(0, 1, 24)
SHAPES = np.array([np.sin(6 * GRID), 2 + 3 * GRID, np.cos(9 * GRID) - 2])


def groups(sizes=(30, 20, 12), noise=0.1):
    random = np.random.default_rng(0)
    truth = random.permutation(np.repeat(range(3), sizes))
    return SHAPES[truth] + noise * random.normal(size=(len(truth), len(GRID))), truth


def fit(name, rows, k=3):
    return fit_method(name, Problem(rows, k, tuning=Tuning(starts=3)))


def labels(name, rows, k=3):
    return fit(name, rows, k).assign(rows).tolist()


@pytest.mark.parametrize("name", [name for name in OF_FEATURES if name not in WHITENING])
def test_finds_planted_groups_and_gives_each_centre_its_own_cluster(name):
    rows, truth = groups()
    fitted = fit(name, rows)
    found = fitted.assign(rows)
    if name != "test-based-random":  # One random start may put two centres in a group.
        assert adjusted_rand_score(truth, found) == 1
        assert fitted.assign(fitted.means).tolist() == [0, 1, 2]
    sizes = np.bincount(found)
    assert len(sizes) == fitted.n_clusters and sizes.all()
    assert METHODS[name].line_map or (np.diff(sizes) <= 0).all()


@every_method
def test_units_and_constant_or_repeated_columns_change_nothing(name):
    rows, _ = groups(noise=1.5)
    expected = labels(name, rows)
    assert labels(name, rows * 1e-12) == expected
    assert labels(name, rows * 1e12) == expected
    assert labels(name, rows * 1e90) == expected
    assert labels(name, rows + 1e6) == expected
    if not name.startswith("test-based"):  # These read the columns as a curve.
        assert labels(name, np.hstack([rows, rows, np.full((len(rows), 1), 7.3)])) == expected


@every_method
def test_a_saved_rule_assigns_a_row_alone_as_in_a_batch(name, tmp_path):
    rows, _ = groups(noise=1.5)
    fitted = fit(name, rows[:40])
    with LOCK:
        fitted.to_dataset().to_netcdf(tmp_path / "rule.nc")
        loaded = Assigner.from_record(read_record(xr.load_dataset(tmp_path / "rule.nc")))
    assert [loaded.assign(row[None])[0] for row in rows] == fitted.assign(rows).tolist()
    assert (loaded.posterior(rows) is not None) == METHODS[name].has_posterior
    assert loaded.assign(rows[:0]).shape == (0,)


@every_method
def test_row_order_and_threads_change_nothing(name, monkeypatch):
    rows, _ = groups((150, 100, 50), noise=1.5)
    shuffle = np.random.default_rng(1).permutation(len(rows))
    found = []
    for threads, order in ((1, np.arange(len(rows))), (2, shuffle)):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        with threadpool_limits(threads):
            found.append(FeatureClusterer(4, name, starts=2).fit_predict(rows[order]))
    assert found[0][shuffle].tolist() == found[1].tolist()


@every_method
def test_three_distinct_curves(name):
    rows = np.tile(SHAPES, (8, 1))[1:]
    with pytest.raises(InputError, match="only 3 distinct"):
        fit(name, rows * np.random.default_rng(0).choice([1, 1 + 2e-16], rows.shape), k=4)
    assert adjusted_rand_score(rows[:, 0].astype(str), labels(name, rows)) == 1


@every_method
def test_tiny_samples(name):
    assert labels(name, SHAPES[:1], k=1) == [0]
    assert labels(name, np.zeros((5, 24)), k=1) == [0] * 5
    assert sorted(labels(name, SHAPES[:2], k=2)) == [0, 1]
    assert set(labels(name, SHAPES, k=2)) == {0, 1}


@every_method
def test_one_feature(name):
    rows, truth = groups()
    column = truth[:, None] + 0.01 * rows[:, :1]
    if name.startswith("test-based"):
        with pytest.raises(InputError, match="--view values"):
            fit(name, column)
    else:
        assert adjusted_rand_score(truth, labels(name, column)) == 1


@pytest.mark.parametrize("name", ["ward", "spectral", "svc-kernel", "test-based-ward"])
def test_a_quadratic_method_fits_a_stated_sample_and_extends_it(name):
    rows, truth = groups((15_000, 10_000, 5_000))
    model = FeatureClusterer(3, name, starts=2).fit(rows)
    assert model.rule_.n_fitted == METHODS[name].max_rows
    assert model.labels_.tolist() == truth.tolist()


def test_a_rare_distinct_row_beyond_the_prefix_still_gets_its_cluster():
    rows = np.vstack([np.tile(SHAPES[:2], (600, 1)), SHAPES[2]])
    assert np.bincount(labels("kernel-gaussian", rows)).tolist() == [600, 600, 1]


def test_an_unknown_method_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"som-ward.*'wart'"):
        fit("wart", SHAPES)
