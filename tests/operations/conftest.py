import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import pandas as pd
import psutil
import pytest

import fdacore
from fdacore.deployments.cli import main

QUICK = ("--view", "raw", "--method", "kmeans", "--k", "2")


class Lab:
    """An inbox and its results, driven through the command line."""

    def __init__(self, folder, write):
        self.inbox, self.out, self._write = folder / "inbox", folder / "out", write
        self.inbox.mkdir()

    def drop(self, name, **shape):
        return self._write(f"inbox/{name}", **shape)

    def words(self, *more):
        return ["update", "--inbox", self.inbox, "--out", self.out, "--settle", 0, *more]

    def update(self, *more):
        return main(list(map(str, self.words(*more))))

    def train(self):
        return self.update(*QUICK)

    def command(self, name, *more):
        return main(list(map(str, [name, "--out", self.out, *more])))

    def table(self, name="assignments"):
        return pd.read_csv(self.out / f"{name}.csv", dtype={"id": str}, keep_default_na=False)

    def rows(self):
        return self.table().groupby("source").size().to_dict()

    def states(self):
        return self.table("files").set_index("source")["status"].to_dict()


@pytest.fixture
def idle_lab(tmp_path, curves_file):
    return Lab(tmp_path, curves_file)


@pytest.fixture
def lab(server, idle_lab):
    return idle_lab


@pytest.fixture
def model_file(curves_file, tmp_path):
    curves = fdacore.read(curves_file("training.csv", seed=99))
    fdacore.CurveClusterer(2, view="raw", method="kmeans").fit(curves).save(tmp_path / "model.nc")
    return tmp_path / "model.nc"


@pytest.fixture
def running_lab(lab, model_file):
    """One that has a model, and no file yet."""
    assert lab.update("--model", model_file) == 0
    return lab


@pytest.fixture(scope="session")
def eventually():
    def wait(condition, seconds=180):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "it did not happen in time"
            time.sleep(0.1)
        return found

    return wait


@pytest.fixture
def start():
    """Starts the command line in a process of its own. All that it starts ends with the test."""
    started = []

    def command(*words, before=(), **how):
        line = [*before, sys.executable, "-m", "fdacore.deployments.cli", *words]
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        started.append(psutil.Popen(list(map(str, line)), start_new_session=True, **output, **how))
        return started[-1]

    yield command
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stdout.close()


class Served:
    """A running `fdacore serve` with a server of its own."""

    def __init__(self, process, home):
        self.process, self.home = process, home
        lines = [process.stdout.readline() for _ in range(3)]
        assert lines[0].startswith("UI: "), lines
        self.url, self.auth = lines[0].split()[1], (home / "password").read_text().strip()

    def post(self, path, items=None, **body):
        auth = tuple(self.auth.split(":"))
        how = {"json": items or body, "auth": auth, "trust_env": False, "timeout": 60}
        return httpx.post(f"{self.url}/api/{path}", **how).raise_for_status().json()

    def runs(self, state):
        return self.post("flow_runs/filter", flow_runs={"state": {"type": {"any_": [state]}}})

    def deployment(self, flow):
        (found,) = self.post("deployments/filter", flows={"name": {"any_": [flow]}})
        return found

    def launch(self, flow, **parameters):
        path = f"deployments/{self.deployment(flow)['id']}/create_flow_run"
        return self.post(path, parameters=parameters, state={"type": "SCHEDULED"})["id"]

    def state(self, run):
        return self.post("flow_runs/filter", flow_runs={"id": {"any_": [run]}})[0]["state_type"]


@pytest.fixture
def serve(start, tmp_path, monkeypatch):
    monkeypatch.setenv("FDACORE_HOME", str(tmp_path / "home"))
    return lambda *words: Served(start("serve", "--port", 0, *words), tmp_path / "home")
