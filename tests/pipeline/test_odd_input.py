import os
import signal
import subprocess
import sys
from contextlib import suppress

import pandas as pd
import pytest
from prefect.settings import temporary_settings

import fdacore
from fdacore.deployments.cli import main
from fdacore.reading.api import open_curves

LATIN_1 = os.fsdecode(b"caf\xe9")


@pytest.mark.parametrize(
    "words",
    [f"run {LATIN_1}.csv", "run folder", f"run a.csv --out {LATIN_1}", f"predict {LATIN_1} a.csv"],
    ids=["file", "in a folder", "out", "model"],
)
def test_a_name_that_is_no_text_is_refused(words, curves_file, tmp_path, monkeypatch, capsys):
    for name in ("a.csv", f"{LATIN_1}.csv", f"folder/{LATIN_1}.csv"):
        curves_file(name)
    monkeypatch.chdir(tmp_path)
    assert main(words.split()) == 2
    assert r"caf\xe9" in capsys.readouterr().err


def test_a_prediction_that_assigns_nothing_fails(server, curves_file, tmp_path, capsys):
    model, new, out = tmp_path / "model.nc", tmp_path / "micrometres.csv", tmp_path / "out"
    fdacore.CurveClusterer(2, view="raw", method="kmeans").fit(fdacore.read(curves_file())).save(
        model
    )
    table = pd.read_csv(curves_file(), index_col=[0, 1])
    table.rename(columns=lambda place: int(place) / 1000).to_csv(new)

    assert main(["predict", str(model), str(new), "--out", str(out)]) == 2
    assert "0.4 to 0.458, and the model's from 400 to 458" in capsys.readouterr().err
    assert not out.exists()


def test_ctrl_c_during_the_first_imports_prints_one_line():
    script = """
import sys
from fdacore.deployments.start import main
def interrupt(event, arguments):
    if event == "import" and arguments[0] == "cyclopts":
        raise KeyboardInterrupt
sys.addaudithook(interrupt)
sys.exit(main())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "Interrupted.\n")


def test_a_swallowed_ctrl_c_stops_the_run_after_its_step(
    server, curves_file, tmp_path, monkeypatch
):
    def deaf(*arguments):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return open_curves(*arguments)

    monkeypatch.setattr("fdacore.reading.api.open_curves", deaf)
    assert main(["run", str(curves_file()), "--out", str(tmp_path / "out")]) == 1
    assert not (tmp_path / "out").exists()


def test_a_wrong_password_is_named(server, curves_file, tmp_path, capsys):
    with temporary_settings({"api.auth_string": "fdacore:wrong"}):
        assert main(["run", str(curves_file()), "--out", str(tmp_path / "out")]) == 2
    assert "refuses your password" in capsys.readouterr().err
