import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from fdacore.errors import InputError
from fdacore.smoothing.estimators import CurveView, SplineSmoother


@pytest.mark.parametrize("estimator", [SplineSmoother(), CurveView("d1"), CurveView("values")])
def test_scikit_learn_checks(estimator):
    check_estimator(estimator, on_skip=None)


def test_a_descending_axis_keeps_its_order_and_its_slope():
    axis = np.arange(40.0, 0, -2)
    np.testing.assert_allclose(SplineSmoother(axis=axis).fit_transform([axis]), [axis])
    np.testing.assert_allclose(SplineSmoother(axis=axis, derivative=1).fit_transform([axis]), 1)


@pytest.mark.parametrize("options", [{}, {"n_basis": 20, "penalty": 0}, {"range": ("1:4", "6:9")}])
def test_the_estimator_agrees_with_the_step(smooth, waves, options):
    found = SplineSmoother(axis=waves.axis, **options).fit(waves.noisy).coefficients(waves.noisy)
    expected = smooth(waves.axis, waves.noisy, **options).fit.coefficients[:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-10)


def test_row_order_does_not_matter(waves):
    values = np.tile(waves.noisy, (5, 1)) * np.linspace(1, 3, 300)[:, None]
    values[::7, 20:38] = np.nan
    forward, backward = (SplineSmoother().fit_transform(values[::step]) for step in (1, -1))
    np.testing.assert_allclose(forward, backward[::-1], atol=1e-10)


def test_a_pipeline_groups_curves_by_shape(waves):
    groups = np.arange(60) % 2
    values = np.sin(waves.axis + groups[:, None]) + 50 * waves.noisy[:, :1]
    pipeline = make_pipeline(SplineSmoother(), CurveView("d1"), KMeans(2, random_state=0))
    assert adjusted_rand_score(groups, pipeline.fit_predict(values)) == 1


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (SplineSmoother(axis=[1, 2]), "axis"),
        (SplineSmoother(derivative=3), "derivative"),
        (SplineSmoother(n_basis="many"), "n_basis"),
        (CurveView("d3"), "view"),
    ],
)
def test_a_bad_parameter_is_named(waves, estimator, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit(waves.noisy)


def test_an_unusable_row_is_named(waves):
    waves.noisy[5] = np.nan
    with pytest.raises(InputError, match=r"row 5 .* no values"):
        SplineSmoother().fit_transform(waves.noisy)
