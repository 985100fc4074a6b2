import errno
import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from fdacore.flows.inbox import update_flow
from fdacore.inbox import assigning, outputs, versions
from fdacore.inbox.opening import open_record

QUICK = ("--view", "raw", "--method", "kmeans", "--k", "2")


def fill(lab, files=6):
    for number in range(files):
        lab.drop(f"{number}.csv", n=12, seed=number)


def outcome(lab):
    """All that a pass leaves, but for the times."""
    assert not list(lab.out.rglob("*.part"))
    tables = (lab.table(name).drop(columns="time") for name in ("history", "files", "batches"))
    return (lab.out / "assignments.csv").read_bytes(), *(table.to_csv() for table in tables)


def is_whole_or_absent(lab, expected):
    file = lab.out / "assignments.csv"
    return not file.exists() or file.read_bytes() == expected[0]


def test_a_scheduled_pass_steps_aside_for_one_at_work(running_lab):
    lab = running_lab
    fill(lab, 1)
    with open_record(lab.out):
        state = update_flow(lab.inbox, lab.out, settle=0, wait=False, return_state=True)
    assert (state.name, state.is_completed()) == ("Skipped", False)
    assert lab.table().empty


def test_a_failed_write_leaves_the_earlier_files_whole(running_lab, monkeypatch, capsys):
    lab = running_lab
    fill(lab, 1)
    lab.update()
    before = outcome(lab)

    def full(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    fill(lab, 2)
    with monkeypatch.context() as patch:
        patch.setattr(outputs, "sync", full)
        assert lab.update() == 1
    assert "No space left" in capsys.readouterr().err
    assert outcome(lab) == before
    assert lab.update() == 0
    assert lab.rows() == {"0.csv": 12, "1.csv": 12}


@pytest.mark.parametrize(("module", "name"), [(versions, "use_version"), (assigning, "judge")])
def test_a_pass_goes_on_from_a_failure_between_two_writes(lab, monkeypatch, module, name):
    fill(lab, 3)
    with monkeypatch.context() as patch:
        patch.delattr(module, name)
        assert lab.train() == 1
    assert lab.update() == 0
    assert lab.table("history")["model_version"].tolist() == [1] * 36


@pytest.mark.long
def test_a_file_that_kills_every_pass_fails_in_the_end(running_lab):
    lab = running_lab
    fill(lab, 3)
    script = """
import os, sys
from fdacore.deployments.cli import main
from fdacore.inbox import kept
opener = kept.open_curves
def deadly(paths, *more, **named):
    return os._exit(9) if paths[0].name == "1.csv" else opener(paths, *more, **named)
kept.open_curves = deadly
sys.exit(main(sys.argv[1:]))
"""
    words = [sys.executable, "-c", script, *map(str, lab.words())]
    assert [subprocess.run(words).returncode for _ in range(4)] == [9, 9, 9, 0]
    assert lab.states() == {"0.csv": "assigned", "1.csv": "failed", "2.csv": "assigned"}
    assert lab.update("--retry") == 0
    assert lab.rows()["1.csv"] == 12


@pytest.mark.long
def test_kill_at_twenty_random_moments(lab, start, eventually, tmp_path):
    fill(lab, 40)
    (lab.inbox / "bad.csv").write_text("no curves here")

    def begin():
        """A pass with nothing cached, from the moment at which it opens its record."""
        for folder in (lab.out, tmp_path / "home" / "steps"):
            shutil.rmtree(folder, ignore_errors=True)
        process = start(*lab.words(*QUICK))
        eventually(lab.out.exists)
        return process

    process, began = begin(), time.monotonic()
    assert process.wait() == 0
    seconds, expected = time.monotonic() - began, outcome(lab)

    moments, killed = random.Random(0), 0
    while killed < 20:
        process = begin()
        time.sleep(moments.uniform(0, seconds))
        process.kill()
        killed += process.wait() != 0
        assert is_whole_or_absent(lab, expected)
        assert lab.train() == 0
        assert outcome(lab) == expected


@pytest.mark.long
def test_two_passes_at_once(lab, start):
    fill(lab)
    passes = [start(*lab.words(*QUICK)) for _ in range(2)]
    said = sorted(process.communicate()[0].count("Assigned 72 curves") for process in passes)
    assert [process.returncode for process in passes] == [0, 0]
    assert said == [0, 1]
    assert len(lab.table("history")) == lab.table()["id"].nunique() == 72
    assert [folder.name for folder in (lab.out / "models").iterdir()] == ["v1"]


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of a chosen size, which only processes started `before` it can see."""
    folder = tmp_path / "disk"
    folder.mkdir()
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs Linux's user namespaces")
    script = 'mount -t tmpfs none "$0" && echo && read _'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "-rm", "sh", "-c", script, folder], **pipes) as holder:
        holder.stdout.readline()
        before = ["nsenter", "-t", str(holder.pid), "-U", "-m", "--preserve-credentials"]

        def remount(options):
            subprocess.run([*before, "mount", "-o", f"remount,{options}", folder], check=True)

        yield folder, f"/proc/{holder.pid}/root", before, remount


@pytest.mark.long
def test_a_full_disk_and_a_read_only_one(lab, start, small_disk, tmp_path):
    folder, root, before, remount = small_disk
    fill(lab, 20)
    lab.train()
    expected, lab.out = outcome(lab), folder / "out"
    words, lab.out = lab.words(*QUICK), type(folder)(root + str(lab.out))

    def run():
        process = start(*words, before=before)
        said = process.communicate()[0]
        assert "Traceback" not in said
        return process.returncode, said

    # Each size lets the pass get a little further.
    kilobytes = 16
    while remount(f"size={kilobytes}k") or (ended := run())[0]:
        assert ended[0] == 1 and "Cannot update" in ended[1] and "Nothing is lost" in ended[1]
        assert not list(lab.out.rglob("*.part"))
        assert is_whole_or_absent(lab, expected)
        kilobytes = int(kilobytes * 1.5)
    assert kilobytes > 200
    assert outcome(lab) == expected

    remount("ro")
    lab.drop("late.csv", n=5, seed=50)
    status, said = run()
    assert status == 2 and "no folder that you can write to" in said
    assert outcome(lab) == expected
    remount("rw,size=50m")
    assert run()[0] == 0
    assert lab.rows()["late.csv"] == 5


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_a_folder_without_permission_is_refused(running_lab, capsys):
    running_lab.out.chmod(0o500)
    assert running_lab.update() == 2
    assert "no folder that you can write to" in capsys.readouterr().err
