"""What only a run of more curves than its sample does."""

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fdacore
from fdacore.compute import sampling
from fdacore.compute.precision import has_single_precision, to_single_precision
from fdacore.flows.run import run_flow
from fdacore.settings.options import make_settings

RNG = np.random.default_rng(0)


def test_rounding_agrees_with_float32_and_never_overflows():
    values = RNG.normal(size=1000) * 10.0 ** RNG.integers(-30, 30, 1000)
    np.testing.assert_array_equal(to_single_precision(values), values.astype(np.float32))
    odd = np.array([np.nan, -np.inf, 0, 1e300, -1e-300])
    np.testing.assert_allclose(to_single_precision(odd), odd, rtol=6e-8)


@pytest.mark.parametrize(
    ("as_read", "is_single"),
    [
        (lambda values: values, False),
        (lambda values: values.astype(np.float32).astype(float), True),
        (lambda values: np.where(values < 0.1, np.nan, 50 * values).round(3), True),
        (lambda values: (1e5 + values).round(3), False),
        (lambda values: (1.6e7 + 5 * values).round(), False),
        (lambda values: (1e4 + values / 100).astype(np.float32).astype(float), False),
    ],
)
def test_only_short_readings_count_as_single_precision(as_read, is_single):
    assert has_single_precision(as_read(RNG.random((50, 1, 20)))) == is_single


def test_a_large_result_is_compact_and_says_the_same(server, curves_file, tmp_path, monkeypatch):
    table = pd.read_csv(file := curves_file(n=300))
    table["id"] = ["é 茶", "=1+1", *table["id"][2:]]
    table.insert(2, "remark", ["long " * 19 + "text", *[""] * 298, "x"])
    table.to_csv(file, index=False)
    monkeypatch.setattr(sampling, "SAMPLE_CURVES", 200)
    monkeypatch.setattr(sampling, "CHUNK_CURVES", 130)
    monkeypatch.setattr("fdacore.tasks.resultfiles.MANY_CURVES", 200)
    options = {"view": "d1", "method": "kmeans"}
    slopes = {"derivative_penalty": 1e-4}
    run_flow([file], tmp_path / "out", make_settings(options | slopes | {"k": 2}))

    with netCDF4.Dataset(tmp_path / "out" / "result.nc") as stored:
        kinds = [stored[name].dtype for name in ("id", "input_remark", "coefficients")]
        assert kinds == ["S1", str, np.float32]
        assert stored["id"][0] == "é 茶"
    result = xr.load_dataset(tmp_path / "out" / "result.nc")
    assert result["id"].dims == ("curve",)
    assert result["id"].values.tolist() == table["id"].tolist()
    assert result["input_remark"].values.tolist() == table["remark"].tolist()
    monkeypatch.setattr("fdacore.steps.smooth.has_single_precision", lambda _: False)
    exact = fdacore.CurveClusterer(2, **options, options=slopes).fit(fdacore.read(file)).result_
    np.testing.assert_array_equal(result["cluster"], exact["cluster"])
    np.testing.assert_allclose(result["coefficients"], exact["coefficients"][:, :, :1], rtol=6e-8)
    np.testing.assert_allclose(result["coordinates"], exact["coordinates"], atol=1e-5)
