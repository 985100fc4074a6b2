import numpy as np

from fdacore.indices.outliers import Fences, fit_fences, flag_outliers, parabola
from fdacore.indices.reference import fit_reference
from fdacore.storage.state import read_record

GRID = np.linspace(0, 1, 40)
WEIGHTS = np.ones(40)
WAVE = np.sin(2 * np.pi * GRID)
PARALLEL = WAVE + np.linspace(-1, 1, 21)[:, None]


def judge(cluster, curves):
    fences = Fences.from_record(read_record(fit_fences(cluster, WEIGHTS, 1e-9).to_dataset()))
    return flag_outliers(fences, fit_reference(cluster, WEIGHTS, 1e-9), curves)


def test_curves_that_never_cross_lie_on_the_parabola():
    found = judge(PARALLEL, PARALLEL)
    np.testing.assert_allclose(found.mbd, parabola(found.mei, 21))
    assert not found.shape.any()


def test_new_curves_of_the_same_shape_are_ordinary():
    found = judge(PARALLEL, WAVE + np.linspace(-1.5, 1.5, 50)[:, None])
    assert not found.shape.any()
    assert not found.magnitude.any()


def test_the_envelope_is_the_deepest_half_widened():
    fences = fit_fences(PARALLEL, WEIGHTS, 0)
    np.testing.assert_allclose(
        [fences.lower - WAVE, fences.upper - WAVE], np.outer([-2, 2], WEIGHTS)
    )


def test_planted_outliers_are_told_apart():
    tilts = np.random.default_rng(0).uniform(-0.2, 0.2, (21, 1)) * GRID
    cluster = np.vstack([PARALLEL + tilts, WAVE + 0.8 * np.cos(6 * np.pi * GRID), WAVE + 5])
    found = judge(cluster, cluster)
    assert found.shape[21]
    assert not found.shape[22]
    assert found.shape[:21].sum() <= 1  # A boxplot's rule flags the odd ordinary curve too.
    assert np.flatnonzero(found.magnitude).tolist() == [22]


def test_small_clusters_and_identical_curves_flag_nothing():
    for found in judge(PARALLEL[:4], -9 * PARALLEL), judge(np.ones((30, 40)), np.ones((2, 40))):
        assert not found.shape.any()
        assert not found.magnitude.any()
