import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fdacore
from fdacore.deployments.cli import main
from fdacore.inbox.opening import open_record
from fdacore.storage.netcdf import seal
from fdacore.storage.state import State
from fdacore.storage.versions import FORMAT_VERSIONS, check_format

HERE = Path(__file__).parent


def samples(kind):
    folders = [HERE / f"{kind}-{version + 1}" for version in range(FORMAT_VERSIONS[kind])]
    return pytest.mark.parametrize("sample", folders, ids=lambda folder: folder.name)


def clusters_in(folder):
    return pd.read_csv(folder / "assignments.csv")["cluster"].tolist()


@samples("model")
def test_a_stored_model_assigns_as_it_did(sample):
    model = fdacore.load(sample / "model.nc")
    assert model.predict(fdacore.read(sample / "curves.csv")).tolist() == clusters_in(sample)


RECIPES = sorted(HERE.glob("model-*/recipes/*.nc"))


@pytest.mark.parametrize("file", RECIPES, ids=lambda file: file.stem)
def test_every_kind_of_state_predicts_as_it_did(file, tmp_path):
    """The code of each format wrote its models, and their predictions beside them."""
    new = pd.read_csv(file.parent / "new.csv").to_numpy()
    if "channels" in file.stem:
        new = np.stack([new, new[:, ::-1] ** 2], axis=1)
    known = pd.read_csv(file.parent / "predictions.csv", index_col="model").loc[file.stem]
    fdacore.load(file).save(tmp_path / "migrated.nc")
    for path in (file, tmp_path / "migrated.nc"):
        found = fdacore.load(path).assign(new)
        for column in ("cluster", "unit"):
            assert found[column].tolist() == known[column].tolist()
        assert found["flags"].tolist() == known["flags"].fillna("").tolist()
        np.testing.assert_allclose(found["confidence"], known["confidence"], atol=1e-3)


def test_every_kind_of_state_is_in_a_stored_model():
    stored = set()
    for file in RECIPES:
        for step in fdacore.load(file).model_.steps.values():
            stored.update(re.findall(r'"kind": "([^"]+)"', step.to_dataset().attrs["layout"]))
    own = {tag for tag, kind in State.by_tag.items() if kind.__module__.startswith("fdacore.")}
    assert own == stored


@samples("result")
def test_a_stored_result_opens(sample):
    result = xr.load_dataset(sample / "result.nc")
    check_format(sample, result.attrs, "result")
    assert result["cluster"].to_numpy().tolist() == clusters_in(sample)


@samples("inbox")
def test_a_stored_record_gives_its_rows_and_its_curves(sample, server, tmp_path):
    (tmp_path / "out" / "models" / "v1").mkdir(parents=True)
    out = shutil.copy(sample / "inbox.sqlite", tmp_path / "out" / "inbox.sqlite").parent
    shutil.copy(sample / "model.nc", out / "models" / "v1")
    assert main(["retrain", "--out", str(out)]) == 0
    assert (out / "assignments.csv").read_text() == (sample / "assignments.csv").read_text()
    assert clusters_in(out / "models" / "v2") == clusters_in(sample)


@pytest.mark.parametrize("kind", ["model", "result"])
def test_a_newer_netcdf_file_is_refused(kind, tmp_path):
    path = shutil.copy(HERE / f"{kind}-1" / f"{kind}.nc", tmp_path / "newer.nc")
    with netCDF4.Dataset(path, "a") as file:
        file.format_version = FORMAT_VERSIONS[kind] + 1
    seal(path)
    with pytest.raises(fdacore.InputError, match=r"newer.*Upgrade fdacore"):
        if kind == "model":
            fdacore.load(path)
        else:
            check_format(path, xr.load_dataset(path).attrs, kind)


def test_a_newer_or_damaged_record_is_refused_and_left_alone(tmp_path):
    path = shutil.copy(HERE / "inbox-1" / "inbox.sqlite", tmp_path / "inbox.sqlite")
    with closing(sqlite3.connect(path)) as record, record:
        record.execute("UPDATE facts SET value = value + 99 WHERE name = 'format_version'")
    for content, words in ((path.read_bytes(), "Upgrade fdacore"), (b"x" * 500, "damaged")):
        path.write_bytes(content)
        with pytest.raises(fdacore.InputError, match=words), open_record(tmp_path):
            pass
        assert path.read_bytes() == content
