"""Instruments' files and arrays, and the child process that reads binary files."""

import os
import signal
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr
from numpy.testing import assert_allclose

from fdacore.errors import InputError
from fdacore.reading.api import read
from fdacore.reading.formats import native, worker

NM = np.linspace(400, 700, 40)
VALUES = np.sin(NM / 60 + np.random.default_rng(0).uniform(0, 6, (9, 1)))


@pytest.fixture
def spinning(tmp_path):
    """HDF5 never ends its walk of a heap of strings whose objects were zeroed."""
    path = tmp_path / "damaged.nc"
    data = xr.Dataset({"level": (("id", "x"), VALUES)}, {"id": list("abcdefghi")})
    data.to_netcdf(path)
    whole = bytearray(path.read_bytes())
    start = whole.index(b"GCOL") + 16
    whole[start : start + 512] = bytes(512)
    path.write_bytes(whole)
    return path


def test_a_library_that_never_returns_costs_one_time_limit(spinning, tmp_path, monkeypatch):
    xr.Dataset({"level": (("id", "x"), VALUES)}).to_netcdf(tmp_path / "whole.nc")
    read(tmp_path / "whole.nc")
    with monkeypatch.context() as patch:
        patch.setattr(worker, "TIME_LIMIT", 1)
        with pytest.raises(InputError, match=r"damaged\.nc.*did not end within 1 s"):
            read(spinning)
    assert_allclose(read(tmp_path / "whole.nc")["signal"], VALUES)


@pytest.mark.skipif(sys.platform == "win32", reason="It has no groups of processes.")
def test_ctrl_c_ends_a_read_that_hangs(spinning):
    script = (
        "import os, signal, sys, threading; from fdacore import read;"
        "threading.Timer(3, os.killpg, (0, signal.SIGINT)).start(); read(sys.argv[1])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, spinning], capture_output=True, start_new_session=True
    )
    assert done.returncode == -signal.SIGINT


def test_a_cut_off_classic_file_is_refused(tmp_path):
    xr.Dataset({"a": (("id", "x"), VALUES)}).to_netcdf(tmp_path / "a.nc", format="NETCDF3_CLASSIC")
    os.truncate(tmp_path / "a.nc", 1500)
    with pytest.raises(InputError, match="cut off"):
        read(tmp_path / "a.nc")


@pytest.mark.parametrize("values", [VALUES, VALUES.T])
def test_a_numpy_matrix_either_way(values, tmp_path):
    np.save(tmp_path / "a.npy", values)
    assert_allclose(read(tmp_path / "a.npy")["signal"], VALUES)


def test_a_matlab_file_with_its_axis_and_lab_values(tmp_path):
    fat = VALUES[:, 0] ** 2
    scipy.io.savemat(tmp_path / "a.mat", {"NIR": {"data": VALUES, "nm": NM}, "fat": fat})
    curves = read(tmp_path / "a.mat", target="fat")
    assert_allclose(curves["signal"], VALUES)
    assert_allclose(curves["wavelength"], NM)
    assert_allclose(curves["fat"], fat)
    scipy.io.savemat(tmp_path / "b.mat", {"one": VALUES, "other": -VALUES})
    with pytest.raises(InputError, match="--channel"):
        read(tmp_path / "b.mat")
    assert_allclose(read(tmp_path / "b.mat", channel="other")["signal"], -VALUES)


def test_an_r_data_frame_is_a_table(tmp_path):
    rdata = pytest.importorskip("rdata")
    frame = pd.DataFrame(VALUES, columns=[f"X{400 + n}" for n in range(40)])
    rdata.write_rda(tmp_path / "a.rda", {"spectra": frame})
    assert_allclose(read(tmp_path / "a.rda")["signal"], VALUES)


def test_without_the_extra_the_message_names_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "brukeropus", None)
    with pytest.raises(InputError, match=r"fdacore\[instruments\]"):
        native.opus(tmp_path)


def test_an_opus_file_equals_its_own_export(public_data):
    pytest.importorskip("brukeropus")
    export = np.genfromtxt(public_data / "instruments/peach_juice.dpt", max_rows=1816)
    curves = read(public_data / "instruments/peach_juice.0")
    assert_allclose(np.c_[curves["wavenumber"], curves["signal"][0]], export[::-1], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "shape", "axis"),
    [
        ("opus", (4, 2567), "wavenumber"),
        ("spc/POLYR.SPC", (1, 1844), "wavenumber"),
        ("spa", (2, 11098), "wavenumber"),
        ("asd", (2, 2151), "wavelength"),
    ],
)
def test_instruments_files(name, shape, axis, public_data):
    pytest.importorskip("brukeropus")
    signal = read(public_data / "instruments" / name)["signal"]
    assert (signal.shape, signal.dims[-1]) == (shape, axis)


def test_copies_of_a_folders_exports_are_not_read_again(write, tmp_path):
    with zipfile.ZipFile(tmp_path / "backup.zip", "w") as archive:
        for n, row in enumerate(VALUES):
            archive.write(write(list(zip(NM, row, strict=True)), f"{n}.csv"), f"{n}.csv")
    np.save(tmp_path / "all.npy", VALUES)
    assert_allclose(read(tmp_path)["signal"], VALUES)


def test_the_time_of_each_sample_is_not_the_axis(tmp_path):
    when = ("sample", pd.date_range("2024-01-01", periods=9))
    xr.Dataset({"a": (("sample", "x"), VALUES)}, {"time": when}).to_netcdf(tmp_path / "a.nc")
    assert_allclose(read(tmp_path / "a.nc")["signal"], VALUES)
