"""The sample is a record that release 0.1.0 wrote over many passes.

Its ids begin with their file's first letter:
- log.csv grew from 30 to 32 rows, copy.csv repeats it, and overlap.csv has its rows 28 to 33;
- rolling.csv went from rows 0-3 to rows 2-5;
- corrected.csv first came a thousand times too large;
- removed.csv (g) is gone, and damaged.csv can no longer be read;
- moved.csv came under another name, and was overwritten twice, with two new rows each time;
- short.csv covers half the axis.
It was retrained, reprocessed and rolled back.
"""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

from fdacore.inbox.opening import open_record
from fdacore.inbox.outputs import write_outputs
from fdacore.inbox.training import TrainingSet
from fdacore.settings.reading import Reading

SAMPLE = Path(__file__).parents[1] / "formats" / "inbox-1-lived"
KILLED_AT = """
import os, sys, pathlib
from fdacore.inbox import migration, opening
setattr(migration, sys.argv[2], lambda *_: os._exit(9))
with opening.open_record(pathlib.Path(sys.argv[1])): pass
"""


@pytest.fixture
def old(idle_lab):
    (idle_lab.out / "models" / "v1").mkdir(parents=True)
    shutil.copy(SAMPLE / "inbox.sqlite", idle_lab.out)
    shutil.copy(SAMPLE / "model.nc", idle_lab.out / "models" / "v1")
    return idle_lab


def dump(lab):
    with closing(sqlite3.connect(lab.out / "inbox.sqlite")) as connection:
        return list(connection.iterdump())


def test_every_row_stays_and_only_corrected_curves_leave_the_training(old):
    with open_record(old.out) as record:
        write_outputs(record)
        curves = xr.concat(list(TrainingSet(record, Reading()).chunks()), "curve")
        assert not record.run("PRAGMA foreign_key_check").fetchall()
    assert (old.out / "assignments.csv").read_text() == (SAMPLE / "assignments.csv").read_text()
    history = pd.read_csv(SAMPLE / "history.csv")
    pd.testing.assert_frame_equal(pd.read_csv(old.out / "history.csv")[history.columns], history)
    files = pd.Series(curves["curve"]).str[0].value_counts().to_dict()
    assert files == {"l": 34, "r": 6, "m": 6, "c": 4, "g": 3, "d": 3, "s": 2}
    assert abs(curves["signal"]).max() < 2
    failed = {name for name, state in old.states().items() if state == "failed"}
    assert failed == {"damaged.csv", "short.csv"}


def test_a_log_goes_on_where_it_was(old, server):
    with open_record(old.out) as record:
        curves = next(TrainingSet(record, Reading()).chunks())["signal"][:, 0].to_pandas()
    rows = [f"r{row}" for row in (3, 4, 5)]
    pd.concat([curves.loc[rows], curves.loc[["r0"]].rename({"r0": "r6"}) + 0.01]).to_csv(
        old.inbox / "rolling.csv", index_label="id"
    )
    assert old.update() == 0
    assert old.table("history")["id"][len(pd.read_csv(SAMPLE / "history.csv")) :].tolist() == ["r6"]


@pytest.mark.parametrize("step", ["describe", "hand_over"])
def test_a_killed_migration_changes_nothing(old, step):
    before = dump(old)
    assert subprocess.run([sys.executable, "-c", KILLED_AT, old.out, step]).returncode == 9
    assert dump(old) == before
    with open_record(old.out) as record:
        assert record.fact("format_version") == 2
