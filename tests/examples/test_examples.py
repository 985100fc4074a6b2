import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("example"))
    return lambda name: runpy.run_path(EXAMPLES / name)


def test_spectra_fall_into_their_grades_and_so_do_later_ones(server, run_example):
    arrivals = run_example("spectra.py")["arrivals"]
    lab = pd.concat([pd.read_csv("lab.csv"), arrivals])
    found = pd.concat(pd.read_csv(f"{out}/assignments.csv") for out in ("flour", "assigned"))
    both = lab.merge(found[["id", "cluster"]], left_on="sample", right_on="id")
    assert len(both) == 72
    assert adjusted_rand_score(both["grade"], both["cluster"]) == 1
    # Moisture was drawn with a spread of 0.3 within each grade.
    errors = json.loads(Path("flour/metrics.json").read_text())["target_rmse"]
    assert errors["moisture"] == pytest.approx(0.3, abs=0.05)


def test_days_fall_into_weekdays_saturdays_and_sundays(server, run_example):
    days = run_example("day_types.py")["days"]
    kinds = np.where(days["weekday"].isin(["Saturday", "Sunday"]), days["weekday"], "working")
    assert len(days) == 112
    assert adjusted_rand_score(kinds, days["cluster"]) == 1


def test_patients_fall_into_their_courses(run_example):
    made = run_example("visits.py")
    assert adjusted_rand_score(made["curves"]["course"], made["model"].labels_) > 0.9
    assert Path("visits.png").read_bytes().startswith(b"\x89PNG")
