from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fdacore
from fdacore import CurveClusterer, InputError

pytestmark = pytest.mark.filterwarnings("error")

GROUPS = np.arange(40) % 2
WAVES = np.sin(2 * np.pi * (GROUPS[:, None] + 1) * np.linspace(0, 1, 30))
WAVES += np.random.default_rng(0).normal(0, 0.1, WAVES.shape)


@pytest.mark.parametrize(
    "curves",
    [WAVES[:1], WAVES[:2], WAVES * 0, WAVES[GROUPS * 0]],
    ids=["one", "two", "constant", "all alike"],
)
def test_curves_with_nothing_to_tell_apart_make_one_cluster(curves):
    assert CurveClusterer().fit(curves).labels_.tolist() == [0] * len(curves)


@pytest.mark.parametrize(
    "curves",
    [WAVES * 1e90, WAVES * 1e-90, (WAVES * 3).astype(int), WAVES[GROUPS], WAVES[:, [10, 19]]],
    ids=["huge", "tiny", "integers", "duplicates", "two points"],
)
def test_groups_are_found_in_odd_values(curves):
    labels = CurveClusterer().fit(curves).labels_
    assert (labels != labels[0]).tolist() == GROUPS.tolist()


def test_a_long_table_or_a_path_is_not_taken_for_curves():
    visits = pd.DataFrame({"patient": [1, 1, 2, 2], "week": [0, 4, 0, 5], "cd4": [9, 8, 7, 9]})
    for given in (visits, "visits.csv"):
        with pytest.raises(InputError, match=r"fdacore\.read"):
            CurveClusterer().fit(given)


def test_a_model_with_any_block_zeroed_is_refused(tmp_path):
    whole = (Path(__file__).parents[1] / "formats" / "model-1" / "model.nc").read_bytes()
    for start in range(0, len(whole), 256):
        damaged = (whole[:start] + bytes(512) + whole[start + 512 :])[: len(whole)]
        if damaged != whole:
            (tmp_path / "model.nc").write_bytes(damaged)
            with pytest.raises(InputError, match="damaged"):
                fdacore.load(tmp_path / "model.nc")


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_values_whose_squares_no_float_can_hold_are_refused(scale):
    with pytest.raises(InputError, match=r"escale them"):
        CurveClusterer().fit(WAVES * scale)
