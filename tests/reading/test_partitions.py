"""Files read a partition at a time, as a cluster does, give what one pass over them gives."""

import pickle

import cloudpickle
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from fdacore.errors import InputError
from fdacore.reading import limits
from fdacore.reading.api import Cluster, open_curves
from fdacore.settings.reading import Reading

RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    for name, size in {"CHUNK_VALUES": 900, "PARTITION_VALUES": 2700, "SPILLED_ROWS": 1000}.items():
        monkeypatch.setattr(limits, name, size)


def elsewhere(function, pieces):
    """Each piece goes to a copy of the function, and its result comes back as a copy."""
    sent = cloudpickle.dumps(function)
    for piece in pieces:
        result = pickle.loads(sent)(pickle.loads(cloudpickle.dumps(piece)))
        yield pickle.loads(pickle.dumps(result))


def read_both_ways(paths, folder, **options):
    alone = open_curves(paths, Reading(**options))
    expected = xr.concat(alone.chunks(), "curve")
    shared = open_curves(paths, Reading(**options), cluster=Cluster(elsewhere, folder))
    partitions = shared.map_partitions(list)
    found = xr.concat([chunk for own in partitions for chunk in own], "curve")
    xr.testing.assert_identical(found, expected)
    assert sorted(shared.summary().lines()) == sorted(alone.summary().lines())
    return found, len(partitions)


def wide(n_curves=900):
    return pd.DataFrame(
        RNG.random((n_curves, 12)).round(3), columns=list(map(str, range(400, 412)))
    )


@pytest.mark.parametrize("has_ids", [True, False])
def test_rows_keep_their_numbers_though_some_are_blank(has_ids, tmp_path):
    table = wide()
    table.iloc[300, 4] = -9999
    if has_ids:
        table.insert(0, "sample", [f"s{n}" for n in range(900)])
    table.iloc[[5, 420]] = None
    table.to_parquet(tmp_path / "a.parquet", index=False, row_group_size=100)
    curves, n_partitions = read_both_ways([tmp_path / "a.parquet"], tmp_path)
    assert n_partitions == 4
    assert curves["curve"][-1] == ("s899" if has_ids else "898")


def test_netcdf_files_with_different_axes(tmp_path):
    for name, start in (("a", 0), ("b", 0.25)):
        axis = {"time": start + np.arange(30.0)}
        signal = xr.DataArray(RNG.random((200, 30)), axis, ("curve", "time"), "signal")
        signal.to_netcdf(tmp_path / f"{name}.nc")
    curves, n_partitions = read_both_ways([tmp_path / "a.nc", tmp_path / "b.nc"], tmp_path)
    assert (n_partitions, curves["curve"][-1]) == (6, "b:200")


@pytest.mark.parametrize("order", ["meter", "time", "kWh"])
@pytest.mark.parametrize("form", ["file", "folder"])
def test_a_long_table_in_any_order(order, form, tmp_path):
    stamps = pd.date_range("2024-01-01", periods=24 * 20, freq="h")
    table = pd.DataFrame({"meter": np.repeat(list("hgfedcbazyxw"), 480), "time": [*stamps] * 12})
    table = table.assign(
        kWh=RNG.random(len(table)), tariff=np.where(table["meter"] > "d", "p", "q")
    )
    table.sort_values(order).to_parquet(
        path := tmp_path / "meters",
        index=False,
        **({"partition_cols": ["tariff"]} if form == "folder" else {"row_group_size": 500}),
    )
    (shared := tmp_path / "shared").mkdir()
    curves, n_partitions = read_both_ways([path], shared, cut="day")
    assert n_partitions > 3
    expected = table.sort_values(["meter", "time"])["kWh"].to_numpy().reshape(-1, 24)
    np.testing.assert_array_equal(curves["signal"].sortby("curve"), expected)
    assert not list(shared.iterdir())


def test_text_and_averages_are_read_in_one_pass(tmp_path):
    table = wide().assign(lot=list("abc") * 300)
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_parquet(tmp_path / "a.parquet", index=False, row_group_size=100)
    assert read_both_ways([tmp_path / "a.csv"], tmp_path)[1] == 1
    assert read_both_ways([tmp_path / "a.parquet"], tmp_path, average="lot")[1] == 1


def test_a_damaged_partition_is_refused_by_name(tmp_path):
    wide(9000).to_parquet(path := tmp_path / "a.parquet", index=False, row_group_size=500)
    source = open_curves([path], Reading(), cluster=Cluster(elsewhere, tmp_path))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"a\.parquet: it cannot be read"):
        source.map_partitions(list)
