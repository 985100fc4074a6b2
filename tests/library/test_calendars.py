import numpy as np
import pytest
import xarray as xr

import fdacore


def curves_in(calendar):
    days = xr.date_range("2020-01-01", periods=30, calendar=calendar, use_cftime=True)
    values = np.random.default_rng(0).normal(size=(12, 30)).cumsum(axis=1)
    return xr.DataArray(values, {"time": days}, ("curve", "time"))


@pytest.mark.parametrize("calendar", ["360_day", "noleap"])
def test_a_result_keeps_the_dates_of_another_calendar(calendar):
    curves = curves_in(calendar)
    result = fdacore.CurveClusterer(2, view="raw", method="kmeans").fit(curves).result_
    assert xr.decode_cf(result)["time"].to_numpy().tolist() == curves["time"].to_numpy().tolist()
