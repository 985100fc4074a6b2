"""What Windows does differently. These tests run on every system, but for those marked."""

import ctypes
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

from fdacore.deployments.cli import main
from fdacore.inbox import watching
from fdacore.storage.disk import SHARING_VIOLATION
from fdacore.storage.netcdf import load_tree, save_tree

QUICK = ["--view", "raw", "--method", "kmeans", "--k"]


@contextmanager
def in_a_spreadsheet(path):
    """Open for writing, and for others only to read. Elsewhere than on Windows this is staged."""
    if sys.platform == "win32":
        kernel = ctypes.WinDLL("kernel32")
        handle = kernel.CreateFileW(str(path), ctypes.c_uint32(0xC0000000), 1, None, 3, 0, None)
        assert handle > 0
        yield
        kernel.CloseHandle(handle)
        return

    def refusing(move):
        def moved(source, target):
            if path in (source, target):
                error = PermissionError(13, "The file is being used by another process")
                error.winerror = SHARING_VIOLATION
                raise error
            return move(source, target)

        return moved

    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(Path, name, refusing(getattr(Path, name)))
        yield


def test_an_inbox_goes_on_while_a_table_is_open(running_lab, capsys):
    lab = running_lab
    lab.drop("a.csv", n=3)
    with in_a_spreadsheet(lab.out / "assignments.csv"):
        assert lab.update() == 0
    assert "assignments.csv is out of date" in capsys.readouterr().out
    assert (len(lab.table()), len(lab.table("history"))) == (0, 3)
    assert lab.update() == 0
    assert (len(lab.table()), len(lab.table("history"))) == (3, 3)


def test_a_result_that_is_open_stays_whole(server, curves_file, tmp_path, monkeypatch, capsys):
    out, move = tmp_path / "out", shutil.move
    words = ["run", str(curves_file()), "--out", str(out), *QUICK]
    assert main([*words, "2"]) == 0
    before = {path: path.read_bytes() for path in out.iterdir()}
    with in_a_spreadsheet(out / "assignments.csv"):
        assert main([*words, "3"]) == 2
    assert "assignments.csv is open in another program" in capsys.readouterr().err

    def opened_at_the_last_moment(source, target):
        if source == out / "report.html":
            shutil.copy(source, target)
            raise PermissionError
        return move(source, target)

    monkeypatch.setattr(shutil, "move", opened_at_the_last_moment)
    assert main([*words, "3"]) == 1
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    assert not list(tmp_path.glob("out.earlier*"))


@pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
def test_a_file_waits_while_it_is_open_for_writing(tmp_path):
    (tmp_path / "whole").touch()
    with (tmp_path / "growing").open("w"), (tmp_path / "whole").open():
        assert watching.unsettled(watching.list_inbox(tmp_path), 0) == {"growing"}


def test_netcdf_files_work_in_a_folder_of_any_name(tmp_path):
    path = tmp_path / "Müller 李" / "é.nc"
    path.parent.mkdir()
    group = xr.Dataset({"a": ("x", np.arange(3)), "b": ("y", np.array(["é", "b"]))})
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs={"n": 1}), "group": group})
    save_tree(tree, path)
    assert load_tree(path).identical(tree)
