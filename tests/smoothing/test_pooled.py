from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

from fdacore.errors import InputError
from fdacore.settings.views import COORDINATE_VIEWS
from fdacore.smoothing.basis import BSplines
from fdacore.smoothing.prior import Prior
from fdacore.som.estimator import SOM


def keep(values, points):
    ranks = np.random.default_rng(0).random(values.shape).argsort(axis=1)
    return np.where(ranks < points, values, np.nan)


def test_expected_curve_is_the_gaussian_conditional_mean():
    random = np.random.default_rng(0)
    axis = np.linspace(0, 1, 20)
    basis, prior = (
        BSplines.on_grid(axis, 6),
        Prior(random.normal(size=6), random.normal(size=(3, 6))),
    )
    curve = keep(random.normal(size=(1, 20)), 4)
    seen = ~np.isnan(curve[0])
    design, covariance = basis.design(axis[seen]).toarray(), prior.modes.T @ prior.modes
    gain = covariance @ design.T @ np.linalg.inv(design @ covariance @ design.T + np.eye(4))
    expected = prior.mean + gain @ (curve[0, seen] - design @ prior.mean)
    np.testing.assert_allclose(prior.expect(basis, axis, curve)[0], expected)


def test_sparse_curves_borrow_from_the_sample(smooth, waves, rms):
    result = smooth(waves.axis, keep(waves.noisy, 8))
    assert result.smoother.pooled
    assert not result.fit.problem.any()
    assert rms(result.at() - waves.truth) < 0.15 * rms(waves.truth)
    lone = result.smoother.apply(np.array([3.21, 50.0]), np.array([[1.5, 9], [np.nan, 9]]))
    assert list(lone.problem > 0) == [False, True]
    assert result.smoother.restore(lone.coefficients).derivative(0).at([3.21])[0] == pytest.approx(
        1.5, abs=0.05
    )


def test_every_visit_may_have_its_own_time(smooth, rms):
    random = np.random.default_rng(0)
    axis, slopes = np.sort(random.random(2000)), random.normal(size=(400, 1))
    truth = np.sin(5 * axis) + slopes * axis
    owners = random.permutation(2000) % 400 == np.arange(400)[:, None]
    result = smooth(axis, np.where(owners, truth + random.normal(0, 0.05, 2000), np.nan))
    assert rms(result.at() - truth) < 0.05
    assert len(result.curves.grid) <= 512


def test_truncated_spectra_are_kept_and_so_are_their_peaks(smooth):
    random = np.random.default_rng(0)
    axis = np.arange(600.0)
    truth = random.uniform(1, 2, (30, 1)) * np.exp(-0.5 * ((axis % 100 - 50) / 3) ** 2)
    values = truth + random.normal(0, 0.01, truth.shape)
    values[:10, 400:] = np.nan
    result = smooth(axis, values)
    assert result.smoother.pooled
    np.testing.assert_allclose(result.at(), truth, atol=0.1)


def test_a_flat_curve_stays_flat_among_pooled_ones(smooth, waves):
    values = keep(waves.noisy, 8)
    values[0] = 2.0
    assert list(np.flatnonzero(smooth(waves.axis, values, n_basis=8).fit.flat)) == [0]


def test_sparse_curves_refuse_what_cannot_work(smooth, waves):
    with pytest.raises(InputError, match="--n-basis of 100 at most"):
        smooth(waves.axis, keep(waves.noisy, 8), n_basis=500)
    with pytest.raises(InputError, match="--fit pooled"):
        smooth(waves.axis, keep(waves.noisy, 2), fit="separate")


def test_growth_from_five_visits_a_child(smooth, public_data, rms):
    table = pd.read_csv(public_data / "labelled/growth.csv").iloc[:, 2:]
    visits = keep(table.to_numpy(), 5)
    errors = smooth(table.columns.astype(float), visits).at() - table.to_numpy()
    assert rms(errors[np.isnan(visits)]) <= 3


@pytest.mark.parametrize("options", [{}, {"n_basis": 50, "penalty": 0}])
def test_tecator_from_a_fifth_of_each_spectrum(smooth, rms, options):
    table = pd.read_csv(files("fdacore.examples") / "tecator.csv")
    curves = smooth(np.linspace(850, 1050, 100), keep(table.iloc[:, -100:], 20), **options).curves
    features = COORDINATE_VIEWS["d2-unit"].fit(curves).apply(curves)
    units = SOM((1, 10), 100).fit(features).predict(features)
    assert rms(table.fat - table.fat.groupby(units).transform("mean")) <= 2.6


@pytest.mark.parametrize("name", ["dti_rcst", "japanese_vowels", "pbc", "bone_density", "cd4"])
def test_public_sets_with_missing_ends_lose_no_curve(smooth, public_data, name):
    table = pd.read_csv(public_data / f"long/{name}.csv").pivot_table("value", "id", "t")
    result = smooth(table.columns, table, n_basis=8)
    assert result.smoother.pooled
    assert not result.fit.problem.any()
