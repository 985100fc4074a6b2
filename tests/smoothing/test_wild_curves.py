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
