"""The views of the measured values, against plain versions and on what each should ignore."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

import fdacore
from fdacore.views.phase import Correlation, squared_dtw
from fdacore.views.roughness import Convolutions

RANDOM = np.random.default_rng(0)


def plain_dtw(first, second, band):
    costs = np.full((len(first) + 1,) * 2, np.inf)
    costs[0, 0] = 0
    for i, j in np.ndindex(len(first), len(first)):
        if abs(i - j) <= band:
            before = min(costs[i, j], costs[i + 1, j], costs[i, j + 1])
            costs[i + 1, j + 1] = (first[i] - second[j]) ** 2 + before
    return costs[-1, -1]


@pytest.mark.parametrize("band", [0, 1, 4, 30])
def test_warping_is_the_textbook_recursion(band):
    rows, others = RANDOM.normal(size=(3, 17)), RANDOM.normal(size=(35, 17))
    expected = [[plain_dtw(row, other, band) for other in others] for row in rows]
    np.testing.assert_allclose(squared_dtw(rows, others, band), expected, rtol=1e-5)


def test_the_shift_invariant_distance_is_at_the_best_cross_correlation():
    rows = RANDOM.normal(size=(5, 20)).cumsum(axis=1)
    unit = (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True)
    expected = [[1 - np.correlate(a, b, "full").max() / 20 for b in unit] for a in unit]
    np.testing.assert_allclose(Correlation(rows).of(rows), expected, atol=1e-6)


def test_convolutions_count_the_outputs_above_each_bias():
    rows, biases = RANDOM.normal(size=(40, 30)), np.array([[[-1, 0.1, 2]]], np.float32)
    weights = np.zeros(17)
    weights[::2] = [2, -1, -1, 2, -1, -1, -1, 2, -1]
    outputs = np.array([np.correlate(row, weights, "same") for row in rows])
    measure = Convolutions(np.array([[0, 3, 7]]), np.array([2]), biases, False)
    np.testing.assert_allclose(measure.of(rows), (outputs[..., None] > biases[0, 0]).mean(axis=1))


def moving_peaks(seed, wander):
    """One peak or two at a random place, on an uneven axis, with gaps and a second channel."""
    random, axis = np.random.default_rng(seed), np.linspace(0, 1, 150) ** 1.3
    twin = np.arange(60) % 2
    offsets = axis - random.uniform(0.5 - wander, 0.5 + wander, (60, 1))
    peaks = sum(np.exp(-(((offsets + side * twin[:, None]) / 0.03) ** 2)) for side in (-0.06, 0.06))
    values = peaks / (2 - twin[:, None]) + random.normal(0, 0.02, peaks.shape)
    values[random.random(values.shape) < 0.03] = np.nan
    return pd.DataFrame(values, columns=axis), twin


@pytest.mark.parametrize(
    ("view", "wander"),
    [("dtw", 0.05), ("dtw-slopes", 0.05), ("fused", 0.05)]
    + [(view, 0.3) for view in ("shift-invariant", "spectrum", "convolutions")],
)
def test_timing_is_overlooked_in_training_and_in_new_curves(view, wander, tmp_path):
    curves, twin = moving_peaks(0, wander)
    model = fdacore.CurveClusterer(2, view=view, method="graph").fit(curves)
    assert ari(twin, model.labels_) == 1
    model.save(tmp_path / "model.nc")
    new = fdacore.load(tmp_path / "model.nc").predict(moving_peaks(1, wander)[0])
    assert np.array_equal(new, model.labels_)
