import json
import os
import subprocess
import sys

import httpx
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fdacore
from fdacore.compute import sampling
from fdacore.deployments.cli import main
from fdacore.examples import TECATOR


def fdacore_command(*words):
    return main([str(word) for word in words])


def metrics_in(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_tecator_map_explains_fat_better_than_the_paper(server, tmp_path, capsys):
    options = "--view d2-unit --method som --k 10 --n-basis 50 --penalty 0 --target fat"
    assert fdacore_command("run", TECATOR, "--out", tmp_path / "out", *options.split()) == 0

    found = pd.read_csv(tmp_path / "out" / "assignments.csv")
    fat = pd.read_csv(TECATOR)["fat"]
    error = np.sqrt(((fat - fat.groupby(found["cluster"]).transform("mean")) ** 2).mean())
    assert error <= 2.2
    assert metrics_in(tmp_path / "out")["target_rmse"]["fat"] == pytest.approx(error)
    assert str(tmp_path / "out") in capsys.readouterr().out


def test_growth_indices_find_the_sexes(server, public_data, tmp_path):
    options = "--view dd2.MEI --method kmeans --k 2 --n-basis 4 --penalty 0 --label label"
    growth = public_data / "labelled" / "growth.csv"
    assert fdacore_command("run", growth, "--out", tmp_path / "out", *options.split()) == 0
    assert metrics_in(tmp_path / "out")["rand"] >= 0.91


def test_flow_estimator_and_prediction_agree_across_chunks(
    server, curves_file, tmp_path, monkeypatch
):
    monkeypatch.setattr(sampling, "CHUNK_CURVES", 37)
    monkeypatch.setattr(sampling, "SAMPLE_CURVES", 80)
    file, out = curves_file(n=120, groups=3), tmp_path / "résultats à part"
    assert fdacore_command("run", file, "--out", out) == 0
    assert fdacore_command("predict", out / "model.nc", file, "--out", tmp_path / "new") == 0

    found = pd.read_csv(out / "assignments.csv")
    estimator = fdacore.CurveClusterer().fit(fdacore.read(file))
    np.testing.assert_array_equal(found["cluster"], estimator.labels_)
    pd.testing.assert_frame_equal(found, pd.read_csv(tmp_path / "new" / "assignments.csv"))
    assert list(found["id"]) == list(pd.read_csv(file)["id"])
    assert metrics_in(out)["curves_used"]["fit"] == 80

    result = xr.load_dataset(out / "result.nc")
    smoothed = xr.dot(result["coefficients"][:, 0, 0], result["basis_functions"], dim="basis")
    assert np.abs(smoothed.to_numpy() - pd.read_csv(file).iloc[:, 2:].to_numpy()).mean() < 0.1


def test_odd_ids_stay_text_and_an_empty_curve_gets_a_reason(server, curves_file, tmp_path):
    file = curves_file("{a} $b.csv")
    table = pd.read_csv(file)
    table.loc[:2, "id"] = ["=1+1", "@x", "-5"]
    table.iloc[3, 2:] = np.nan
    table.to_csv(file, index=False)
    assert fdacore_command("run", file, "--k", 2, "--out", tmp_path / "out") == 0

    found = pd.read_csv(tmp_path / "out" / "assignments.csv")
    assert list(found["id"][:3]) == ["'=1+1", "'@x", "-5"]
    assert list(found.index[found["cluster"] == -1]) == [3]
    assert "no values" in found["reason"][3]


def test_a_curve_that_cannot_be_fitted_is_named(server, curves_file, tmp_path, capsys):
    file = curves_file()
    table = pd.read_csv(file)
    table.iloc[7, 10:20] = np.nan
    table.to_csv(file, index=False)
    options = ["--n-basis", 25, "--penalty", 0, "--fit", "separate", "--out", tmp_path / "out"]
    assert fdacore_command("run", file, *options) == 2
    assert "curves.csv: Curve 's0-7'" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_comparison_lists_failures_and_says_how_its_winner_was_picked(server, tmp_path):
    # The curves never cross, and share one shape: only their level tells them apart.
    levels = np.arange(30) // 10 * 10 + np.arange(30) / 30
    table = pd.DataFrame(levels[:, None] + np.sin(np.arange(20) / 3), columns=np.arange(20))
    table.insert(0, "label", np.repeat(list("abc"), 10))
    table.to_csv(tmp_path / "levels.csv", index=False)
    grid = "--view centered --view raw --view _.EIHI --method kmeans --method som --k 3"
    words = [tmp_path / "levels.csv", *grid.split(), "--label", "label", "--out", tmp_path / "out"]
    assert fdacore_command("compare", *words) == 0

    found = pd.read_csv(tmp_path / "out" / "comparison.csv")
    assert len(found) == 6
    assert (found["view"][0], found["ari"][0]) == ("raw", 1)
    assert "picked with the labels" in found["note"][0]
    assert found["failure"][found["view"] == "centered"].str.contains("only 1 distinct").all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run missing.csv", "missing.csv"),
        ("run", "--example"),
        ("run curves.csv --k many", "--k"),
        ("run curves.csv --k 100000", "200"),
        ("run curves.csv --view d3", "'d2-unit'"),
        ("run curves.csv --veiw raw", "--veiw"),
        ("run curves.csv --penalty -1", "--penalty"),
        ("run curves.csv --config typo.toml", "Did you mean 'n_basis'"),
        ("run curves.csv --out .", "no earlier result"),
        ("run curves.csv --out typo.toml", "is a file"),
        ("run . --out inside", "lies in the input"),
        ("compare curves.csv --method auto", "not auto"),
        ("predict curves.csv curves.csv", "no fdacore model"),
    ],
)
def test_mistakes_are_refused_before_a_server_starts(
    words, message, curves_file, tmp_path, monkeypatch, capsys
):
    curves_file()
    (tmp_path / "typo.toml").write_text("[smoothing]\nn_bases = 5\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fdacore.deployments.launching.launch", None)
    assert main(words.split()) == 2
    assert message in capsys.readouterr().err


def test_a_run_with_no_server_is_quiet_and_writes_no_pickle(curves_file, tmp_path):
    environment = os.environ | {"FDACORE_HOME": str(tmp_path / "home")}
    del environment["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"]
    command = [sys.executable, "-m", "fdacore.deployments.cli", "run", curves_file(), "--k", "2"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    (out,) = (tmp_path / "fdacore-results").iterdir()
    assert [line.split()[0] for line in done.stderr.splitlines()] == list(metrics_in(out)["steps"])
    records = list((tmp_path / "home" / "records").iterdir())
    assert records
    assert not [record for record in records if b'pickle"' in record.read_bytes()]


def test_the_temporary_server_needs_its_password(shared_server):
    count = f"{shared_server.api_url}/flows/count"
    assert httpx.post(count, trust_env=False).status_code == 401
    user, password = shared_server.auth.split(":")
    assert httpx.post(count, auth=(user, password), trust_env=False).status_code == 200


def test_new_files_are_read_as_the_training_file_was(server, curves_file, tmp_path):
    table = pd.read_csv(curves_file()).drop(columns="id")
    table["label"] = (table["label"] == "g1") * 50 + 50
    table.to_csv(tmp_path / "train.tsv", sep="\t", header=False, index=False)
    table[:1].to_csv(tmp_path / "one.tsv", sep="\t", header=False, index=False)
    assert fdacore_command("run", tmp_path / "train.tsv", "--k", 2, "--out", tmp_path / "a") == 0
    words = [tmp_path / "a" / "model.nc", tmp_path / "one.tsv", "--out", tmp_path / "b"]
    assert fdacore_command("predict", *words) == 0

    trained, new = (pd.read_csv(tmp_path / name / "assignments.csv") for name in "ab")
    pd.testing.assert_series_equal(new.iloc[0, 1:4], trained.iloc[0, 1:4])
