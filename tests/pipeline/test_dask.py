import logging
import os
import signal
import threading
import time

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from fdacore.compute import sampling
from fdacore.flows.compare import compare_flow
from fdacore.flows.predict import predict_flow
from fdacore.flows.run import run_flow
from fdacore.settings.grid import ComparisonGrid
from fdacore.settings.options import make_settings
from fdacore.storage.chunk_file import load_chunk
from fdacore.tasks import resultfiles, stepfiles

SMALL = {"CHUNK_CURVES": 500, "SAMPLE_CURVES": 1500}


@pytest.fixture
def client(server, monkeypatch):
    for name, size in SMALL.items():
        monkeypatch.setattr(sampling, name, size)
    patch = f"from fdacore.compute import sampling\nvars(sampling).update({SMALL})"
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, preload=[patch], **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.mark.long
def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(
    client, curves_file, tmp_path, monkeypatch
):
    file = curves_file(n=6000, groups=3)
    settings = make_settings({"view": "d1", "method": "som-ward", "k": 3, "label": "label"})
    grid = ComparisonGrid(views=("raw", "dd2.MEI"), methods=("kmeans", "gmm"))
    victim, killed = next(iter(client.run(os.getpid).values())), threading.Event()

    def kill_midway():
        for _ in range(1200):
            if len(client.cluster.scheduler.transition_log) > 80:
                os.kill(victim, signal.SIGKILL)
                return killed.set()
            time.sleep(0.05)
        return None

    def load_sample(path, names=None):
        chunk = load_chunk(path, names)
        assert chunk.sizes["curve"] == SMALL["SAMPLE_CURVES"]
        return chunk

    threading.Thread(target=kill_midway, daemon=True).start()
    for place, address in (("cluster", client.scheduler.address), ("alone", None)):
        monkeypatch.setenv("FDACORE_HOME", str(tmp_path / f"home-{place}"))
        with monkeypatch.context() as launcher:
            if address:  # It reads no input, and of the step files only their samples.
                launcher.setattr("fdacore.reading.api.open_curves", None)
                launcher.setattr(resultfiles, "load_chunk", None)
                launcher.setattr(stepfiles, "load_chunk", load_sample)
            run_flow([file], tmp_path / place, settings, address)
            model = tmp_path / place / "model.nc"
            predict_flow(model, [file], tmp_path / f"new-{place}", dask=address)
        assert killed.is_set()
        compare_flow([file], tmp_path / f"grid-{place}", grid, settings, address)

    def tables(name, prefix=""):
        return (pd.read_csv(tmp_path / f"{prefix}{place}" / name) for place in ("cluster", "alone"))

    pd.testing.assert_frame_equal(*tables("assignments.csv"))
    pd.testing.assert_frame_equal(*tables("assignments.csv", "new-"))
    pd.testing.assert_frame_equal(
        *(t.drop(columns="seconds") for t in tables("comparison.csv", "grid-"))
    )


@pytest.mark.long
def test_both_workers_read_a_long_table(client, tmp_path, monkeypatch):
    stamps = pd.date_range("2024-01-01", periods=24 * 30, freq="h")
    table = pd.DataFrame({"time": stamps.repeat(40), "meter": [f"m{n}" for n in range(40)] * 720})
    table["kWh"] = np.random.default_rng(0).random(len(table)).round(3)
    table.to_parquet(file := tmp_path / "meters.parquet", index=False, row_group_size=1500)
    settings = make_settings({"cut": "day", "view": "raw", "method": "kmeans", "k": 2})

    def note_readers():
        from fdacore.reading import limits
        from fdacore.reading.combine import spilling

        limits.SPILLED_ROWS, limits.PARTITION_VALUES, parse = 2000, 9000, spilling._parse
        spilling._parse = lambda *given: (tmp_path / f"{os.getpid()}.read").touch() or parse(*given)

    client.run(note_readers)
    for place, address in (("cluster", client.scheduler.address), ("alone", None)):
        monkeypatch.setenv("FDACORE_HOME", str(tmp_path / f"home-{place}"))
        run_flow([file], tmp_path / place, settings, address)
    assert len(list(tmp_path.glob("*.read"))) == 2
    assert not list((tmp_path / "home-cluster" / "steps").glob(".*"))
    pd.testing.assert_frame_equal(
        *(pd.read_csv(tmp_path / place / "assignments.csv") for place in ("cluster", "alone"))
    )
