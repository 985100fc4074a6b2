"""What Windows does differently. These tests run on every system."""

from pathlib import Path

import numpy as np
import xarray as xr

from fdacore.storage.netcdf import load_tree, save_tree

ROOT = Path(__file__).parents[2]


def test_netcdf_files_work_in_a_folder_of_any_name(tmp_path):
    path = tmp_path / "Müller 李" / "é.nc"
    path.parent.mkdir()
    group = xr.Dataset({"a": ("x", np.arange(3)), "b": ("y", np.array(["é", "b"]))})
    tree = xr.DataTree.from_dict({"/": xr.Dataset(attrs={"n": 1}), "group": group})
    save_tree(tree, path)
    assert load_tree(path).identical(tree)
