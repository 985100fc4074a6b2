from types import SimpleNamespace

import numpy as np
import pytest

from fdacore.settings.smoothing import Smoothing
from fdacore.smoothing.smoother import fit_smoother, resolve


@pytest.fixture
def smooth():
    """Resolve, fit and apply on one channel."""

    def run(axis, values, **options):
        axis, values = np.asarray(axis, float), np.asarray(values, float)
        settings = resolve(axis, values[:, None], Smoothing(**options))
        smoother = fit_smoother(axis, values, settings)
        fit = smoother.apply(axis, values, keep_values=True)
        curves = smoother.restore(fit.coefficients, fit.values)
        return SimpleNamespace(
            settings=settings,
            smoother=smoother,
            fit=fit,
            curves=curves,
            at=lambda points=axis, order=0: curves.derivative(order).at(points),
        )

    return run


@pytest.fixture
def waves():
    """An axis, 60 smooth curves on it, their curvatures, and the curves with noise of SD 0.05."""
    random = np.random.default_rng(0)
    axis, rates = np.linspace(0, 10, 80), np.array([[0.4], [0.8], [1.2]])
    weights, shapes = random.normal(size=(60, 3)), np.sin(rates * axis + 5 * rates)
    truth = weights @ shapes
    noisy = truth + random.normal(0, 0.05, truth.shape)
    return SimpleNamespace(axis=axis, truth=truth, d2=-weights @ (rates**2 * shapes), noisy=noisy)


@pytest.fixture
def rms():
    return lambda errors: np.sqrt(np.mean(np.square(errors)))
