import numpy as np
import pytest

from fdacore.errors import InputError
from fdacore.papers.simulations import simulate


def draws(model):
    signal = simulate((model,), 4000)["signal"]
    return signal["x"].to_numpy(), signal.to_numpy()


def test_layout_and_seed():
    curves = simulate((13, 14, 15), 4, seed=1)
    assert curves["signal"].dims == ("curve", "x") and curves["signal"].shape == (12, 100)
    assert curves["label"].values.tolist() == [13] * 4 + [14] * 4 + [15] * 4
    assert curves["curve"].values.tolist() == [str(row) for row in range(12)]
    assert curves.identical(simulate((13, 14, 15), 4, seed=1))
    assert not curves.equals(simulate((13, 14, 15), 4, seed=2))


@pytest.mark.parametrize(
    ("model", "at_the_end", "variance", "reach"),
    [
        (1, 0, 0.3, 0.3),
        (3, 0.75, 0.3, 0.3),
        (5, 0, 1.2, 0.3),
        (6, 0, 0.3 / 16, 0.3),
        (8, 0, 0.5, 0.2),
    ],
)
def test_gaussian_processes_have_their_covariance(model, at_the_end, variance, reach):
    t, values = draws(model)
    assert values[:, -1].mean() == pytest.approx(at_the_end, abs=0.06)
    assert np.cov(values.T)[0] == pytest.approx(variance * np.exp(-t / reach), abs=0.08 * variance)


def test_fourier_models_differ_by_the_stated_terms():
    (t, base), (_, low), (_, high) = map(draws, (10, 11, 12))
    assert base.mean(axis=0) == pytest.approx(t * (1 - t), abs=0.08)
    spread = np.sqrt([1 / 2, 1 / 3, 1 / 4])
    waves = np.array([t**0, 2**0.5 * np.sin(2 * np.pi * t), 2**0.5 * np.cos(2 * np.pi * t)])
    assert (low - base)[0] == pytest.approx(spread @ waves)
    assert np.trapezoid((high - base)[0] ** 2, t) == pytest.approx(
        (1 / np.arange(5, 102) ** 2).sum()
    )


@pytest.mark.parametrize(
    ("model", "at_zero", "offsets"), [(13, 2.3, 0.5), (17, 4.5, 1), (21, 2 + 1 / 1.5, 0.5)]
)
def test_trends_have_one_offset_a_curve_and_white_noise(model, at_zero, offsets):
    _, values = draws(model)
    assert values[:, 0].mean() == pytest.approx(at_zero, abs=0.03)
    expected = [offsets**2 / 12 + 0.16, offsets**2 / 12]
    assert np.cov(values.T)[0, :2] == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize("models", [(), (1, 10), (22,)])
def test_models_must_share_a_study(models):
    with pytest.raises(InputError, match="1-9"):
        simulate(models)
