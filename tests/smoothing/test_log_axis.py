import numpy as np
import pandas as pd
import pytest

from fdacore import CurveClusterer, CurveView, SplineSmoother
from fdacore.smoothing.functions import Functions

DOSES = 1e-10 * 5.0 ** np.arange(10)


def responses(doses, missing=0):
    random = np.random.default_rng(0)
    values = random.normal(1 / (1 + doses / random.lognormal(-16, 0.5, (80, 1))), 0.03)
    return np.where(random.random(values.shape) < missing, np.nan, values)


@pytest.mark.parametrize("missing", [0, 0.003, 0.2])
@pytest.mark.parametrize("doses", [DOSES, np.append(0, DOSES)], ids=["plain", "control"])
def test_fits_stay_among_the_responses_and_only_a_wild_curve_stands_out(doses, missing):
    values = responses(doses, missing)
    values[0] = np.arange(len(doses)) % 3 / 2
    model = CurveClusterer(1).fit(pd.DataFrame(values, columns=doses))
    fits = Functions(
        model.model_.smooth.smoothers[0].basis, model.sample_.data["coefficients"].values[:, 0, 0]
    )
    assert abs(fits.at(np.linspace(0, doses[-1], 500)) - 0.5).max() < 1
    flagged = model.assignments_["flags"] != ""
    assert flagged[0]
    assert flagged[1:].mean() < 0.05


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("view", ["raw", "d1", "multiscale"])
def test_views_are_those_of_the_logarithms_of_the_doses(view, missing):
    values = responses(DOSES, missing)
    own, logged = (CurveView(view, axis=x).fit_transform(values) for x in (DOSES, np.log(DOSES)))
    np.testing.assert_allclose(own @ own.T, logged @ logged.T, atol=1e-5)


def test_the_smoother_keeps_its_slopes_in_the_units_of_the_axis():
    doses = 2.0 ** np.arange(10)
    slopes = SplineSmoother(axis=doses, derivative=1).fit_transform(np.outer([1, 3], doses))
    np.testing.assert_allclose(slopes, np.outer([1, 3], np.ones(10)), rtol=1e-5)
