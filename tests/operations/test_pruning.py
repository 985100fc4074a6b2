import os
import time

import pytest

from fdacore.deployments.cli import main
from fdacore.tasks.presence import alive, present
from fdacore.tasks.pruning import prune
from fdacore.tasks.store import StoredFile, home_folder, storing


@pytest.fixture
def store(tmp_path, monkeypatch):
    """Stores 1,000 bytes that were last used some hours ago."""
    monkeypatch.setenv("FDACORE_HOME", str(tmp_path / "home"))

    def add(hours):
        with storing() as new:
            new.path.write_bytes(os.urandom(1000))
        os.utime(new.file.path, (time.time() - 3600 * hours,) * 2)
        return new.file

    return add


def use(file):
    StoredFile.model_validate_json(file.model_dump_json())


def test_the_least_recently_used_go_first(store):
    files = [store(hours) for hours in (4, 3, 2, 1)]
    use(files[0])
    assert prune(2500 / 1e9) == (2000, 2000)
    assert [file.path.exists() for file in files] == [True, False, False, True]


def test_a_running_flow_keeps_what_it_uses_and_writes(store):
    used, unused = store(2), store(1)
    stranger = home_folder("steps") / "results.nc"
    stranger.touch()
    with present("flow", "one"), storing() as unfinished:
        use(used)
        unfinished.path.write_bytes(b"half")
        prune(0)
        assert used.path.exists() and unfinished.path.exists() and not unused.path.exists()
    assert not alive("flow")
    assert main(["prune"]) == 0
    assert list(home_folder("steps").iterdir()) == [stranger]


def test_flows_enforce_the_cap_and_an_inbox_needs_no_cache(lab, monkeypatch):
    lab.drop("a.csv", n=30)
    lab.train()
    (lab.inbox / "a.csv").unlink()
    assert list(home_folder("steps").iterdir())
    monkeypatch.setenv("FDACORE_CACHE_GB", "0")
    lab.update()
    assert not list(home_folder("steps").iterdir())
    assert lab.command("retrain") == lab.command("reprocess") == 0
    assert lab.table()["model_version"].tolist() == [2] * 30
    monkeypatch.setenv("FDACORE_CACHE_GB", "lots")
    assert lab.update() == 2
