"""Files that grow, roll, are corrected or are forgotten. Most of these need no Prefect server."""

import shutil

import numpy as np
import pandas as pd
import pytest

import fdacore
from fdacore.inbox import forgetting, versions
from fdacore.inbox.assigning import assign_due
from fdacore.inbox.batches import check_batch, untested_batches
from fdacore.inbox.collecting import collect
from fdacore.inbox.opening import open_record
from fdacore.inbox.outputs import write_outputs
from fdacore.inbox.training import TrainingSet
from fdacore.settings.reading import Reading

AXIS = np.arange(30) * 2 + 400


def curve(key):
    """Its first value is its key, in thousandths."""
    values = np.sin(np.linspace(0, 2 * np.pi * (key % 2 + 1), 30))
    values += np.random.default_rng(key).normal(0, 0.1, 30)
    return np.r_[key / 1000, values[1:]].round(3)


def write(lab, name, keys, ids=None):
    """`ids` are by default after the keys, and False for none."""
    names = [f"c{key}" for key in keys] if ids is None else ids or None
    table = pd.DataFrame(map(curve, keys), names, [f"{x} nm" for x in AXIS])
    table.to_csv(lab.inbox / name, index=ids is not False, index_label="id" if names else None)


def update(lab, publish=True, **reading):
    with open_record(lab.out, lab.inbox) as record:
        collect(record, lab.inbox, Reading(**reading), 0)
        if record.fact("version"):
            assign_due(record)
            for batch in untested_batches(record):
                check_batch(record, batch)
        if publish:
            write_outputs(record)


def training(lab):
    with open_record(lab.out) as record:
        chunks = TrainingSet(record, Reading()).chunks()
        return np.concatenate([chunk["signal"].to_numpy()[:, 0] for chunk in chunks])


def trained_keys(lab):
    return sorted(np.round(1000 * training(lab)[:, 0]).astype(int).tolist())


def count(lab, table):
    with open_record(lab.out) as record:
        return record.one(f"SELECT count(*) FROM {table}")


def start_from(lab, model):
    with open_record(lab.out, lab.inbox) as record:
        versions.configure(record, model, None, ())
    return lab


@pytest.fixture
def inbox(idle_lab, model_file):
    return start_from(idle_lab, model_file)


@pytest.mark.parametrize("has_model", [False, True])
@pytest.mark.parametrize("naming", ["unique", "none", "repeated"])
def test_training_holds_what_was_sent_and_not_corrected(idle_lab, model_file, naming, has_model):
    """Random changes to a log, against a plain account of them."""
    lab = start_from(idle_lab, model_file) if has_model else idle_lab
    random, keys = np.random.default_rng(len(naming) + has_model), iter(range(1000))
    rows, dropped, name = [(row, next(keys)) for row in range(6)], [], "log.csv"
    for step in range(25):
        ids = {
            "unique": [f"r{row}" for row, _ in rows],
            "none": False,
            "repeated": ["QC"] * len(rows),
        }
        write(lab, name, [key for _, key in rows], ids[naming])
        update(lab, publish=False)
        assert trained_keys(lab) == sorted(dropped + [key for _, key in rows])
        change, n = random.choice(["grow", "roll", "correct", "rename"]), random.integers(1, 5)
        if change == "rename":
            name = (lab.inbox / name).rename(lab.inbox / f"{step}.csv").name
        elif change == "correct":
            for place in random.choice(len(rows), n, replace=False):
                rows[place] = (rows[place][0], next(keys))
        else:
            rows += [(rows[-1][0] + 1 + new, next(keys)) for new in range(n)]
            if change == "roll":
                dropped, rows = dropped + [key for _, key in rows[:n]], rows[n:]
    assert count(lab, "curves") == len(trained_keys(lab))
    if has_model:  # Each curve has been assigned once.
        n_sent = count(lab, "history")
        assert n_sent == count(lab, "(SELECT DISTINCT curve FROM history)") > len(dropped)


def test_a_retrained_model_knows_nothing_of_corrected_curves(running_lab):
    lab = running_lab
    lab.drop("a.csv", n=40, seed=1)
    file = lab.drop("b.csv", n=40, seed=2)
    (pd.read_csv(file, index_col=[0, 1]) * 1000).to_csv(file)
    lab.update()
    lab.drop("b.csv", n=40, seed=2)
    lab.update()
    assert lab.command("retrain") == 0
    assert lab.table("models/v2/assignments")["cluster"].value_counts().tolist() == [40, 40]


def test_a_rotated_log_and_an_overlapping_export_count_once(inbox):
    write(inbox, "log.csv", range(12), False)
    update(inbox)
    (inbox.inbox / "log.csv").rename(inbox.inbox / "old.csv")
    write(inbox, "log.csv", range(12, 16), False)
    write(inbox, "monday.csv", range(20, 26))
    write(inbox, "tuesday.csv", range(23, 29))
    update(inbox)
    assert inbox.rows() == {"log.csv": 4, "monday.csv": 6, "old.csv": 12, "tuesday.csv": 6}
    assert trained_keys(inbox) == [*range(16), *range(20, 29)]
    assert inbox.table("batches")["n_curves"].tolist() == [12, 13]


def test_a_log_cut_by_day_costs_what_was_added(idle_lab, tmp_path):
    lab, file = idle_lab, idle_lab.inbox / "meter.csv"
    times = pd.date_range("2024-01-01", periods=24 * 60, freq="h")
    noise = np.random.default_rng(0).normal(0, 0.1, len(times))
    load = pd.DataFrame({"time": times, "load": (np.sin(times.hour / 4) + noise).round(3)})
    load[: 24 * 40].to_csv(file, index=False)
    model = fdacore.CurveClusterer(2, view="raw", method="kmeans")
    model.fit(fdacore.read(file, cut="day")).save(tmp_path / "days.nc")
    update(start_from(lab, tmp_path / "days.nc"), cut="day")

    # It gains six hours at a time, and loses as many at its start.
    for hours in range(6, 73, 6):
        load[hours : 24 * 40 + hours].to_csv(file, index=False)
        update(lab, cut="day")
    assert len(lab.table("history")) == 40 + 12
    assert lab.table("batches")[["n_curves", "tested"]].to_numpy().tolist() == [[40, 1], [3, 0]]
    assert len(lab.table()) == 40 and (lab.table()["cluster"] >= 0).all()
    assert np.array_equal(training(lab).ravel(), load["load"][: 24 * 43])
    assert (count(lab, "curves"), count(lab, "members")) == (43, 43)


def test_the_history_is_the_same_whether_continued_or_written_anew(inbox):
    history = inbox.out / "history.csv"
    for n in (3, 5, 9):
        write(inbox, "log.csv", range(n))
        update(inbox)
    continued = history.read_bytes()
    history.write_bytes(continued.replace(b"c3", b"edited"))
    update(inbox)
    assert history.read_bytes() == continued
    assert inbox.table("history")["id"].tolist() == [f"c{key}" for key in range(9)]


def test_a_file_with_no_usable_curve_fails_and_replaces_nothing(inbox):
    write(inbox, "a.csv", range(4))
    update(inbox)
    table = pd.read_csv(inbox.inbox / "a.csv")
    for rows in (2, 3):
        table.iloc[:rows, :10].to_csv(inbox.inbox / "a.csv", index=False)
        update(inbox)
    (file,) = inbox.table("files").itertuples()
    assert file.status == "failed" and "No curve can be used. 3 curves got" in file.reason
    assert len(inbox.table()) == 4 and (inbox.table()["cluster"] >= 0).all()
    assert count(inbox, "alerts") == 1
    write(inbox, "a.csv", range(5))
    update(inbox)
    assert trained_keys(inbox) == list(range(5))


def test_a_cut_off_file_is_explained_in_the_summary_and_on_the_page(running_lab, capsys):
    file = running_lab.drop("cut.csv", n=8)
    file.write_bytes(file.read_bytes()[:-150])
    running_lab.update()
    (row,) = running_lab.table("files").itertuples()
    assert row.status == "assigned" and row.reason.count("1 ")
    assert f"cut.csv: {row.n_curves} curves. {row.reason}" in capsys.readouterr().out
    assert "Files used in part" in (running_lab.out / "report.html").read_text()


def test_other_columns_follow_their_curves_and_their_corrections(inbox):
    write(inbox, "a.csv", range(2))
    write(inbox, "b.csv", [2])
    table = pd.read_csv(inbox.inbox / "a.csv")
    for site in ("nort", "north"):
        table.assign(site=[site, "=1+1"], source="well").to_csv(inbox.inbox / "a.csv", index=False)
        update(inbox)
    found = inbox.table()[["source", "site", "input_source"]].to_numpy().tolist()
    assert found == [["a.csv", "north", "well"], ["a.csv", "'=1+1", "well"], ["b.csv", "", ""]]
    assert len(inbox.table("history")) == 3


@pytest.mark.parametrize("ids", [None, False])
def test_forgotten_curves_stay_out_until_that_is_undone(inbox, ids):
    def run(action, name):
        with open_record(inbox.out) as record:
            action(record, [name])
        update(inbox)

    write(inbox, "other.csv", range(20, 23))
    for keys in (range(4), range(2, 6)):
        write(inbox, "log.csv", keys, ids)
        update(inbox)
    run(forgetting.forget, str(inbox.inbox / "log.csv"))
    assert inbox.states() == {"log.csv": "forgotten", "other.csv": "assigned"}
    assert trained_keys(inbox) == [20, 21, 22] and count(inbox, "curves") == 3

    (inbox.inbox / "log.csv").rename(inbox.inbox / "moved.csv")
    update(inbox)
    write(inbox, "moved.csv", range(2, 8), ids)
    update(inbox)
    assert inbox.rows() == {"moved.csv": 2, "other.csv": 3}
    assert "4 curves: forgotten" in inbox.table("files")["reason"][0]
    run(forgetting.undo, "moved.csv")
    assert trained_keys(inbox) == [*range(2, 8), 20, 21, 22]


def test_forget_takes_folders_copies_and_removed_files_or_else_nothing(running_lab, capsys):
    lab = running_lab
    for seed, name in enumerate(("bad/a.csv", "bad/b.csv", "bad.csv", "gone.csv")):
        lab.drop(name, n=4, seed=seed)
    shutil.copy(lab.inbox / "bad/a.csv", lab.inbox / "copy.csv")
    lab.update()
    (lab.inbox / "gone.csv").unlink()
    lab.update()
    assert lab.command("forget", "bad", "gone.cvs") == 2
    assert "Did you mean gone.csv?" in capsys.readouterr().err
    assert len(lab.table()) == 16
    assert lab.command("forget", "bad", "gone.csv") == 0
    assert "copy.csv: 4 curves" in capsys.readouterr().out
    assert lab.update("--retry") == 0
    assert lab.rows() == {"bad.csv": 4}
