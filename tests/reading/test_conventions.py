"""Parts of the CF conventions that say what a file's curves are."""

from contextlib import nullcontext

import netCDF4
import numpy as np
import pytest
import xarray as xr

import fdacore

PACKED = {"scale_factor": np.float32(0.1), "add_offset": np.float32(20)}


def write_one_variable(path, stored, attrs):
    with netCDF4.Dataset(path, "w") as file:
        file.createDimension("station", 1)
        file.createDimension("time", len(stored))
        variable = file.createVariable("level", stored.dtype, ("station", "time"))
        variable[:] = stored
        variable.setncatts(attrs)
    return path


@pytest.mark.parametrize(
    ("kind", "attrs"),
    [
        (np.float32, {"valid_range": np.float32([0, 103])}),
        (np.float64, {"valid_min": 0.0}),
        (np.int16, {"valid_max": np.int16(103)}),
        (np.int16, {"valid_range": np.int16([0, 103]), **PACKED}),
        (np.int8, {"valid_range": np.int8([1, -6]), "_Unsigned": "true"}),
        (np.int8, {"missing_value": np.int8(50), "_Unsigned": "True"}),
        (np.int16, {"missing_value": np.int16(-1), "_Unsigned": "true"}),
    ],
)
def test_values_outside_the_valid_range_are_missing_as_for_netcdf4(tmp_path, kind, attrs):
    path = write_one_variable(tmp_path / "a.nc", np.array([-1, 0, 50, 103, 104, 7], kind), attrs)
    with netCDF4.Dataset(path) as file:
        expected = file["level"][:].astype(float).filled(np.nan)
    assert np.isnan(expected).any()
    np.testing.assert_allclose(fdacore.read(path)["signal"], expected, rtol=1e-6)


@pytest.mark.parametrize("kind", [np.int16, np.int32, np.uint16])
def test_integers_that_were_never_written_are_missing(tmp_path, kind):
    fill = netCDF4.default_fillvals[np.dtype(kind).str[1:]]
    path = write_one_variable(tmp_path / "a.nc", np.array([5, fill, 7], kind), {})
    np.testing.assert_array_equal(fdacore.read(path)["signal"], [[5, np.nan, 7]])


def test_a_valid_range_in_unpacked_units_keeps_the_values_inside_it(tmp_path):
    attrs = {"valid_range": np.float32([15, 25]), **PACKED}
    path = write_one_variable(tmp_path / "a.nc", np.int16([-10, 0, 40, 60]), attrs)
    np.testing.assert_allclose(fdacore.read(path)["signal"], [[19, 20, 24, np.nan]])


@pytest.mark.parametrize("dims", [("station", "obs"), ("obs", "station")])
def test_padded_series_in_either_order_of_dimensions(tmp_path, dims):
    xr.Dataset(
        {
            "level": (("station", "obs"), [[1, 2, 3], [4, 5, np.nan]]),
            "time": (("station", "obs"), [[0, 1, 2], [0, 2, np.nan]]),
            "name": ("station", ["a", "b"], {"cf_role": "timeseries_id"}),
        }
    ).transpose(*dims).to_netcdf(tmp_path / "a.nc")
    curves = fdacore.read(tmp_path / "a.nc")
    assert curves["curve"].to_numpy().tolist() == ["a", "b"]
    np.testing.assert_array_equal(curves["signal"], [[1, 2, 3], [4, np.nan, 5]])


def test_a_station_whose_count_is_missing_has_no_values(tmp_path):
    xr.Dataset(
        {
            "level": ("obs", [1.0, 2, 3, 4]),
            "time": ("obs", [0.0, 1, 0, 1]),
            "row_size": ("station", [2, 2, np.nan], {"sample_dimension": "obs"}),
        }
    ).to_netcdf(tmp_path / "a.nc", encoding={"row_size": {"dtype": "i4", "_FillValue": -1}})
    signal = fdacore.read(tmp_path / "a.nc")["signal"]
    np.testing.assert_array_equal(signal, [[1, 2], [3, 4], [np.nan, np.nan]])


def test_a_valid_range_in_words_is_ignored_as_by_netcdf4(tmp_path):
    path = write_one_variable(tmp_path / "a.nc", np.float32([1, 20, 3]), {"valid_range": "0, 10"})
    np.testing.assert_array_equal(fdacore.read(path)["signal"], [[1, 20, 3]])


CUBE = np.arange(24.0).reshape(4, 2, 3)


@pytest.mark.parametrize(
    ("name", "attrs", "axis"),
    [
        ("b", {"axis": "T", "units": "s"}, "time"),
        ("b", {"standard_name": "radiation_wavelength", "units": "nm"}, "wavelength"),
        ("wavelength", {"units": "nm"}, "wavelength"),
        ("b", {"positive": "down", "units": "m"}, "x"),
    ],
)
def test_curves_run_along_the_axis_that_attributes_name(name, attrs, axis, tmp_path):
    coords = {name: ("b", [4.0, 5, 7, 9], attrs)}
    xr.Dataset({"v": (("b", "row", "col"), CUBE)}, coords).to_netcdf(tmp_path / "a.nc")
    curves = fdacore.read(tmp_path / "a.nc")
    np.testing.assert_array_equal(curves["signal"], CUBE.reshape(4, 6).T)
    np.testing.assert_array_equal(curves[axis], [4, 5, 7, 9])


@pytest.mark.parametrize("is_ragged", [True, False])
def test_profiles_run_over_depth(is_ragged, tmp_path):
    dims, shape = (("obs",), 4) if is_ragged else (("profile", "z"), (2, 2))
    data = xr.Dataset(
        {
            "profile": ("profile", [11, 12], {"cf_role": "profile_id"}),
            "time": ("profile", [0, 1], {"units": "days since 2000-01-01"}),
            "depth": (dims, np.reshape([0.0, 10, 0, 20], shape), {"axis": "Z"}),
            "temp": (dims, np.reshape([1.0, 2, 3, 4], shape)),
        }
    )
    counts = {"size": ("profile", [2, 2], {"sample_dimension": "obs"})} if is_ragged else {}
    data.assign(counts).to_netcdf(tmp_path / "a.nc")
    curves = fdacore.read(tmp_path / "a.nc")
    np.testing.assert_array_equal(curves["signal"], [[1, 2, np.nan], [3, np.nan, 4]])
    np.testing.assert_array_equal(curves["x"], [0, 10, 20])


def test_flags_and_places_are_no_signal_and_groups_are_searched(tmp_path):
    dims = "station", "time"
    root = xr.Dataset({"lat": ("station", [50.0, 51])}, {"time": [1, 2, 3]})
    inner = xr.Dataset({"temp": (dims, CUBE[0]), "qc": (dims, CUBE[1], {"flag_masks": [1, 2]})})
    xr.DataTree.from_dict({"/": root, "obs": inner}).to_netcdf(tmp_path / "a.nc")
    np.testing.assert_array_equal(fdacore.read(tmp_path / "a.nc")["signal"], CUBE[0])


@pytest.mark.parametrize(("other", "is_refused"), [("degC", True), ("kelvin", False)])
def test_files_must_agree_on_their_units(other, is_refused, tmp_path):
    for name, units in (("a.nc", "K"), ("b.nc", other)):
        write_one_variable(tmp_path / name, np.float32([1, 2, 4]), {"units": units})
    with pytest.raises(fdacore.InputError, match="degC") if is_refused else nullcontext():
        assert fdacore.read(tmp_path).sizes["curve"] == 2
