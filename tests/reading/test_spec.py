"""The spec: written by `inspect`, edited by users, and kept by models."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

from fdacore.deployments.cli import main
from fdacore.errors import InputError
from fdacore.reading.api import open_curves, read
from fdacore.reading.summary import Summary
from fdacore.settings.reading import Reading
from fdacore.tasks.curvefiles import stored_curves, write_chunks

NM, IDS = np.arange(850, 874, 2), list("abcdef")
VALUES = (2 + np.sin(NM / 7 + np.arange(6)[:, None])).round(3)
IN_ROWS = [["id", "fat", *NM], *zip(IDS, [9, 3, 7, 1, 8, 2], *VALUES.T, strict=True)]
LONG = [[IDS[i], NM[j], VALUES[i, j]] for i, j in np.ndindex(VALUES.shape)]


def test_inspect_gives_reasons_and_a_spec_to_edit(write, tmp_path, capsys):
    path, spec = write(IN_ROWS), tmp_path / "spec.toml"
    assert main(["inspect", str(path), "--spec-out", str(spec)]) == 0
    assert "Column 1 (id): id, as " in capsys.readouterr().out
    spec.write_text(spec.read_text().replace('at = "3-"', 'at = "5-"'))
    assert_allclose(read(path, spec=spec)["signal"], VALUES[:, 2:])
    assert main(["inspect", str(path), "--spec-out", str(spec)]) == 2
    assert main(["inspect", str(path), "--spec", str(spec)]) == 0


def test_a_few_typed_lines_read_a_table_that_has_no_clue(write):
    spec = """[[tables]]
    layout = "long"
    first_row = 2
    columns = [{at = 3, role = "id"}, {at = 2, role = "axis"}, {at = 1, role = "signal"}]"""
    rows = [row[::-1] for row in LONG]
    order = np.random.default_rng(0).permutation(len(rows))
    curves = read(write([[7, 7, 7], *(rows[n] for n in order)]), spec=spec)
    assert_allclose(curves["signal"].sel(curve=IDS), VALUES)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('name = "time"', 'name = "week"', "expects 'week' over column 2"),
        ('role = "axis"', 'role = "axle"', "tables 1 columns 2 role"),
        ('role = "signal"', 'role = "unused"', "role `signal`"),
        ("first_row = 2", "first_row = 9000", "no values"),
        ("first_row = 2", "first_row =", "not TOML"),
    ],
)
def test_a_spec_that_does_not_fit_is_refused(old, new, words, write, summary):
    path = write([["id", "time", "value"], *LONG])
    with pytest.raises(InputError, match=words):
        read(path, spec=summary(read(path)).spec.replace(old, new))


def test_a_models_spec_reads_a_file_too_small_to_judge(write, summary):
    rows = [[i, j, VALUES[i, j], 2 + VALUES[i, j] ** 2, i % 2] for i, j in np.ndindex(VALUES.shape)]
    header = ["Tier", "Stelle", "Dicke", "Breite", "Art"]
    later = summary(read(write([header, *rows]))).for_new_files.model_dump()
    one = read(write([header, rows[5]]), **later)
    assert (list(one["channel"].values), one["curve"], one["x"]) == (header[2:4], "0", 5)
    assert_allclose(read(write(IN_ROWS), **later)["signal"], VALUES)


def test_a_summary_is_the_same_once_stored(write):
    source = open_curves([write(IN_ROWS, delimiter="\t")], Reading())
    list(source.chunks())
    assert Summary.model_validate_json(source.summary().model_dump_json()) == source.summary()


KNOWN = ["", 1, "", "", 2, ""]


@pytest.mark.parametrize(
    "table",
    [
        [["known", *NM], *zip(KNOWN, *VALUES.T, strict=True)],
        [["id", "time", "value", "known"], *([*row, KNOWN[IDS.index(row[0])]] for row in LONG)],
        [["nm", *IDS], ["known", *KNOWN], *zip(NM, *VALUES, strict=True)],
    ],
)
def test_a_guide_is_a_column_of_text_that_new_files_need_not_have(table, write, summary):
    curves = read(write(table), guide="known")
    assert_allclose(curves["signal"], VALUES)
    assert list(curves["known"].values) == list(map(str, KNOWN))
    assert summary(curves).for_new_files.guide is None


def test_guided_curves_are_always_in_the_sample(write, tmp_path, monkeypatch):
    monkeypatch.setattr("fdacore.compute.sampling.SAMPLE_CURVES", 2)
    curves = read(write([["known", *NM], *zip(KNOWN, *VALUES.T, strict=True)]), guide="known")
    monkeypatch.setenv("FDACORE_HOME", str(tmp_path))
    signal, _ = stored_curves(write_chunks([curves], "known"))
    assert sorted(xr.load_dataset(signal.head.path)["row"]) == [1, 4]


def test_a_model_of_rows_reads_a_new_spectrum_in_a_column(write, summary):
    later = summary(read(write(IN_ROWS))).for_new_files.model_dump()
    for header in ([], [["nm", "Abs"]]):
        path = write([*header, *zip(NM, VALUES[0], strict=True)])
        assert_allclose(read(path, **later)["signal"], VALUES[:1])


def test_a_spec_that_would_lose_most_rows_is_refused(write, summary):
    spec = summary(
        read(write([["date", "y"], *([f"{d}/01/2024", d / 2] for d in range(1, 23))]))
    ).spec
    with pytest.raises(InputError, match="10 of 22 rows"):
        read(write([["date", "y"], *([f"01/{d}/2024", d / 2] for d in range(1, 23))]), spec=spec)
