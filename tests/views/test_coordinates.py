import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import zscore

import fdacore
from fdacore.settings.views import COORDINATE_VIEWS
from fdacore.smoothing.estimators import CurveView
from fdacore.storage.state import read_record
from fdacore.views.base import View

# These measure a curve against the sample, so a flat one need not come out at zero.
LEARNING = [name for name, entry in COORDINATE_VIEWS.items() if "coordinates" not in entry.code]
AXIS = np.linspace(2, 7, 40)
CUBICS = [np.polynomial.Polynomial(row) for row in np.random.default_rng(0).normal(size=(5, 4))]
VALUES = np.array([cubic(AXIS) for cubic in CUBICS])


def integral(polynomial):
    return polynomial.integ(lbnd=2)(7)


def centered(f):
    return f - integral(f) / 5


def unit(f):
    return f / np.sqrt(integral(f**2))


DEFINITIONS = {
    "raw": lambda f: f,
    "centered": centered,
    "standardized": lambda f: unit(centered(f)) * np.sqrt(5),
    "d1": lambda f: f.deriv(),
    "d2": lambda f: f.deriv(2),
    "d1-unit": lambda f: unit(f.deriv()),
    "d2-unit": lambda f: unit(f.deriv(2)),
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_distances_equal_exact_integrals(name):
    shapes = [DEFINITIONS[name](cubic) for cubic in CUBICS]
    exact = [integral((f - g) ** 2) for i, f in enumerate(shapes) for g in shapes[i + 1 :]]
    features = CurveView(name, axis=AXIS, n_basis=12, penalty=0).fit_transform(VALUES)
    np.testing.assert_allclose(pdist(features), np.sqrt(exact), rtol=1e-9)


def test_value_views_are_the_plain_vectors():
    expected = {
        "values": VALUES,
        "values-centered": VALUES - VALUES.mean(axis=1, keepdims=True),
        "values-standardized": zscore(VALUES, axis=1),
    }
    for name, values in expected.items():
        np.testing.assert_allclose(CurveView(name).fit_transform(VALUES), values)


@pytest.mark.parametrize("name", sorted(set(COORDINATE_VIEWS) - {"raw", "values", *LEARNING}))
@pytest.mark.parametrize("options", [{}, {"basis": "fourier"}, {"derivatives": "differences"}])
def test_flat_curves_stay_zero(name, options):
    rounded = (AXIS + 0.1) - AXIS
    assert np.ptp(rounded) > 0
    flat = [np.zeros(40), np.full(40, 1e9 / 3), rounded]
    assert not CurveView(name, axis=AXIS, **options).fit(VALUES).transform(flat).any()


@pytest.mark.parametrize("options", [{}, {"n_basis": 30, "penalty": 1.0}])
def test_a_straight_line_has_no_curvature_to_scale_up(options):
    view = CurveView("d2-unit", axis=AXIS, **options).fit(VALUES)
    assert not view.transform([3 * AXIS - 1, 1e6 - AXIS / 7]).any()


@pytest.mark.parametrize("name", ["standardized", "d1-unit", "d2-unit", "values-standardized"])
@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e8)])
def test_scaled_views_ignore_units(name, scale, offset):
    view = CurveView(name, axis=AXIS).fit(VALUES)
    moved = view.transform(VALUES * scale + offset)
    np.testing.assert_allclose(moved, view.transform(VALUES), atol=1e-5)


@pytest.mark.parametrize("name", COORDINATE_VIEWS)
def test_a_view_survives_saving(name):
    fitted = CurveView(name).fit(VALUES)
    features = fitted.transform(VALUES)
    fitted.view_ = View.from_record(read_record(fitted.view_.to_dataset()))
    np.testing.assert_array_equal(fitted.transform(VALUES), features)


@pytest.mark.parametrize("name", LEARNING)
def test_a_view_that_learns_does_so_from_the_curves(name):
    random = np.random.default_rng(0)
    waves = np.sin(np.outer(np.repeat([3, 9], 15), np.linspace(0, 1, 40)))
    values = waves + random.normal(0, 0.01, waves.shape)
    features = CurveView(name).fit_transform(values)
    model = fdacore.CurveClusterer(2, view=name, method="kmeans").fit(values)
    assert features.any()
    flat = CurveView(name).fit(values).transform([np.zeros(40), np.full(40, 1e9 / 3)])
    assert np.isfinite(flat).all()
    np.testing.assert_allclose(
        features, model.result_["coordinates"], atol=1e-4
    )  # Some are float32.
