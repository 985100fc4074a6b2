import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fdacore
from fdacore.inbox.numbering import match_numbers


def groups_of(table):
    """Each true group's cluster, in a file of three groups."""
    return table.groupby(table["id"].str.split("-").str[1].astype(int) % 3)["cluster"].agg(set)


def test_retraining_keeps_numbers_and_can_be_rolled_back(lab):
    def drop(name, seed, counts):
        file = lab.drop(name, n=300, groups=3, seed=seed)
        table = pd.read_csv(file)
        place = table.groupby("label").cumcount()
        table[place < np.resize(counts, 300)].to_csv(file, index=False)

    drop("first.csv", 1, [20, 12, 0])
    lab.train()
    first = (lab.out / "assignments.csv").read_bytes(), (lab.out / "model.nc").read_bytes()
    # By size alone, the numbers would now run the other way.
    drop("second.csv", 2, [0, 30, 60])
    lab.update()
    (lab.inbox / "first.csv").unlink()
    lab.update()
    under_one = lab.table()

    assert lab.command("retrain", "--k", 3) == 0
    assert groups_of(lab.table("models/v2/assignments")).tolist() == [{0}, {1}, {2}]
    pd.testing.assert_frame_equal(lab.table(), under_one)
    assert lab.command("reprocess") == 0
    assert groups_of(lab.table()).tolist() == [{0}, {1}, {2}]
    assert set(lab.table()["model_version"]) == {2}
    assert len(lab.table("history")) == 2 * 122

    assert lab.command("rollback") == 0
    pd.testing.assert_frame_equal(lab.table(), under_one)
    assert (lab.out / "model.nc").read_bytes() == first[1]
    assert (lab.out / "assignments.csv").read_bytes().startswith(first[0])
    assert lab.table("history")["cause"].tolist() == [
        cause for cause in ("new", "reprocess", "rollback") for _ in range(122)
    ]
    assert lab.command("reprocess", "--model-version", 3) == 2
    assert lab.command("reprocess", "--model-version", 2) == 0
    assert set(lab.table()["model_version"]) == {2}


def test_every_file_of_a_version_agrees_when_numbers_have_holes(lab, curves_file, tmp_path):
    old = fdacore.CurveClusterer(3, view="raw", method="kmeans")
    old.fit(fdacore.read(curves_file("old.csv", groups=3))).save(tmp_path / "model.nc")
    file = lab.drop("a.csv", n=90, groups=3, seed=1)
    curves = pd.read_csv(file)[old.predict(fdacore.read(file)) != 1]
    curves.iloc[1:].to_csv(file, index=False)
    expected = old.predict(fdacore.read(file))
    lab.update("--model", tmp_path / "model.nc")
    assert lab.command("retrain", "--k", 2, "--method", "gmm", "--label", "label") == 0

    version = lab.out / "models" / "v2"
    metrics = json.loads((version / "metrics.json").read_text())
    assert (metrics["k"], metrics["clusters"], metrics["ari"]) == (2, [0, 2], 1)
    assert metrics["sizes"] == np.bincount(expected).tolist()
    result = xr.load_dataset(version / "result.nc")
    assert result["stability"].to_numpy() == pytest.approx(metrics["stability"], abs=1e-3)
    for clusters in (
        result["cluster"],
        result["posterior"].idxmax("group"),
        lab.table("models/v2/assignments")["cluster"],
        fdacore.load(lab.out / "model.nc").predict(fdacore.read(file)),
    ):
        assert np.array_equal(clusters, expected)
    page = (version / "report.html").read_text()
    assert "Cluster 2" in page and "Cluster 1" not in page

    # Number 1 has had a meaning, so a new cluster does not get it.
    assert lab.command("retrain", "--k", 3, "--method", "kmeans") == 0
    assert set(lab.table("models/v3/assignments")["cluster"]) == {0, 2, 3}


def test_rolling_back_skips_a_version_that_was_rolled_back(running_lab):
    lab = running_lab
    lab.drop("a.csv", n=30)
    lab.update()
    # No file has these columns, which must not keep a model from being trained.
    for words in ("retrain --label kind --target age", "rollback", "retrain", "rollback"):
        assert lab.command(*words.split()) == 0
    first = (lab.out / "models" / "v1" / "model.nc").read_bytes()
    assert (lab.out / "model.nc").read_bytes() == first


def test_each_command_says_what_it_did_and_a_second_rollback_does_nothing(running_lab, capsys):
    lab = running_lab
    lab.drop("a.csv", n=45, groups=3)
    (lab.inbox / "hours.csv").write_text(
        "time (h),od\n" + "".join(f"{t},{t**2}\n" for t in range(30))
    )
    lab.update()

    def said(*words):
        capsys.readouterr()
        assert lab.command(*words) == 0
        return capsys.readouterr().out

    said("retrain")
    words = said("retrain", "--k", 3)
    assert "Trained model version 3" in words and "hours.csv: 1 curve" in words
    assert "Saved settings: --view raw --method kmeans --k 3" in words and "Recipe: " in words

    def clusters():
        return lab.table().query("source == 'a.csv'")["cluster"]

    first = clusters()
    words = said("reprocess")
    moved = (clusters() != first).sum()
    assert moved and f"45 curves of 1 file again: {moved} changed cluster" in words
    assert "No curve needed assigning" in said("reprocess")
    assert "Rolled back from version 3 to version 2" in said("rollback")
    assert "already been rolled back" in said("rollback")
    assert set(lab.table()["model_version"]) == {2}
    said("rollback", "--model-version", 1)
    history = lab.table("history").query("source == 'a.csv'")
    assert history["model_version"].tolist() == np.repeat([1, 3, 2, 1], 45).tolist()
    assert history["cluster"].tolist()[-45:] == first.tolist() == clusters().tolist()


def test_a_growing_file_trains_each_curve_once(lab):
    for n in (20, 29, 40):
        lab.drop("log.csv", n=n)
        lab.train()
        assert (lab.out / "model.nc").exists() == (n == 40)
    assert lab.table("models/v1/assignments")["id"].tolist() == [f"s0-{row}" for row in range(40)]
    assert lab.rows() == {"log.csv": 40}


@pytest.mark.parametrize("seed", range(10))
def test_matching_keeps_as_many_numbers_as_any_other_would(seed):
    random = np.random.default_rng(seed)
    k, before = random.integers(1, 5, 2).tolist()
    new, old = random.integers(0, k, 25), random.integers(-1, before, 25)
    numbers = match_numbers(new, old, np.ones(25), k, before)
    best = max((np.array(way)[new] == old).sum() for way in permutations(range(before + k), k))
    assert (numbers[new] == old).sum() == best
    assert len(set(numbers)) == k


def test_a_guided_inbox_names_the_curves_of_files_with_no_guide(lab):
    known = pd.read_csv(lab.drop("known.csv", n=40, seed=1))
    known["label"] = known["label"].where(known.index < 6)
    known.to_csv(lab.inbox / "known.csv", index=False)
    assert lab.update("--guide", "label") == 0
    file = lab.drop("new.csv", n=4, seed=2)
    pd.read_csv(file).drop(columns="label").to_csv(file, index=False)
    assert lab.update() == 0
    assert lab.table()["name"].tolist() == ["g0", "g1"] * 22
    assert lab.command("retrain") == lab.command("reprocess") == 0
    assert lab.table()["name"].tolist() == ["g0", "g1"] * 22
