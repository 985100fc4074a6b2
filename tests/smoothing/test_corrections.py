import numpy as np
import pytest
import xarray as xr

from fdacore.smoothing.faults import RowError
from fdacore.smoothing.smoother import Smoother
from fdacore.storage.state import read_record

AXIS = np.linspace(0, 100, 201)
ALL = {"baseline": True, "registration": True, "scatter": True}


def peak(centre, width=2.0):
    return np.exp(-0.5 * ((AXIS - centre) / width) ** 2)


def test_scatter_correction_equals_regression_on_the_training_mean(smooth, waves):
    spectra = 3 * np.sin(waves.axis) + 0.3 * waves.noisy
    smoother = smooth(waves.axis, spectra[:40], scatter=True).smoother
    gain, offset = np.polyfit(spectra[:40].mean(axis=0), spectra[50], 1)
    corrected = smoother.apply(waves.axis, spectra[[50]], keep_values=True).values
    np.testing.assert_allclose(corrected[0], (spectra[50] - offset) / gain)


def test_baseline_goes_and_peaks_stay(smooth):
    random = np.random.default_rng(0)
    peaks = peak(20) + 0.5 * peak(55) + 2 * peak(70)
    drifts = random.normal(0, 3, (20, 3)) @ [np.ones(201), np.exp(-AXIS / 40), np.sin(AXIS / 30)]
    result = smooth(AXIS, peaks + drifts + random.normal(0, 0.01, drifts.shape), baseline=True)
    assert abs(result.at() - peaks).max() < 0.08


def test_the_reference_is_learnt_after_the_baseline_is_removed(smooth):
    spectra = np.outer([1, 2, 3], peak(40)) + 5 + AXIS / 10
    smoother = smooth(AXIS, spectra, baseline=True, scatter=True).smoother
    np.testing.assert_allclose(smoother.corrections[-1].reference, 2 * peak(40), atol=0.03)


def test_registration_undoes_shifts(smooth):
    shifts = np.linspace(-12, 12, 21)[:, None] * 0.97
    curves = peak(40 + shifts, 4) + 0.5 * peak(60 + shifts, 4)
    result = smooth(AXIS, curves, registration=True)
    assert abs(result.at() - curves[10]).max() < 0.01


@pytest.mark.parametrize("hours", [24, 25])
def test_registration_wraps_periodic_curves(smooth, hours):
    angles = 2 * np.pi * (np.arange(hours) - np.linspace(-3, 3, 9)[:, None]) / 24
    curves = np.exp(np.sin(angles))
    result = smooth(range(hours), curves, registration=True, basis="fourier")
    assert abs(result.at() - curves[4]).max() < 0.01


@pytest.mark.parametrize("correction", ALL)
def test_flat_and_empty_curves_pass_through(smooth, correction):
    values = [peak(40), peak(45), np.zeros(201), np.full(201, 0.7), np.full(201, np.nan)]
    fit = smooth(AXIS, values, **{correction: True}).fit
    assert list(fit.flat) == [False, False, True, True, False]
    assert np.isfinite(fit.coefficients).all()
    assert not fit.coefficients[4].any()


@pytest.mark.parametrize("options", [{}, ALL, {"fit": "pooled", "n_basis": 10}], ids=str)
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_units_change_nothing(smooth, waves, options, scale):
    waves.noisy[0, 20:38] = np.nan
    plain = smooth(waves.axis, waves.noisy, **options)
    other = smooth(1e9 + 3600 * waves.axis, scale * waves.noisy, **options)
    assert other.settings == plain.settings
    np.testing.assert_allclose(other.fit.coefficients / scale, plain.fit.coefficients, atol=1e-4)
    np.testing.assert_allclose(other.fit.residual / scale, plain.fit.residual, atol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        ALL,
        {"fit": "pooled", "basis": "fourier", "n_basis": 7},
        {"range": ("0:3", "5:9"), "baseline": True},
    ],
    ids=str,
)
def test_a_saved_smoother_treats_one_curve_as_training_did(smooth, waves, options, tmp_path):
    result = smooth(waves.axis, waves.noisy, **options)
    result.smoother.to_dataset().to_netcdf(tmp_path / "smoother.nc")
    loaded = Smoother.from_record(read_record(xr.load_dataset(tmp_path / "smoother.nc")))
    alone = loaded.apply(waves.axis, waves.noisy[[7]])
    np.testing.assert_allclose(alone.coefficients[0], result.fit.coefficients[7], atol=1e-9)


def test_registration_reports_each_shift(smooth):
    shifts = np.linspace(-10, 10, 21)
    fit = smooth(AXIS, peak(50 + shifts[:, None], 4), registration=True).fit
    np.testing.assert_allclose(fit.shift, shifts, atol=0.05)


def test_ends_that_a_shift_leaves_bare_keep_their_slope(smooth):
    times = AXIS - np.linspace(-8, 8, 21)[:, None]
    result = smooth(AXIS, times / 50 + np.tanh((times - 50) / 5), registration=True)
    assert np.ptp(result.fit.shift) > 14
    np.testing.assert_allclose(result.at([2, 98], order=1), 1 / 50, rtol=0.2)


def test_log_transform_equals_smoothing_the_logarithms(smooth, waves):
    logged = smooth(waves.axis, np.exp(waves.noisy), transform="log")
    np.testing.assert_allclose(logged.at(), smooth(waves.axis, waves.noisy).at(), atol=1e-9)


def test_area_transform_gives_each_curve_an_integral_of_one(smooth):
    values = np.outer([1, 20, 300, 0], peak(40, 5))
    values[1, 70:75] = np.nan
    result = smooth(AXIS, values, transform="area")
    np.testing.assert_allclose(
        result.at()[:3] * 5 * np.sqrt(2 * np.pi), [peak(40, 5)] * 3, atol=0.01
    )
    assert result.fit.flat[3]


@pytest.mark.parametrize(("transform", "words"), [("log", "is -1 at 0,"), ("area", "area of -100")])
def test_a_transform_names_the_curve_that_it_cannot_take(smooth, transform, words):
    values = 1 + np.outer(np.arange(8), peak(40))
    values[5] = -1
    with pytest.raises(RowError, match=f"{words}.*--transform {transform}") as caught:
        smooth(AXIS, values, transform=transform)
    assert caught.value.row == 5
