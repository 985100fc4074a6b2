import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from fdacore import InputError, read
from fdacore.deployments.cli import main

LAB = pd.DataFrame(
    {"No": [1, 2, 3], "Sample": ["S0-2", "other", "s0-0"], "fat": [2.5, 9, 0.5], "lot": list("cxa")}
)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: LAB.to_csv(path),
        lambda path: LAB.to_parquet(path),
        lambda path: LAB.to_excel(path, index=False, startrow=2),
        lambda path: path.write_text("Lab 7\n" + LAB.to_csv(sep=";", decimal=",", index=False)),
        lambda path: path.write_text(LAB.to_string(index=False)),
        lambda path: LAB.set_axis([1, 2, 3]).to_csv(path, sep=" ", index_label=False),
        lambda path: LAB.to_csv(path, compression="gzip"),
    ],
    ids=["csv", "parquet", "workbook", "titled with commas", "aligned", "from R", "gzipped"],
)
def test_rows_are_matched_by_id_in_any_order(write, curves_file, tmp_path):
    write(tmp_path / "lab.xlsx")
    curves = read(curves_file(n=4), join=tmp_path / "lab.xlsx", target="fat")
    assert_array_equal(curves["fat"], [0.5, np.nan, 2.5, np.nan])
    assert curves["lot"].to_numpy().tolist() == ["a", "", "c", ""]
    assert_array_equal(curves["signal"], read(curves_file(n=4))["signal"])
    assert "a row for 2 of 4 curves" in curves.attrs["summary"]


def test_a_table_of_words_alone_and_a_value_below_detection(curves_file):
    ids = ["s0-0", "s0-1", "s0-2"]
    curves = read(curves_file(n=3), join=pd.DataFrame({"kind": ["a b", "c", "d"]}, ids))
    assert curves["kind"].to_numpy().tolist() == ["a b", "c", "d"]
    curves = read(curves_file(n=3), join=pd.DataFrame({"fat": ["1", "<0.1", "3"]}, ids))
    assert_array_equal(curves["fat"], [1, np.nan, 3])
    assert "<0.1" in curves.attrs["summary"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("id,fat\nx,1\n", "such as 's0-0'"),
        ("id kind fat\ns0-0 rye 1\ns0-1 durum wheat 2\ns0-2 oat 3\n", "differ in length"),
        ("id,fat\n", "no rows"),
        ("s0-0\n", "at least one other"),
        ("", "at least one other"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused(text, words, curves_file, tmp_path):
    (tmp_path / "lab.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        read(curves_file(), join=tmp_path / "lab.csv")


def test_a_corrected_value_changes_the_score_and_no_fit(server, curves_file, tmp_path):
    lab, out = tmp_path / "lab.csv", tmp_path / "out"
    options = f"--join {lab} --target fat --view raw --method kmeans --k 2 --out {out}"
    for fat, error in ((3, 1), (5, 2)):
        lab.write_text(f"id,fat\ns0-0,1\ns0-2,{fat}\n")
        assert main(["run", str(curves_file()), *options.split()]) == 0
        metrics = json.loads((out / "metrics.json").read_text())
        assert metrics["target_rmse"] == {"fat": error}
    assert metrics["steps"]["cluster"]["cached"]
    assert str(tmp_path) not in (out / "report.html").read_text()


def test_a_long_data_frame_is_read_as_its_file_is():
    visits = pd.DataFrame(
        {"patient": [7, 7, 7, 8, 8], "week": [0, 4, 9, 0, 9], "cd4": [1 / 3, 2, 3, 4, 5]}
    )
    curves = read(visits)
    assert curves["curve"].to_numpy().tolist() == ["7", "8"]
    assert_array_equal(curves["signal"], [[1 / 3, 2, 3], [4, np.nan, 5]])


def test_the_table_may_lie_among_the_curves_and_repeat_other_samples(curves_file):
    folder = curves_file("spectra/a.csv", n=2).parent
    (folder / "lab.csv").write_text("id,Fat (%)\nblank,0\ns0-1,7\nblank,0\n")
    curves = read(folder, join=folder / "lab.csv", target="fat")
    assert_array_equal(curves["fat"], [np.nan, 7])


def test_a_meters_days_share_its_row():
    times = pd.date_range("2024-01-01", periods=48, freq="h")
    table = pd.concat(pd.DataFrame({"meter": m, "time": times, "kWh": range(48)}) for m in "ABC")
    homes = pd.DataFrame({"account": ["b", "a", "z"], "rooms": [2, 5, 1]})
    curves = read(table, cut="day", join=homes)
    assert_array_equal(curves["rooms"], [5, 5, 2, 2, np.nan, np.nan])
    assert "to each curve's series" in curves.attrs["summary"]


def test_scans_find_their_row_by_a_column_that_is_not_the_id():
    table = pd.DataFrame(np.arange(12.0).reshape(4, 3), columns=["900", "910", "920"])
    table = table.assign(id=list("wxyz"), lot="L1", rep=[1, 2, 1, 2], flour=["f", "f", "g", ""])
    lab = pd.DataFrame({"No": [1, 2, 3], "lot": "L1", "code": ["g", "f", ""], "fat": [7, 9, 1]})
    assert_array_equal(read(table, join=lab)["fat"], [9, 9, 7, np.nan])
    with pytest.raises(InputError, match="none of its columns"):
        read(table, join=lab.drop(columns="code"))


@pytest.mark.parametrize(
    "marks", [("_1", "_2"), ("-a", "-b"), (" rep1", " rep2"), (" (1)", " (2)")]
)
def test_replicates_in_files_of_their_own_are_joined_and_averaged(marks, write):
    for level, name in enumerate(f"{flour}{mark}" for flour in ("F7", "F8") for mark in marks):
        rows = [("nm", "A"), *((900 + 10 * step, level + step**2) for step in range(5))]
        folder = write(rows, f"scans/{name}.csv").parent
    lab = pd.DataFrame({"sample": ["F8", "F7"], "fat": [8, 7]})
    assert_array_equal(read(folder, join=lab)["fat"], [7, 7, 8, 8])
    means = read(folder, join=lab, average="specimen")
    assert means["curve"].to_numpy().tolist() == ["F7", "F8"]
    assert_array_equal(means["signal"][:, 0], [0.5, 2.5])
    assert_array_equal(means["fat"], [7, 8])
    assert "--average specimen" in read(folder, average="id").attrs["summary"]


@pytest.mark.parametrize(
    ("curve", "row"), [("{:03}", "{}"), ("{}", "{}"), ("S{}", "s{}.CSV"), ("S{}.spa", "S{}")]
)
def test_ids_match_as_a_lab_writes_them_and_a_row_counter_is_no_key(curve, row, write):
    ids, measured = [curve.format(n) for n in range(1, 121)], [117, 5, 40, 300]
    table = pd.DataFrame(np.arange(120)[:, None] + np.zeros(6), pd.Index(ids, name="id"))
    lab = pd.DataFrame({"No": [1, 2, 3, 4], "tube": map(row.format, measured), "fat": measured})
    path = write(table.set_axis(range(400, 460, 10), axis=1).to_csv())
    curves = read(path, join=write(lab.to_csv(index=False), "lab.csv"), target="fat")
    expected = [n if n in measured else np.nan for n in range(1, 121)]
    assert_array_equal(curves["fat"], expected)


def test_numbered_patients_are_not_joined_by_their_ages(write):
    ages = np.random.default_rng(0).integers(1, 100, 100)
    table = pd.DataFrame(ages[:, None] + np.zeros(6), pd.RangeIndex(1, 101, name="id"))
    lab = pd.DataFrame({"age": ages, "No": table.index})
    path = write(table.set_axis(range(400, 460, 10), axis=1).to_csv())
    assert_array_equal(read(path, join=write(lab.to_csv(index=False), "lab.csv"))["age"], ages)


def test_replicate_assays_are_averaged(curves_file, write):
    lab = "tube,fat,grain,by\ns0-0,1,rye,A\ns0-2,7,oat,A\nS0-0,2,,B\ns0-0,,rye,A\n"
    curves = read(curves_file(n=3), join=write(lab, "lab.csv"), target="fat")
    assert_array_equal(curves["fat"], [1.5, np.nan, 7])
    assert curves["grain"].to_numpy().tolist() == ["rye", "", "oat"]
    assert curves["by"].to_numpy().tolist() == ["", "", "A"]
    assert "their numbers are averaged" in curves.attrs["summary"]


def test_repeated_numbers_are_replicates_only_under_the_name_of_an_id():
    table = pd.DataFrame(np.eye(4, 6), pd.RangeIndex(1, 5, name="id"), range(400, 460, 10))
    lab = pd.DataFrame({"age": [2, 2, 4], "fat": [10, 20, 50]})
    with pytest.raises(InputError, match="age 2 has several rows"):
        read(table, join=lab)
    curves = read(table, join=lab.rename(columns={"age": "sample"}))
    assert_array_equal(curves["fat"], [np.nan, 15, np.nan, 50])


def test_a_mean_day_has_no_weekday_unless_it_is_asked_for():
    times = pd.date_range("2024-01-01", periods=48, freq="h")
    table = pd.concat(pd.DataFrame({"meter": m, "time": times, "kWh": range(48)}) for m in "AB")
    means = read(table, cut="day", average="series")
    assert set(means.coords) == {"curve", "time", "series", "month"}
    assert "weekday" in read(table, cut="day", average="series", label="weekday").coords


def test_means_over_many_chunks_equal_pandas(monkeypatch):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((400, 7)), columns=[*map(str, range(400, 460, 10)), "fat"])
    table = table.mask(rng.random(table.shape) < 0.1)
    lots = rng.integers(60, size=400)
    expected = table.groupby(lots, sort=False).mean()
    grain = np.where(lots % 2, "rye", np.where(np.arange(400) < 200, "oat", "corn"))
    table = table.assign(id=[f"lot{lot}" for lot in lots], grain=grain)
    agreed = table.groupby(lots, sort=False)["grain"].agg(lambda g: g.max() * (g.nunique() == 1))
    monkeypatch.setattr("fdacore.reading.limits.CHUNK_VALUES", 100)
    means = read(table, average="id")
    np.testing.assert_allclose(np.c_[means["signal"], means["fat"]], expected)
    assert means["grain"].to_numpy().tolist() == agreed.tolist()


def test_a_row_counter_does_not_beat_numbered_replicates():
    spectra = pd.DataFrame(np.random.default_rng(0).random((4, 6)), columns=range(400, 406))
    lab = pd.DataFrame({"line": range(1, 9), "tube": [3, 3, 1, 1, 4, 4, 2, 2], "fat": 0.5})
    with pytest.raises(InputError, match="tube 1 has several rows"):
        read(spectra, join=lab)
