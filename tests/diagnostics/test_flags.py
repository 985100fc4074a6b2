import numpy as np
import pytest
import xarray as xr

from fdacore import CurveClusterer


@pytest.mark.parametrize("idle_noise", [0, 1e-3])
def test_a_majority_of_idle_curves_makes_no_outliers_of_the_rest(idle_noise):
    random, t = np.random.default_rng(0), np.linspace(0, 1, 40)
    busy = random.normal(np.sin(6 * t), 0.2, (80, 40))
    busy[0, 15:20] += 3
    curves = np.vstack([busy, random.normal(0, idle_noise, (120, 40))])
    flags = CurveClusterer(2, view="raw", method="kmeans").fit(curves).assignments_["flags"]
    assert "shape_outlier" in flags[0]
    assert (flags[1:80] != "").mean() < 0.08


def test_a_channel_that_half_the_curves_lack_makes_no_outliers_of_the_rest():
    random, t = np.random.default_rng(0), np.linspace(0, 1, 40)
    level, slope = random.normal(size=(2, 200, 2, 1))
    curves = random.normal(np.sin(6 * t) + level + slope * t, 0.2)
    curves[100:, 1] = np.nan
    curves[0, 1, 10:25] += 6
    model = CurveClusterer(1).fit(xr.DataArray(curves, dims=("curve", "channel", "x")))
    flags = model.assignments_["flags"]
    assert "shape_outlier" in flags[0]
    assert (flags[1:] != "").mean() <= 0.03


def test_a_curve_alone_in_its_cluster_is_as_confident_as_a_near_copy():
    random, t = np.random.default_rng(0), np.linspace(0, 1, 40)
    curves = random.normal(np.sin(6 * t), 0.1, (10, 40))
    curves[0] += 5
    model = CurveClusterer(2, view="raw", method="kmeans").fit(curves)
    assert np.bincount(model.labels_).tolist() == [9, 1]
    assert model.assignments_["confidence"][0] == model.assign(curves + 0.01)["confidence"][0] == 1
