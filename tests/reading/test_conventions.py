"""Parts of the CF conventions that xarray leaves to its caller."""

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
    ],
)
def test_values_outside_the_valid_range_are_missing_as_for_netcdf4(tmp_path, kind, attrs):
    path = write_one_variable(tmp_path / "a.nc", np.array([-1, 0, 50, 103, 104, 7], kind), attrs)
    with netCDF4.Dataset(path) as file:
        expected = file["level"][:].astype(float).filled(np.nan)
    assert np.isnan(expected).any()
    np.testing.assert_allclose(fdacore.read(path)["signal"], expected, rtol=1e-6)


@pytest.mark.parametrize("kind", [np.int16, np.int32])
def test_integers_that_were_never_written_are_missing(tmp_path, kind):
    fill = netCDF4.default_fillvals[np.dtype(kind).str[1:]]
    path = write_one_variable(tmp_path / "a.nc", np.array([5, fill, -7], kind), {})
    np.testing.assert_array_equal(fdacore.read(path)["signal"], [[5, np.nan, -7]])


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
