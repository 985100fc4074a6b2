"""Workbooks, Parquet, NetCDF and JCAMP-DX, and streaming from each large format."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

from fdacore.errors import InputError
from fdacore.reading import limits
from fdacore.reading.api import open_curves, read
from fdacore.reading.formats import text, workbook
from fdacore.settings.reading import Reading

VALUES = np.random.default_rng(0).random((3, 6)).round(3)
PLATE = pd.DataFrame({"Time [h]": np.arange(6) / 2, **dict(zip("abc", VALUES, strict=True))})


def save_sheets(path, **sheets):
    with pd.ExcelWriter(path) as writer:
        for name, table in sheets.items():
            table.to_excel(writer, sheet_name=name, index=False)
    return path


def test_sheets_of_one_shape_are_channels(tmp_path):
    glow = PLATE[["Time [h]", "c", "a", "b"]] * [1, 9, 9, 9]
    notes = pd.DataFrame({"Notes": ["Plate 4"]})
    path = save_sheets(tmp_path / "plate.xlsx", Notes=notes, OD=PLATE, GFP=glow)
    assert_allclose(read(path)["signal"], np.stack([VALUES, 9 * VALUES], axis=1))
    assert_allclose(read(path, channel="OD")["signal"], VALUES)


def test_sheets_of_different_shapes_need_a_choice(tmp_path):
    path = save_sheets(tmp_path / "plate.xlsx", one=PLATE, two=PLATE[:4])
    with pytest.raises(InputError, match="--channel"):
        read(path)


def test_sizes_past_the_limits_are_refused(tmp_path, monkeypatch, read_text):
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to over"):
        read(save_sheets(tmp_path / "plate.xlsx", OD=PLATE))
    monkeypatch.setattr(limits, "MAX_GRID_CELLS", 7)
    with pytest.raises(InputError, match="2 curves at 4 distinct times"):
        read_text("id,t,y\na,1,5\na,2,6\nb,3,5\nb,4,7\n")


def test_parquet_keeps_its_index_and_time_zone(tmp_path):
    times = pd.date_range("2024-07-01", periods=6, freq="h", tz="CET", name="when")
    PLATE[list("abc")].set_index(times).to_parquet(tmp_path / "meters.parquet")
    curves = read(tmp_path / "meters.parquet")
    assert_allclose(curves["signal"], VALUES)
    assert curves["time"][0] == np.datetime64("2024-06-30T22:00")
    assert_allclose(read(tmp_path / "meters.parquet", cut="day")["time"], range(6))


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".nc"])
def test_chunks_are_bounded_and_alike(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CHUNK_VALUES", 4000)
    monkeypatch.setattr(text, "_BLOCK_CHARS", 20_000)
    values = np.random.default_rng(1).random((3000, 10)).round(3)
    table = pd.DataFrame(values, columns=[str(n) for n in range(400, 410)])
    table.insert(0, "id", [f"{n:05}" for n in range(3000)])
    table.insert(1, "note", [""] * 2999 + ["late,\nand quoted"])
    path = tmp_path / f"many{suffix}"
    if suffix == ".nc":
        coords = {"curve": table["id"].tolist(), "note": ("curve", table["note"].tolist())}
        xr.Dataset({"signal": (("curve", "x"), values)}, coords).to_netcdf(path)
    else:
        (table.to_csv if suffix == ".csv" else table.to_parquet)(path, index=False)
    chunks = list(open_curves([path], Reading()).chunks())
    assert max(chunk["signal"].size for chunk in chunks) <= 4000
    curves = xr.concat(chunks, "curve")
    assert_allclose(curves["signal"], values)
    assert list(curves["curve"].values) == list(table["id"])
    assert list(curves["note"].values) == list(table["note"])


def test_what_was_read_can_be_saved_and_read_again(tmp_path, read_text):
    curves = read_text("id,kind,t,u,v\na,p,1,5,1\na,p,2,6,3\nb,q,1,4,2\nb,q,3,7,1\n")
    curves.to_netcdf(tmp_path / "again.nc")
    xr.testing.assert_equal(read(tmp_path / "again.nc"), curves)


def test_netcdf_in_another_calendar_and_order(tmp_path):
    times = xr.date_range("2001-01-01", periods=720, calendar="360_day", use_cftime=True)
    values = np.arange(720 * 4.0).reshape(720, 2, 2)
    coords = {"time": times, "lat": [10.0, 20], "lon": [1.5, 2.5]}
    xr.Dataset({"tas": (tuple(coords), values, {"units": "K"})}, coords).to_netcdf(
        tmp_path / "t.nc"
    )
    curves = read(tmp_path / "t.nc", cut="year")
    assert_allclose(curves["signal"], values.reshape(720, 4).T.reshape(8, 360))
    assert (curves["curve"][3], curves["signal"].attrs["units"]) == ("10 2.5 2002", "K")


@pytest.mark.parametrize(
    "link",
    [
        ("station", [2, 1], {"sample_dimension": "obs"}),
        ("obs", [0, 0, 1], {"instance_dimension": "station"}),
    ],
)
def test_ragged_station_series(link, tmp_path):
    xr.Dataset(
        {
            "link": link,
            "name": ("station", [b"up", b"down"], {"cf_role": "timeseries_id"}),
            "time": ("obs", [0, 1, 1], {"units": "days since 2020-01-01"}),
            "flow": ("obs", [5.0, 6, 7]),
        }
    ).to_netcdf(tmp_path / "rivers.nc")
    curves = read(tmp_path / "rivers.nc")
    assert_allclose(curves["signal"], [[5, 6], [np.nan, 7]])
    assert list(curves["curve"].values) == ["up", "down"]


def jcamp(data, n_points=7):
    return (
        "##TITLE=test\n##JCAMP-DX=4.24\n##XUNITS=1/CM\n##YFACTOR=0.5\n##FIRSTX=1\n##LASTX=7\n"
        f"##NPOINTS={n_points}\n##XYDATA=(X++(Y..Y))\n{data}\n##END=\n"
    )


@pytest.mark.parametrize(
    "data",
    [
        "1 10 12 14 16\n5 16 1.6E+01 -3 $$ plain",
        "1+10+12+14+16+16+16-3",
        "1A0A2A4A6Uc",
        "1A0KU\n4A6%Tj9\n7c",
    ],
)
def test_jcamp_forms(data, read_text):
    curves = read_text(jcamp(data))
    assert_allclose(curves["signal"], [[5, 6, 7, 8, 8, 8, -1.5]])
    assert_allclose(curves["wavenumber"], range(1, 8))


@pytest.mark.parametrize(
    "content", [jcamp("1A0KU\n4A7%Tj9"), jcamp("1 10 12"), jcamp("1 1 2\n5 5 6 7\n3 3 4")]
)
def test_damaged_jcamp_is_refused(content, read_text):
    with pytest.raises(InputError, match="damaged"):
        read_text(content)


def test_jcamp_pairs_keep_their_places_after_a_long_comment(read_text):
    pairs = jcamp("100, 2\n110, 4; 400, 6", 3).replace("X++(Y..Y)", "XY..XY")
    curves = read_text(f"$$ {'a note ' * 99}\n{pairs}")
    assert_allclose(curves["wavenumber"], [100, 110, 400])
    assert_allclose(curves["signal"], [[1, 2, 3]])


def test_a_jcamp_block_of_variances_is_no_spectrum_and_other_units_are_refused(read_text):
    def block(units):
        return jcamp("1 1 2 3 4 5 6 7").replace("##YFACTOR", f"##YUNITS={units}\n##YFACTOR")

    assert read_text(block("ABSORBANCE") + block("VARIANCE")).sizes["curve"] == 1
    with pytest.raises(InputError, match="transmittance"):
        read_text(block("ABSORBANCE") + block("TRANSMITTANCE"))


@pytest.mark.parametrize("start", [b"", b"PK\x03\x04", b"PAR1", b"\x89HDF", b"\x89PNG\r\n\x1a\n"])
def test_broken_files_are_refused_by_name(start, tmp_path):
    (tmp_path / "broken").write_bytes(start + bytes(len(start)))
    with pytest.raises(InputError, match="broken"):
        read(tmp_path / "broken")


def test_a_damaged_classic_netcdf_header_is_refused(tmp_path):
    # One dimension list that claims two billion entries.
    for version in (1, 2, 5):
        (tmp_path / "a.nc").write_bytes(b"CDF%c\0\0\0\0\0\0\0\x0a\x7f\xff\xff\xff" % version)
        with pytest.raises(InputError, match="NetCDF"):
            read(tmp_path / "a.nc")
