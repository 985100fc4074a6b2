import numpy as np
import pytest

from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.smoother import fit_smoother, resolve


@pytest.mark.parametrize(
    ("spike", "share_seen"), [(2, 1), (100, 1), (1e9, 1), (100, 0.2), (1e9, 0.2)]
)
def test_one_spike_leaves_the_other_curves_as_well_fitted(spike, share_seen):
    random, axis = np.random.default_rng(0), np.linspace(0, 1, 40)
    truth = np.sin(4 * np.pi * axis) * random.normal(1, 0.2, (60, 1))
    clean = random.normal(truth, 0.01)
    clean[random.random(clean.shape) > share_seen] = np.nan
    spiked = clean.copy()
    spiked[0, 5] = spike

    def error(sample):
        smoother = fit_smoother(axis, sample, resolve(axis, sample[:, None], Smoothing()))
        fit = smoother.apply(axis, sample[1:])
        empty = np.full_like(truth[1:], np.nan)
        fitted = smoother.fill(axis, empty, fit.coefficients[:, 0], fit.problem == 0)
        return np.sqrt(np.mean((fitted - truth[1:]) ** 2))

    assert error(spiked) < 1.5 * error(clean)


@pytest.mark.parametrize("fault", ["zero", "gain", "cell"])
@pytest.mark.parametrize("n_curves", [30, 400])
def test_one_bad_curve_changes_nothing_for_the_others(smooth, fault, n_curves):
    random, axis = np.random.default_rng(1), np.linspace(0, 1, 60)
    clean = 5 + np.sin(9 * axis + random.normal(0, 0.3, (n_curves, 1)))
    clean += random.normal(size=clean.shape) * random.uniform(0.01, 0.2, (n_curves, 1))
    bad = {"zero": 0, "gain": 100, "cell": np.where(axis == axis[20], 3, 1)}[fault] * clean[0]
    order = random.permutation(n_curves + 1)
    beside = smooth(axis, np.vstack([clean, bad])[order], scatter=True)
    alone = smooth(axis, clean, scatter=True)
    assert beside.settings == alone.settings
    np.testing.assert_allclose(beside.at()[np.argsort(order)][:-1], alone.at())


@pytest.mark.parametrize("share_cut", [0.04, 0.3])
def test_curves_of_very_different_sizes_keep_their_shapes_in_gaps(smooth, rms, share_cut):
    random, axis = np.random.default_rng(0), np.linspace(0, 1, 60)
    shapes = np.array([0.5 + axis, 1.5 - axis, 0.5 + np.sin(np.pi * axis)])[np.arange(150) % 3]
    sizes = 10 ** random.uniform(-1, 4, (150, 1))
    values = sizes * shapes * random.normal(1, 0.015, shapes.shape)
    values[: int(150 * share_cut), 5:19] = np.nan
    if share_cut > 0.05:
        values[: int(150 * share_cut), :5] = np.nan
    assert rms((smooth(axis, values).fit.values / sizes - shapes)[np.isnan(values)]) < 0.03
