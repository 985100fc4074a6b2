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


def blanked(table, rows, *columns):
    return table.assign(**{name: table[name].mask(table.index.isin(rows)) for name in columns})


def long_spec(*roles):
    columns = ", ".join(f'{{ at = {at}, role = "{role}" }}' for at, role in enumerate(roles, 1))
    return f'[[tables]]\nlayout = "long"\nnames_row = 1\nfirst_row = 2\ncolumns = [{columns}]'


def in_half_hours():
    """Many meters, a moment at a time, so that most batches lack the number 0."""
    slots = pd.MultiIndex.from_product([["2024-01-13"], range(48), range(120)])
    table = slots.to_frame(index=False, name=["date", "period", "meter"])
    return table.assign(kWh=RNG.random(len(table)))


FAULTS = {
    "merged ids": lambda t: blanked(t, t.index[t.index % 480 > 0], "meter"),
    "a stretch with no times": lambda t: blanked(t, range(2000, 3200), "time"),
    "blank rows at the end": lambda t: t.reindex(range(len(t) + 2500)),
    "notes with no id": lambda t: blanked(t, [7, 4000, *range(2000, 3200)], "meter", "kWh"),
    "half-hours from 0": lambda _: in_half_hours(),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_table_on_disk_equals_the_same_in_memory(fault, tmp_path, monkeypatch):
    stamps = pd.date_range("2024-01-01", periods=480, freq="h")
    table = pd.DataFrame({"meter": np.repeat(list("abcdefghijkl"), 480), "time": [*stamps] * 12})
    table = FAULTS[fault](table.assign(kWh=RNG.random(len(table))))
    table.to_parquet(path := tmp_path / "a.parquet", index=False, row_group_size=500)
    options = {"cut": "day"}
    if "period" in table:
        options["spec"] = long_spec("date", "half-hour", "id", "signal")
    on_disk, _ = read_both_ways([path], tmp_path, **options)
    monkeypatch.setattr(limits, "SPILLED_ROWS", 10**6)
    held = xr.concat(open_curves([path], Reading(**options)).chunks(), "curve")
    assert held["signal"].count() == (table["kWh"].notna() & table.iloc[:, 1].notna()).sum()
    xr.testing.assert_equal(on_disk.sortby("curve"), held.sortby("curve"))


def test_a_specs_date_may_be_the_label_of_a_table_on_disk(tmp_path):
    in_half_hours().to_parquet(path := tmp_path / "a.parquet", index=False)
    spec = long_spec("date", "half-hour", "id", "signal")
    curves, _ = read_both_ways([path], tmp_path, cut="day", label="date", spec=spec)
    assert set(curves["date"].to_numpy()) == {"2024-01-13"}


def test_a_spec_may_skip_whole_batches(tmp_path):
    (table := wide()).to_parquet(path := tmp_path / "a.parquet", index=False)
    spec = (
        '[[tables]]\nlayout = "rows"\nfirst_row = 702\ncolumns = [{ at = "1-", role = "signal" }]'
    )
    curves, _ = read_both_ways([path], tmp_path, spec=spec)
    np.testing.assert_array_equal(curves["signal"], table[700:])
