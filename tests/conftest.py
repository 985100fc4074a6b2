import os
import tempfile
from pathlib import Path

import pytest

# Before Prefect is imported: tests send no usage data, and never reach the user's own server.
import fdacore.tasks  # noqa: F401

_scratch = tempfile.TemporaryDirectory(prefix="fdacore-tests-", ignore_cleanup_errors=True)
for _name in ("PREFECT_API_URL", "PREFECT_API_KEY", "PREFECT_PROFILE"):
    os.environ.pop(_name, None)
os.environ["PREFECT_HOME"] = str(Path(_scratch.name, "prefect"))
os.environ["FDACORE_HOME"] = str(Path(_scratch.name, "home"))
os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"


@pytest.fixture(scope="session")
def public_data():
    """The folder of public sets that the project may not ship."""
    folder = os.environ.get("FDACORE_TEST_DATA")
    if not folder:
        pytest.skip("FDACORE_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def shared_server():
    from fdacore.deployments.server import temporary_server

    with temporary_server(lambda: None) as running:
        yield running


@pytest.fixture
def server(shared_server, tmp_path, monkeypatch):
    """A real Prefect server, for this process and its children, and an empty step cache."""
    from fdacore.deployments.launching import using

    monkeypatch.setenv("FDACORE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PREFECT_API_URL", shared_server.api_url)
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", shared_server.auth)
    with using(shared_server):
        yield shared_server


@pytest.fixture
def curves_file(tmp_path):
    """Writes curves of well-separated groups to a CSV file, one a row, with their labels."""
    import numpy as np
    import pandas as pd

    def write(name="curves.csv", n=60, groups=2, seed=0):
        random, x = np.random.default_rng(seed), np.linspace(0, 1, 30)
        labels = np.arange(n) % groups
        values = np.sin(2 * np.pi * (labels[:, None] + 1) * x) + random.normal(0, 0.1, (n, 30))
        table = pd.DataFrame(values.round(4), columns=np.arange(30) * 2 + 400)
        table.insert(0, "label", [f"g{label}" for label in labels])
        table.insert(0, "id", [f"s{seed}-{row}" for row in range(n)])
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        table.to_csv(path, index=False)
        return path

    return write
