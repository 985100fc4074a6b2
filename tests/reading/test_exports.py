"""Small files written as particular instruments, utilities and statistics programs write them."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

from fdacore.errors import InputError
from fdacore.reading.api import read

STEPS = np.arange(24)
VALUES = (0.1 + np.arange(1, 5)[:, None] / (1 + np.exp(5 - STEPS / 2))).round(4)
WELLS = ["A1", "A2", "B1", "B2"]
WEEKS = [0, 2, 4, 8, 12, 24]
SCORES = VALUES[:, ::4]


def in_rows(header, values=VALUES):
    return [header, *zip(WELLS, *values.T, strict=True)]


def in_columns(header, axis, values=VALUES):
    return [header, *zip(axis, *values, strict=True)]


def visits(header, cells):
    return [[header], *(cells(i, j, SCORES[i, j]) for i, j in np.ndindex(SCORES.shape))]


def workbook(path, sheets):
    with pd.ExcelWriter(path) as writer:
        for name, rows in sheets.items():
            pd.DataFrame(rows).to_excel(writer, sheet_name=name, header=False, index=False)
    return path


def clock(hours, seconds=0):
    return [f"{hour}:00:{seconds:02}" for hour in hours]


PLATES = {
    "days before the clock": in_columns(
        ["Time", *WELLS], [f"{h // 24}.{h % 24:02}:00:00".removeprefix("0.") for h in 2 * STEPS]
    ),
    "pandas durations": in_columns(["time", *WELLS], pd.to_timedelta(2 * STEPS, "h")),
    "stopped early": [*in_columns(["Time", *WELLS], clock(2 * STEPS)), *[["0:00:00"]] * 6],
    "one name over all times": [
        ["Well", *["Raw Data (600)"] * 24],
        *in_rows(["Time", *(f"{h} h" if h % 4 else f"{h} h 0 min" for h in 2 * STEPS)]),
    ],
    "flags between values": [
        ["id", *(f"{name}_{h}" for h in 2 * STEPS for name in ("od", "flag"))],
        *([w, *(c for v in row for c in (v, "A"))] for w, row in zip(WELLS, VALUES, strict=True)),
    ],
    "statistics and a footnote": [
        *in_rows(["id", *2 * STEPS]),
        ["Mean", *VALUES.mean(0)],
        ["SD", *VALUES.std(0)],
        ["* measured twice"],
    ],
    "notes in the margin": in_columns(["Time", *WELLS], 2 * STEPS, [*VALUES, [2, *[""] * 23]]),
    "numbered samples": [
        ["wavelength", *2 * STEPS],
        *([101 + i, *row] for i, row in enumerate(VALUES)),
    ],
    "spectra over time": [
        ["#Time", "#Wave", "#Intensity"],
        *([10.2 * i, 2 * j, VALUES[i, j]] for i, j in np.ndindex(VALUES.shape)),
    ],
}


@pytest.mark.parametrize("name", PLATES)
def test_instruments(name, read_text):
    signal = read_text(PLATES[name])["signal"]
    assert_allclose(signal, VALUES)
    assert_allclose(signal[signal.dims[-1]], 2 * STEPS)


TRIALS = {
    "visit and week": visits("id,visit,week,y", lambda i, j, y: [i, j + 1, WEEKS[j], y]),
    "exact age and week": visits(
        "id,age,week,y", lambda i, j, y: [i, 60 - 7 * i + WEEKS[j] / 52, WEEKS[j], y]
    ),
    "baseline": visits(
        "USUBJID,AVISIT,AVAL", lambda i, j, y: [i, f"Week {WEEKS[j]}" if j else "Baseline", y]
    ),
    "lettered visits": visits("patient,visit,score", lambda i, j, y: [i, f"V{WEEKS[j]}", y]),
    "parameter and change": visits(
        "USUBJID,PARAMCD,AVISITN,AVAL,CHG", lambda i, j, y: [i, "ALT", WEEKS[j], y, y - 1]
    ),
    "row names": visits(
        ",Reaction,Days,Subject", lambda i, j, y: [6 * i + j + 1, y, WEEKS[j], 308 + i]
    ),
    "dates of visits": visits(
        "id,visit_date,weeks,weight",
        lambda i, j, y: [
            i,
            np.datetime64("2024-01-13") + np.timedelta64(i + 7 * WEEKS[j], "D"),
            WEEKS[j],
            y,
        ],
    ),
    "ids after values": visits("weight,Time,Chick,Diet", lambda i, j, y: [y, WEEKS[j], i, i // 2]),
    "wide, from baseline": in_rows(["id", "baseline", *(f"week{w}" for w in WEEKS[1:])], SCORES),
    "wide, mixed units": in_rows(
        ["id", "0 min", "120 sec", "4 min", "8 min", "0.2 h", "24 min"], SCORES
    ),
}


@pytest.mark.parametrize("name", TRIALS)
def test_trials_and_one_new_subject(name, write, summary, read_twice):
    table = TRIALS[name]
    curves = read_twice(write(table))
    assert_allclose(curves["signal"], SCORES)
    assert_allclose(curves["time"], WEEKS)
    one = write(table[: 1 + (len(table) - 1) // 4])
    alone = read(one, **summary(curves).for_new_files.model_dump())
    assert_allclose(alone["signal"], SCORES[:1])
    assert_allclose(alone["time"], WEEKS)


def test_a_new_file_may_lack_the_class_column(write, summary):
    later = summary(read(write([[i % 2, *row] for i, row in enumerate(VALUES)]))).for_new_files
    assert_allclose(read(write(VALUES[:1]), **later.model_dump())["signal"], VALUES[:1])


def test_negative_numbers_in_r_names(read_text):
    names = [f"X{step}".replace("-", ".") for step in STEPS - 8]
    assert_allclose(read_text(in_rows(["id", *names]))["x"], STEPS - 8)


def test_a_caption_above_the_header_names_the_axis(read_text):
    curves = read_text([["", "Wavelength (nm)"], *in_rows(["id", *400 + STEPS])])
    assert curves["wavelength"].attrs["units"] == "nm"


@pytest.mark.parametrize("times_run_down", [True, False])
def test_a_plate_readers_blocks_are_channels(times_run_down, write, read_twice):
    def block(title, values, delay):
        times = clock(STEPS, delay)
        rows = [["Time", f"T° {title}", *WELLS], *zip(times, 37 + STEPS % 2, *values, strict=True)]
        return [[title], [], *(rows if times_run_down else zip(*rows, strict=True)), []]

    rows = [["Reader", "H1"], [], *block("600", VALUES, 0), *block("GFP:485,528", 9 * VALUES, 30)]
    path = write(rows, delimiter="\t", encoding="cp1252")
    curves = read_twice(path)
    assert list(curves["channel"].values) == ["600", "GFP:485,528"]
    assert_allclose(curves["signal"], np.stack([VALUES, 9 * VALUES], axis=1))
    assert_allclose(read(path, channel="600")["signal"], VALUES)


def test_a_spectrum_in_each_block_or_sheet_is_a_curve(write, tmp_path):
    tables = {
        well: in_columns(["Wavelength (nm)", "Abs"], 400 + STEPS, [values])
        for well, values in zip(WELLS, VALUES, strict=True)
    }
    text = write([row for well, rows in tables.items() for row in [[well], *rows, []]])
    for path in (text, workbook(tmp_path / "scans.xlsx", tables)):
        curves = read(path)
        assert_allclose(curves["signal"], VALUES)
        assert list(curves["curve"].values) == WELLS


def test_pairs_whose_axes_wobble_meet_on_one(read_text):
    axes = 400 + STEPS + np.random.default_rng(0).normal(0, 0.01, (3, 24))
    curves = read_text([["nm", "Abs"] * 3, *np.stack([axes, 2 * axes], axis=1).reshape(6, -1).T])
    assert curves.sizes["wavelength"] >= 22
    assert_allclose(curves["signal"], [2 * curves["wavelength"]] * 3)


def test_sample_beside_dark_holds_counts(read_text):
    counts = [(1000 * VALUES[0]).astype(int), 90 + STEPS % 3, VALUES[0]]
    table = in_columns(["Wave", "Sample", "Dark", "Reflectance"], 400 + STEPS, counts)
    assert_allclose(read_text(table, channel="Reflectance")["signal"], VALUES[:1])


def test_decimal_commas_between_spaces_need_the_option(write):
    path = write("400,0 0,5\n402,0 0,7\n404,0 0,6\n")
    with pytest.raises(InputError, match="--decimal comma"):
        read(path)
    assert_allclose(read(path, decimal="comma")["signal"], [[0.5, 0.7, 0.6]])


def test_parquet_durations_are_hours(tmp_path):
    pd.DataFrame(VALUES.T, pd.to_timedelta(2 * STEPS, "h"), WELLS).to_parquet(tmp_path / "od")
    assert_allclose(read(tmp_path / "od")["time"], 2 * STEPS)


def test_a_netcdf_axis_may_have_another_name_than_its_dimension(tmp_path):
    data = xr.Dataset({"a": (("sample", "x"), VALUES)}, {"wavenumber": ("x", 400 + STEPS)})
    data.to_netcdf(tmp_path / "a.nc")
    assert_allclose(read(tmp_path / "a.nc")["wavenumber"], 400 + STEPS)


def test_sheets_of_different_samples_are_read_together_when_named(tmp_path):
    header, *rows = in_rows(["id", *STEPS])
    path = workbook(tmp_path / "a.xlsx", {"cal": [header, *rows[:3]], "val": [header, *rows[3:]]})
    with pytest.raises(InputError, match="name several"):
        read(path)
    curves = read(path, channel=("cal", "val"))
    assert_allclose(curves["signal"], VALUES)
    assert list(curves["sheet"].values) == ["cal", "cal", "cal", "val"]


@pytest.mark.parametrize("text", ["sp|P01|X", "Malus 'Gala' 2", "dry; old", "サンプル、テスト"])
def test_free_text_misleads_neither_the_sniffer_nor_the_decoder(text, write):
    rows = [["id", *STEPS], *([text, *row] for row in VALUES)]
    assert_allclose(read(write(rows, encoding="cp932"))["signal"], VALUES)


@pytest.mark.parametrize("has_ages", [True, False])
def test_a_growth_curve_is_not_taken_for_the_axis(has_ages, read_text):
    heights = 70 + 3 * np.arange(4)[:, None] + np.sqrt(STEPS + 1).round(2) * 20
    rows = [["boy1", "boy2", "boy3", "boy4", ""], *zip(*heights, STEPS**2, strict=True)]
    assert_allclose(read_text([row[: 4 + has_ages] for row in rows])["signal"], heights)


def test_a_long_table_without_its_values_is_refused(read_text):
    with pytest.raises(InputError, match="no column of numbers"):
        read_text(visits("id,visit,week,y", lambda i, j, y: [i, j + 1, WEEKS[j], ""]))


def test_heart_rate_is_no_time(read_text):
    curves = read_text(visits("id,week,HR,SBP", lambda i, j, y: [i, WEEKS[j], y, 2 * y]))
    assert list(curves["channel"].values) == ["HR", "SBP"]
