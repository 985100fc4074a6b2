import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from prefect import flow

from fdacore.compute import sampling
from fdacore.errors import InputError
from fdacore.flows.run import run_flow
from fdacore.reading.curves import as_curves
from fdacore.settings.options import make_settings
from fdacore.tasks import caching
from fdacore.tasks.caching import StepLog, step_task
from fdacore.tasks.curvefiles import stored_curves, write_chunks
from fdacore.tasks.stepfiles import StepFiles
from fdacore.tasks.store import home_folder

FITS = {"choose", "smooth", "cholesky", "indices", "view", "som", "cluster", "diagnose"}


@pytest.fixture
def computed(server, tmp_path):
    """Runs the flow, and gives the names of the steps that did any work."""

    def run(file, **options):
        named = {"view": "raw", "method": "kmeans", "k": 2, "label": "label"}
        metrics = run_flow([file], tmp_path / "out", make_settings(named | options))
        assert metrics["steps"].keys() >= FITS | {"ingest", "evaluate"}
        return {name for name, step in metrics["steps"].items() if not step["cached"]}

    return run


def test_a_step_is_computed_again_only_when_its_own_inputs_change(computed, curves_file, tmp_path):
    file = curves_file()
    assert computed(file) >= FITS
    assert computed(file) == set()
    assert not list(tmp_path.glob("out.earlier*"))

    assert computed(file, k=3) & FITS == {"choose", "cluster", "diagnose"}
    assert json.loads((tmp_path / "out.earlier-1" / "metrics.json").read_text())["k"] == 2

    table = pd.read_csv(file)
    table.loc[0, "label"] = "g1"
    table.to_csv(file, index=False)
    again = computed(file)
    assert "evaluate" in again
    assert not again & FITS
    assert json.loads((tmp_path / "out" / "metrics.json").read_text())["purity"] == 59 / 60

    table.iloc[0, 5] += 1
    table.to_csv(file, index=False)
    assert computed(file) >= FITS


def test_lost_or_damaged_step_files_and_new_code_are_computed_again(
    computed, curves_file, tmp_path, monkeypatch
):
    file = curves_file()
    computed(file)
    first = (tmp_path / "out" / "assignments.csv").read_bytes()

    def file_of(step):
        files = [
            f for f in home_folder("steps").glob("*.nc") if f'"{step}"'.encode() in f.read_bytes()
        ]
        return next(f for f in files if b"fdacore_file" not in f.read_bytes())

    file_of("som-step").unlink()
    indices = file_of("indices-step")
    indices.write_bytes(indices.read_bytes()[:-100])
    smooth = file_of("smooth-step")
    smooth.write_bytes(smooth.read_bytes()[:-1] + b"!")
    assert computed(file) == {"smooth", "indices", "som"}
    assert (tmp_path / "out" / "assignments.csv").read_bytes() == first

    monkeypatch.setattr(caching, "code_fingerprint", lambda: "edited")
    assert computed(file) >= FITS


@pytest.mark.parametrize(("fault", "calls"), [(OSError, 2), (InputError, 1)])
def test_io_faults_are_retried_and_bad_input_is_not(server, fault, calls):
    tries = []

    @step_task
    def fragile() -> int:
        tries.append(1)
        if len(tries) == 1:
            raise fault("once")
        return 7

    state = flow(lambda: StepLog("test").run(fragile), name="t", result_serializer="json")(
        return_state=True
    )
    assert len(tries) == calls
    assert state.is_completed() == (fault is OSError)


@pytest.mark.parametrize(
    ("as_read", "seen", "most_bytes"),
    [
        (np.float64, 0.003, 0.4),
        (np.float32, 0.9, 4.4),
        (np.float64, 1, 8.4),
        (lambda values: (60 * values - 30).round(3), 0.9, 2.4),
        (lambda values: (1000 * values).round(4), 0.9, 4.4),
        (lambda values: np.where(values < 2e-5, -32768, (100 * values).round()), 1, 4.4),
        (lambda values: np.where(values < 2e-5, np.pi, values.round(2)), 1, 8.4),
    ],
)
def test_curves_are_stored_compactly_and_without_loss(
    tmp_path, monkeypatch, as_read, seen, most_bytes
):
    monkeypatch.setenv("FDACORE_HOME", str(tmp_path))
    monkeypatch.setattr(sampling, "CHUNK_CURVES", 130)
    monkeypatch.setattr(sampling, "SAMPLE_CURVES", 50)
    random = np.random.default_rng(0)
    values = as_read(random.random((300, 2000)))
    values[random.random(values.shape) >= seen] = np.nan
    ids = ["", "é, 茶\n", *map(str, range(298))]
    curves = as_curves(values).assign_coords(curve=ids)
    signal, columns = stored_curves(
        write_chunks(curves.isel(curve=slice(*span)) for span in pairwise([0, 7, 8, 280, 300]))
    )

    assert sum(file.path.stat().st_size for file in signal.chunks) < most_bytes * values.size
    files = StepFiles([signal, columns])
    back = [files.read(chunk).data for chunk in files.chunks]
    assert [chunk.sizes["curve"] for chunk in back] == [130, 130, 40]
    np.testing.assert_array_equal(np.vstack([chunk["signal"][:, 0] for chunk in back]), values)
    assert [name for chunk in back for name in chunk["id"].values] == ids
    np.testing.assert_array_equal(files.sample().data["signal"][:, 0], values[files.rows])
