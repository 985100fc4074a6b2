import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from fdacore import CurveClusterer
from fdacore.smoothing.resolution import jump_sizes

POINTS = np.arange(48)


def loads(random, later=0):
    on, off = random.normal([[[14]], [[36]]], 1, (2, 150, 1))
    return 0.2 + 2.0 * ((on + later <= POINTS) & (off > POINTS))


@pytest.mark.parametrize("rate", [0.005, 0.02, 0.05, 0.1])
def test_rare_counts_are_no_groups(rate):
    model = CurveClusterer().fit(np.random.default_rng(0).poisson(rate, (150, 48)))
    assert model.metrics_["verdict"] != "groups"
    assert model.assignments_["flags"].str.contains("outlier").mean() < 0.03


@pytest.mark.parametrize("noise", [0, 0.02])
def test_switching_times_make_neither_groups_nor_outliers(noise):
    random = np.random.default_rng(0)
    curves = random.normal(loads(random), noise)
    curves[0, 3] += 2
    curves[1, 22:28] -= 0.5
    model = CurveClusterer().fit(curves)
    assert model.metrics_["verdict"] != "groups"
    assert model.assignments_["flags"][:2].str.contains("shape_outlier").all()
    assert (model.assignments_["flags"][2:] != "").mean() < 0.03


def test_two_schedules_are_two_groups():
    groups = np.arange(150) % 2
    model = CurveClusterer().fit(loads(np.random.default_rng(0), 10 * groups[:, None]))
    assert model.metrics_["verdict"] == "groups"
    assert adjusted_rand_score(groups, model.labels_) == 1


def test_peaks_and_a_step_that_all_curves_share_are_no_jumps():
    random = np.random.default_rng(0)
    assert set(jump_sizes(loads(random)).round(9)) == {0, 2}
    peaks = np.maximum(3 - abs(POINTS - random.uniform(10, 40, (100, 1))), 0)
    spliced = random.normal(random.uniform(1, 2, (100, 1)) * (POINTS > 20), 0.001)
    assert not jump_sizes(peaks).any()
    assert not jump_sizes(spliced).any()


def test_the_flicker_of_a_meter_beside_large_switches_is_no_jump():
    random = np.random.default_rng(0)
    flicker = 0.05 * random.poisson(0.08, (150, 48))
    assert not jump_sizes(loads(random) + flicker).any()
