import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from fdacore.compute.nearest import nearest, nearest_few


def assert_matches_brute_force(rows, candidates, count):
    squared = cdist(rows, candidates, "sqeuclidean")
    expected = np.argsort(squared, axis=1, stable=True)[:, :count]
    indices, distances = nearest_few(rows, candidates, count)
    np.testing.assert_array_equal(indices, expected)
    np.testing.assert_allclose(distances, np.take_along_axis(squared, expected, 1), rtol=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_any_sizes_and_exact_ties(seed):
    random = np.random.default_rng(seed)
    n, stored, width, count = (int(2 ** random.uniform(0, top)) for top in (9, 10, 7, 6))
    points = random.normal(size=(n + stored, width))
    points = points.round() if seed % 2 else points
    assert_matches_brute_force(points[:n], points[n:], count)


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e30, 0), (1e-4, 1e6), (1e100, 0)])
@pytest.mark.parametrize("count", [1, 15])
def test_any_units(scale, offset, count):
    points = np.random.default_rng(0).normal(size=(700, 9)) * scale + offset
    assert_matches_brute_force(points[:400], points[400:], count)


@pytest.mark.parametrize("size", [1e5, 1e14, 1e22, 1e90])
@pytest.mark.parametrize("place", [3, 300])
def test_a_wild_row_or_candidate_disturbs_no_other(size, place):
    points = np.random.default_rng(0).normal(size=(500, 1))
    points[place] = size
    assert_matches_brute_force(points[:300], points[300:], 3)


@pytest.mark.parametrize("count", [1, 4])
def test_differences_too_fine_for_float32(count):
    random = np.random.default_rng(0)
    points = random.normal(size=(4, 20))[random.integers(4, size=600)]
    points += 1e-8 * random.normal(size=points.shape)
    assert_matches_brute_force(points[:300], points[300:], count)


def test_a_copy_is_at_distance_zero_from_the_first_of_its_kind():
    rows = np.random.default_rng(0).normal(size=(50, 7)) + 1e3
    indices, distances = nearest(rows, np.vstack([rows, rows]))
    assert indices.tolist() == list(range(50))
    assert not distances.any()


def test_the_same_alone_in_a_batch_and_on_any_threads(monkeypatch):
    points = np.random.default_rng(0).normal(size=(6000, 37))
    rows, candidates = points[100:], points[:100]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    together = nearest_few(rows, candidates, 5)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    for part in (slice(None), slice(7, 8), slice(2499, 2530), slice(0)):
        for whole, found in zip(together, nearest_few(rows[part], candidates, 5), strict=True):
            np.testing.assert_array_equal(whole[part], found)


def test_other_layouts_and_types():
    points = np.asfortranarray(np.random.default_rng(0).normal(size=(90, 6)), np.float32)
    points.flags.writeable = False
    assert_matches_brute_force(points[::2], points[1::2], 2)


def test_mismatched_or_missing_candidates_are_refused():
    with pytest.raises(ValueError, match="cannot find"):
        nearest(np.ones((3, 2)), np.ones((3, 5)))
    with pytest.raises(ValueError, match="at least one candidate"):
        nearest(np.ones((3, 2)), np.ones((0, 2)))


def test_kernels_on_a_processor_without_wide_vectors(tmp_path, pytestconfig):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    files = ["tests/som/test_nearest.py", "tests/som/test_training.py", "tests/indices"]
    command = [sys.executable, "-m", "pytest", *files, "-k", "not without_wide"]
    subprocess.run(command, env=environment, cwd=pytestconfig.rootpath, check=True)
