import pickle

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.interpolate import BSpline

from fdacore.errors import InputError
from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.basis import BSplines
from fdacore.smoothing.faults import UndeterminedFitError
from fdacore.smoothing.separate import LeastSquares
from fdacore.smoothing.smoother import PROBLEMS, fit_smoother, resolve


@pytest.mark.parametrize("missing", [0, 0.1, 0.7])
def test_banded_solver_equals_the_textbook_formulas(missing):
    random = np.random.default_rng(0)
    axis, penalty = np.linspace(5, 25, 50), 1e-4
    values = np.where(random.random((4, 50)) < missing, np.nan, random.normal(size=(4, 50)))
    splines = BSpline(np.r_[0, 0, 0, np.linspace(0, 1, 10), 1, 1, 1], np.eye(12), 3)
    fine = splines((np.arange(90_000) + 0.5) / 90_000, 2)
    squares = LeastSquares(BSplines.on_grid(axis, 12), axis)
    coefficients = squares.solve(values, penalty)[0]
    errors, freedoms = squares.residuals(values, coefficients), squares.freedoms(values, penalty)
    for row, curve in enumerate(values):
        seen = ~np.isnan(curve)
        design = splines(np.linspace(0, 1, 50)[seen])
        solver = np.linalg.solve(design.T @ design + penalty * fine.T @ fine / 90_000, design.T)
        expected = solver @ curve[seen]
        np.testing.assert_allclose(coefficients[row], expected, atol=1e-6)
        assert freedoms[row] == pytest.approx(np.trace(design @ solver))
        assert errors[row] == pytest.approx(
            np.sqrt(np.mean((design @ expected - curve[seen]) ** 2))
        )


def test_automatic_fit_gives_good_curvatures_from_noisy_values(smooth, waves, rms):
    result = smooth(waves.axis, waves.noisy)
    assert rms(result.at() - waves.truth) < 0.025
    assert rms(result.at(order=2) - waves.d2) < 0.2 * rms(waves.d2)
    assert result.fit.residual.mean() == pytest.approx(0.047, abs=0.004)


def test_automatic_fit_keeps_narrow_peaks_of_long_spectra(smooth):
    random = np.random.default_rng(0)
    axis, centres = np.arange(20_000.0), np.arange(500, 20_000, 900)
    peaks = np.exp(-0.5 * ((axis - centres[:, None]) / 8) ** 2).sum(axis=0)
    result = smooth(axis, peaks + random.normal(0, 0.02, (4, len(axis))))
    np.testing.assert_allclose(result.at(centres), 1, atol=0.06)
    assert len(result.curves.grid) <= 512


@pytest.mark.parametrize("fixed", [{}, {"n_basis": 30}, {"penalty": 1e-3}, {"penalty": 0}])
def test_resolved_settings_can_be_typed_and_keep_what_was_fixed(smooth, waves, fixed):
    result = smooth(waves.axis, waves.noisy, **fixed)
    chosen = result.settings.model_dump()
    assert "auto" not in chosen.values()
    assert chosen.items() >= fixed.items()
    typed = Smoothing(**chosen | {"penalty": f"{chosen['penalty']:.2g}"})
    again = fit_smoother(waves.axis, waves.noisy, typed)
    assert again.to_dataset().identical(result.smoother.to_dataset())


def test_no_channel_wins_the_choice_by_its_units(waves):
    sample = np.stack([waves.noisy, np.abs(waves.truth)], axis=1)
    scaled = sample * np.array([1e6, 1e-6])[:, None] + np.array([5e6, 0])[:, None]
    assert resolve(waves.axis, sample, Smoothing()) == resolve(waves.axis, scaled, Smoothing())


def test_a_curve_gets_the_same_fit_alone_and_in_a_batch(smooth, waves):
    waves.noisy[3, 10:14] = waves.noisy[4, -4:] = waves.noisy[5, 20:38] = np.nan
    result = smooth(waves.axis, waves.noisy)
    for row in range(2, 6):
        alone = result.smoother.apply(waves.axis, waves.noisy[[row]])
        np.testing.assert_allclose(alone.coefficients[0], result.fit.coefficients[row], atol=1e-12)


def test_another_grid_gives_the_same_function(smooth, waves):
    smoother = smooth(waves.axis, waves.truth).smoother
    other = np.linspace(-3, 12, 333)
    fit = smoother.apply(other, np.where(other < 0, 99, np.sin(other))[None], keep_values=True)
    np.testing.assert_allclose(fit.values[0], np.sin(waves.axis), atol=2e-3)


def test_curves_that_lack_much_of_the_range_are_set_aside(smooth, waves):
    smoother = smooth(waves.axis, waves.noisy).smoother
    values = waves.noisy[:5].copy()
    values[1], values[2, 40:], values[3, 20:60], values[4, 7] = np.nan, np.nan, np.nan, np.inf
    fit = smoother.apply(waves.axis, values, keep_values=True)
    assert fit.problem[0] == 0
    for problem, words in zip(
        fit.problem[1:], ["no values", "90%", "gap", "infinite"], strict=True
    ):
        assert words in PROBLEMS[problem]
    assert not fit.coefficients[1:].any()
    assert not fit.values[1:].any()
    np.testing.assert_allclose(fit.coverage[:3], [1, 0, 39 / 79])
    assert smoother.apply(waves.axis + 100, values).problem.all()
    assert smoother.apply(waves.axis, values[:0]).coefficients.shape[0] == 0


def test_empty_curves_do_not_disturb_the_fit(smooth, waves):
    padded = np.vstack([np.full((300, 80), np.nan), waves.noisy])
    alone, beside = smooth(waves.axis, waves.noisy), smooth(waves.axis, padded)
    assert beside.smoother.to_dataset().identical(alone.smoother.to_dataset())


def test_long_gaps_and_missing_ends_do_not_run_wild(smooth, waves, rms):
    smoother = smooth(waves.axis, waves.noisy, n_basis=70, penalty=1e-9).smoother
    gappy = waves.noisy.copy()
    gappy[:, 30:46] = gappy[:, -7:] = np.nan
    filled = smoother.apply(waves.axis, gappy, keep_values=True).values
    assert rms((filled - waves.truth)[np.isnan(gappy)]) < 0.12
    np.testing.assert_array_equal(filled[:, :30], gappy[:, :30])


def test_no_penalty_and_no_data_names_the_row_and_the_interval(smooth):
    values = np.tile(np.sin(np.arange(100) / 9), (3000, 1))
    values[2900, 41:60] = np.nan
    with pytest.raises(UndeterminedFitError, match=r"between 40 and 60.*--penalty") as caught:
        smooth(np.arange(100), values, n_basis=50, penalty=0)
    assert pickle.loads(pickle.dumps(caught.value)).row == 2900


def test_more_functions_than_points_needs_a_penalty(smooth):
    values = [[1, 3, 2, 5, 4, 6]]
    np.testing.assert_allclose(
        smooth(range(6), values, n_basis=20, penalty=1e-9).at(), values, 1e-3
    )
    with pytest.raises(UndeterminedFitError, match="--n-basis"):
        smooth(range(6), values, n_basis=20, penalty=0)


@pytest.mark.parametrize("values", [[[1, 3]], [[1, 5, 2], [0, 0, 1]], [[1, np.nan, 1]], [[0] * 9]])
@pytest.mark.parametrize("options", [{}, {"fit": "pooled"}, {"derivatives": "differences"}])
def test_very_short_curves_are_followed(smooth, values, options):
    result = smooth(range(len(values[0])), values, **options)
    np.testing.assert_allclose(result.at(), np.nan_to_num(values, nan=1), atol=0.2)
    assert np.isfinite(result.at(order=2)).all()


@pytest.mark.parametrize("values", [[[1.0]], [[np.nan] * 5], [[np.inf, 1, 2]]])
def test_a_sample_with_nothing_to_fit_is_refused(smooth, values):
    with pytest.raises(InputError):
        smooth(range(len(values[0])), values)


def test_a_huge_penalty_gives_the_regression_line(smooth, waves):
    lines = np.polynomial.polynomial.polyfit(waves.axis, waves.noisy.T, 1)
    result = smooth(waves.axis, waves.noisy, n_basis=20, penalty=1e30)
    np.testing.assert_allclose(
        result.at(), lines[0][:, None] + np.outer(lines[1], waves.axis), atol=1e-4
    )


def test_finite_differences_of_a_parabola_are_exact(smooth):
    axis = np.arange(1.0, 30) ** 1.3
    result = smooth(axis, [axis**2], derivatives="differences")
    assert result.fit.coefficients.shape[1] == 3
    np.testing.assert_allclose(result.at(order=1)[0], 2 * axis, rtol=1e-6)
    np.testing.assert_allclose(result.at(order=2), 2, rtol=1e-6)


@pytest.mark.parametrize("derivatives", ["spline", "differences"])
def test_ranges_are_neither_bridged_nor_integrated_across(smooth, derivatives):
    axis = np.arange(101.0)
    values = np.select([axis <= 30, axis >= 70], [axis, 500 - 2 * axis], 1e6)[None]
    result = smooth(axis, values, range=("100:70", "10:30"), derivatives=derivatives)
    curves = result.curves
    np.testing.assert_allclose(result.at([10, 30, 70, 100], order=1), [[1, 1, -2, -2]], atol=1e-6)
    assert np.sum(curves.derivative(1).coordinates() ** 2) == pytest.approx(20 * 1 + 30 * 4)
    assert curves.weights @ curves.grid == pytest.approx((20 * 20 + 30 * 85) / 50)
    assert curves.values.shape == (1, 52)


def test_a_range_off_the_axis_is_refused(smooth, waves):
    with pytest.raises(InputError, match=r"--range 900:1000 .* from 0 to 10"):
        smooth(waves.axis, waves.noisy, range=("900:1000",))


@pytest.mark.parametrize("ranges", [("900",), ("a:b",), ("5:5",), ("nan:1",), ("1:5", "4:9")])
def test_malformed_ranges_are_refused(ranges):
    with pytest.raises(ValidationError, match="range"):
        Smoothing(range=ranges)


@pytest.mark.parametrize("hours", [24, 25])
def test_fourier_basis_finds_the_period_with_or_without_the_closing_point(smooth, hours):
    angles = 2 * np.pi * np.arange(hours) / 24
    result = smooth(range(hours), [3 + np.sin(angles), np.cos(2 * angles + 1)], basis="fourier")
    assert result.smoother.basis.period == 24
    np.testing.assert_allclose(result.at(order=1)[0], np.cos(angles) * 2 * np.pi / 24, atol=1e-4)


def test_an_axis_with_other_rounding_is_the_same_axis(smooth, waves):
    result = smooth(waves.axis, waves.noisy, range=("1:4", "6:9"))
    for nudge in (-1e-7, 1e-7):
        fit = result.smoother.apply(waves.axis + nudge, waves.noisy, keep_values=True)
        np.testing.assert_array_equal(fit.values, result.fit.values)
        np.testing.assert_allclose(fit.coefficients, result.fit.coefficients, atol=1e-5)


def test_ends_that_no_curve_has_are_left_out(smooth):
    result = smooth([0, 1, 2, 3, 3 + 1e-9], [[np.nan, 1, 2, 3, np.nan]])
    assert list(result.smoother.axis) == [1, 2, 3]
    assert result.fit.coverage == 1
    np.testing.assert_array_equal(result.fit.values, [[1, 1, 2, 3, 3]])
