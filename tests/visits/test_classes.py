"""Sparse visits with the known classes of a few patients."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from benchmarks.studies import simulate
from fdacore import CurveClusterer
from fdacore.deployments.cli import main

NAMES = np.array(["stable", "fast", "late", "early"])


def curves_of(table):
    cells = table.assign(time=table["time"].round(1)).groupby(["id", "time"]).mean()
    return cells.to_xarray().to_dataarray("channel").rename(id="curve").transpose("curve", ...)


def three_of_each(classes, among=None):
    return pd.Series(NAMES[classes]).groupby(classes if among is None else among).head(3).to_dict()


def fit(table, guide=None):
    return CurveClusterer(n_basis=6, penalty=1e-4).fit(curves_of(table), guide=guide)


def test_classes_name_the_mixture_and_a_wrong_one_is_kept_and_listed(tmp_path):
    study = simulate(3, patients=150)
    guide = three_of_each(study.groups) | {100: NAMES[(study.groups[100] + 1) % 3]}
    model, free = fit(study.table, guide), np.setdiff1d(range(150), list(guide))
    assigned, facts = model.assignments_, model.metrics_["guide"]
    assert (model.method_, model.metrics_["verdict"]) == ("mixed-effects", "groups")
    assert assigned["name"][list(guide)].to_dict() == guide
    assert (assigned["name"] == NAMES[study.groups])[free].mean() > 0.9
    assert ari(fit(study.table).labels_[free], model.labels_[free]) == 1
    assert [(one["row"], one["looks_like"]) for one in facts["doubtful"]] == [
        (100, NAMES[study.groups[100]])
    ]
    assert facts["to_name"][0] == assigned["confidence"].idxmin()
    model.save(tmp_path / "model.nc")
    loaded, backwards = CurveClusterer.load(tmp_path / "model.nc"), slice(None, None, -1)
    again = loaded.predict(curves_of(study.table).isel(curve=backwards))
    np.testing.assert_array_equal(again[backwards], model.labels_)


def test_a_class_may_hold_two_groups():
    study = simulate(4)
    model = fit(study.table, three_of_each(study.groups % 2, study.groups))
    assert (model.n_clusters_, model.metrics_["mixture"]["k"]) == (2, 4)
    assert ari(study.groups % 2, model.labels_) > 0.8


def test_classes_that_cut_across_the_groups_are_followed():
    study, classes = simulate(2, channels=2, patients=200), np.arange(200) % 2
    study.table["marker2"] += 2 * classes[study.table["id"]]
    guide = three_of_each(classes, 2 * study.groups + classes)
    assert ari(classes, fit(study.table, guide).labels_) > 0.6


def test_equal_patients_keep_their_different_classes():
    table = simulate(2, patients=40).table
    table = pd.concat([table, table[table["id"] == 0].assign(id=40)])
    names = fit(table, {0: "one", 40: "other"}).assignments_["name"]
    assert names[[0, 40]].tolist() == ["one", "other"]


def test_guided_patients_beyond_the_fit_count(monkeypatch):
    for module in "steps", "choosing":
        monkeypatch.setattr(f"fdacore.{module}.visits.MOST_PATIENTS", 50)
    study = simulate(2, patients=200)
    model = fit(study.table, three_of_each(study.groups))
    assert model.metrics_["guide"]["n_guided"] == 6
    assert (model.assignments_["name"] == NAMES[study.groups]).mean() > 0.9


def test_a_run_scores_no_guided_patient(server, tmp_path):
    study = simulate(2, patients=80)
    known, ids = three_of_each(study.groups), study.table["id"]
    truth = np.where(ids.isin(known), "other", NAMES[study.groups[ids]])
    study.table.assign(kind=ids.map(known), truth=truth).to_csv(tmp_path / "in.csv", index=False)
    options = f"--guide kind --label truth --out {tmp_path}/out"
    assert main(["run", str(tmp_path / "in.csv"), *options.split()]) == 0
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    free = pd.read_csv(tmp_path / "out" / "assignments.csv").query("truth != 'other'")
    assert metrics["method"] == "mixed-effects"
    assert metrics["ari"] == pytest.approx(ari(free["truth"], free["name"]), abs=1e-3)
    assert metrics["ari"] > 0.8
    assert "gave each a class" in (tmp_path / "out" / "report.html").read_text()


def test_a_group_with_no_named_patient_is_the_one_to_name_next():
    study = simulate(3)
    guide = {row: name for row, name in three_of_each(study.groups).items() if name != NAMES[2]}
    to_name = fit(study.table, guide).metrics_["guide"]["to_name"]
    assert np.mean(study.groups[list(to_name)] == 2) > 0.5
