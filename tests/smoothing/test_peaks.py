import numpy as np
import pytest

from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.smoother import fit_smoother

AXIS = np.arange(1500.0)
NOISE = 0.02


@pytest.fixture
def background():
    random = np.random.default_rng(0)
    gains = random.normal(1, 0.1, (80, 1))
    return gains, random.normal(gains * np.sin(AXIS / 200), NOISE)


@pytest.mark.parametrize("peak", [abs(AXIS - 700) <= 1, np.exp(-0.5 * ((AXIS - 700) / 1.27) ** 2)])
@pytest.mark.parametrize("gaps", [False, True])
def test_a_narrow_peak_is_kept(smooth, background, peak, gaps):
    values = background[1]
    values[::2] += 15 * NOISE * peak
    if gaps:
        values[:20, 1000:] = np.nan
    heights = smooth(AXIS, values).at([700])[:, 0] - background[0][:, 0] * np.sin(3.5)
    assert heights[::2].mean() == pytest.approx(15 * NOISE, rel=0.15)
    assert abs(heights[1::2].mean()) < NOISE


def test_slopes_stay_smooth_where_the_values_are_followed(smooth, rms):
    random, axis = np.random.default_rng(0), np.linspace(0, 6, 200)
    result = smooth(axis, np.sin(axis) + 0.05 * random.standard_t(3, (100, 200)))
    assert result.settings.derivative_penalty > result.settings.penalty
    assert rms(result.at(order=1) - np.cos(axis)) < 0.1


@pytest.mark.parametrize("gaps", [False, True])
def test_spiky_loads_keep_their_peaks_and_their_sign(smooth, gaps):
    random = np.random.default_rng(0)
    loads = random.uniform(0, 0.1, (200, 48)).round(2)
    loads += (random.random(loads.shape) < 0.06) * random.uniform(1, 3, loads.shape)
    if gaps:
        loads[:30, 25:] = np.nan
    fitted = smooth(range(48), loads).at()
    assert np.median(fitted[30:].max(axis=1) / loads[30:].max(axis=1)) > 0.9
    assert fitted.min() >= 0


def test_noise_that_varies_along_the_axis_is_still_smoothed(smooth, rms):
    rates = 0.2 + 20 * np.exp(-(((AXIS[:300] - 150) / 40) ** 2))
    result = smooth(AXIS[:300], np.random.default_rng(0).poisson(rates + 2, (100, 300)))
    assert rms(result.at() - rates - 2) < 0.3 * np.sqrt(rates.mean() + 2)


@pytest.mark.parametrize("more", [{}, {"basis": "fourier", "n_basis": 21}, {"fit": "pooled"}])
def test_slopes_by_one_matrix_equal_those_by_banded_solves(more, monkeypatch):
    axis, values = np.arange(48.0), 100 + np.random.default_rng(0).random((40, 48))
    values[0, 5] = np.nan
    given = {"n_basis": 48, "penalty": 1e-7, "derivative_penalty": 1e-4, "fit": "separate"}
    smoother = fit_smoother(axis, values, Smoothing(**given | more))
    quick = smoother.apply(axis, values).coefficients
    monkeypatch.setattr("fdacore.smoothing.smoother._MATRIX_POINTS", 0)
    np.testing.assert_allclose(quick, smoother.apply(axis, values).coefficients, atol=1e-9)
