"""Tables that invite a misreading: each is read right, or asks a question whose options work."""

import datetime
import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from fdacore.errors import InputError
from fdacore.reading.api import read

RNG = np.random.default_rng(0)
STEPS = np.arange(20)
VALUES = (1 + np.sin(STEPS / 4 + np.arange(8)[:, None]) + RNG.normal(0, 0.01, (8, 20))).round(3)
WELLS = [f"{row}{column}" for row in "AB" for column in range(1, 5)]
DAYS = pd.date_range("2024-03-01", periods=20).strftime("%F")


def save(path, rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(list(row))
    for place, value in cells.items():
        book.active[place] = value
    book.save(path)
    return path


def meter(kind="Read Type", levels=("Import", "Export")):
    ends = pd.date_range("2024-03-13 00:30", periods=93, freq="30min")
    return [["Meter", "Read Value", kind, "Read Date and End Time"]] + [
        ["M1", (1 + n % 48) * scale, level, end.strftime("%d-%m-%Y %H:%M")]
        for n, end in reversed(list(enumerate(ends)))
        for level, scale in zip(levels, (1.5, 0.01), strict=True)
    ]


def test_a_name_that_ends_in_id_does_not_make_an_id(read_text):
    degrees = (5 * VALUES[0] + VALUES[1:4]).astype(int)
    curves = read_text([["date", "Madrid", "Oslo", "Rome"], *zip(DAYS, *degrees, strict=True)])
    assert_allclose(curves["signal"], degrees)


def test_accents_that_come_late_keep_names_apart(write):
    rows = [[name, t, t + 0.5] for name in [*range(9000), "Müller", "Möller"] for t in range(4)]
    curves = read(write([["id", "time", "value"], *rows], encoding="cp1252"))
    assert list(curves["curve"].values[-2:]) == ["Müller", "Möller"]


def test_a_file_too_large_to_judge_is_utf_8_unless_its_encoding_is_named(write, monkeypatch):
    monkeypatch.setattr("fdacore.reading.limits.MAX_JUDGED_BYTES", 10)
    rows = [['"id"', *STEPS], ["Müller", *VALUES[0]]]
    assert read(write(rows, encoding="utf-8-sig"), id="id")["curve"] == "Müller"
    with pytest.raises(InputError, match="--encoding"):
        read(path := write(rows, encoding="cp1252"))
    assert read(path, encoding="cp1252")["curve"] == "Müller"


def test_an_encoding_can_be_named_and_a_wrong_one_is_refused(write):
    path = write([["id", *STEPS], ["样品", *VALUES[0]]], encoding="gbk")
    assert read(path, encoding="gbk")["curve"] == "样品"
    with pytest.raises(InputError, match="not text in utf-8"):
        read(path, encoding="utf-8")


@pytest.mark.parametrize(
    ("one", "other", "words"),
    [
        (["Wavelength (nm)", "Abs"], ["Wavenumber (cm-1)", "Abs"], "cm-1"),
        (["nm", "Absorbance"], ["nm", "%T"], "transmittance"),
        (["time", "T (°C)"], ["time", "T (K)"], "degC"),
    ],
)
def test_a_folder_of_other_units_is_refused(one, other, words, write, tmp_path):
    for name, header in (("a.csv", one), ("b.csv", other)):
        write([header, *zip(400 + STEPS, VALUES[0], strict=True)], name)
    with pytest.raises(InputError, match=words):
        read(tmp_path)


def test_two_spellings_of_one_unit_are_read_together(write, tmp_path):
    for name, units in (("a.csv", "m/s"), ("b.csv", "m s-1")):
        write([["time", f"wind ({units})"], *zip(STEPS, VALUES[0], strict=True)], name)
    assert read(tmp_path).sizes["curve"] == 2


def test_a_repeated_axis_column_is_no_curve(read_text):
    degrees = 80.0 - 2 * STEPS
    rows = zip(degrees, VALUES[0], degrees + RNG.normal(0, 0.02, 20), VALUES[1], strict=True)
    curves = read_text([["a", "", "b", ""], ["Temperature (C)", "Abs"] * 2, *rows])
    assert list(curves["curve"].values) == ["a", "b"]
    assert_allclose(curves["signal"][0, -5:], VALUES[0, :20][::-1][-5:], atol=0.3)


def test_the_axis_in_other_units_is_no_curve(read_text):
    nm = 400 + STEPS
    curves = read_text([["nm", "k", "oak", "ash"], *zip(nm, 1e7 / nm, *VALUES[:2], strict=True)])
    assert_allclose(curves["signal"], VALUES[:2])


@pytest.mark.parametrize(
    ("header", "scales"),
    [
        (["W", "D", "R", "P"], [900, 9000, 5]),
        (["time", "temp", "humidity", "wind"], [1, 1, 1]),
        (["time", "hip", "knee", "ankle"], [1, 1, 1]),
    ],
)
def test_different_quantities_are_not_taken_for_curves_of_one_kind(header, scales, write):
    values = VALUES[:3] * np.array(scales)[:, None]
    path = write([header, *zip(DAYS if "date" in header else 400 + STEPS, *values, strict=True)])
    with pytest.raises(InputError, match="different quantities"):
        read(path)
    assert_allclose(read(path, channel=header[3])["signal"], values[2:])
    assert_allclose(read(path, layout="long")["signal"], values[None])
    assert_allclose(read(path, layout="columns")["signal"], values)


@pytest.mark.parametrize("options", [{}, {"id": "Meter"}])
def test_import_and_export_are_channels_and_stamps_mark_ends(options, write):
    path = write(meter())
    curves = read(path, cut="day", **options)
    assert curves["signal"].shape == (2, 2, 48)
    assert_allclose(curves["signal"].sel(channel="Import")[0], 1.5 * np.arange(1, 49))
    assert read(path, cut="day", channel="Import", **options)["signal"].shape == (2, 48)


def test_readings_are_not_averaged_across_a_text_column(write):
    path = write(meter("Art", ("HT", "NT")))
    for options in ({}, {"id": "Meter"}):
        with pytest.raises(InputError, match="--channel 'Art'"):
            read(path, cut="day", **options)
    assert read(path, cut="day", channel="Art")["signal"].shape == (2, 2, 48)
    assert read(path, cut="day", channel="NT")["signal"].shape == (2, 48)
    assert read(path, cut="day", layout="long")["signal"].shape == (4, 48)
    assert read(path, cut="day", id="Meter", aside="Art")["signal"].shape == (2, 48)


def test_a_wider_preamble_is_no_header(write):
    stamps = pd.date_range("2024-03-13", periods=48, freq="h")
    preamble = [
        ["Point", "Kind", "From", "To", "Unit"],
        [9, "Load", "01/03/2024", "05/03/2024", "W"],
    ]
    rows = [*preamble, ["Stamp", "Value"], *zip(stamps, stamps.hour + 0.5, strict=True)]
    curves = read(write(rows, delimiter=";"))
    assert (curves.sizes["time"], curves["signal"].attrs["long_name"]) == (48, "Value")


def test_codes_copies_and_clocks_are_no_channels(read_text, summary):
    rows = [
        [f"s{i}", 60 + j * 0.3, j % 2, VALUES[i, j], VALUES[i, j], j + 1]
        for i, j in np.ndindex(VALUES.shape)
    ]
    curves = read_text([["Well", "Temperature", "Record", "Glow", "Again", "Reading"], *rows])
    assert_allclose(curves["signal"], VALUES)
    assert {"Record", "Again"} < set(summary(curves).set_aside)


def test_signals_stacked_under_one_header_of_wells_are_channels(tmp_path):
    rows = [
        [name, 60 * j, *(scale * VALUES[:, j])]
        for name, scale in (("Raw Data (A)", 1), ("Raw Data (B)", 2))
        for j in range(20)
    ]
    header = [
        ["Well", "", *WELLS],
        ["Content", "Time [s]", *(f"Sample X{n // 2}" for n in range(8))],
    ]
    curves = read(save(tmp_path / "plate.xlsx", [["Run 4"], [], *header, *rows]))
    assert list(curves["curve"].values) == WELLS
    assert_allclose(curves["signal"], np.stack([VALUES, 2 * VALUES], axis=1))


def test_more_channels_than_curves_is_a_question(write):
    rows = [[name, j, *VALUES[:, j] * scale] for name, scale in (("x", 1), ("y", 2)) for j in STEPS]
    path = write([["site", "time", *(f"probe {n}" for n in range(8))], *rows])
    with pytest.raises(InputError, match="--layout long"):
        read(path)
    assert read(path, layout="long")["signal"].shape == (2, 8, 20)
    assert_allclose(read(path, layout="columns")["signal"], [*VALUES, *(2 * VALUES)])


@pytest.mark.parametrize("n_blocks", [1, 2])
def test_a_footer_of_results_joins_no_block(n_blocks, write):
    rows = [["Reader", "H1"]]
    for n in range(n_blocks):
        times = [f"{hour}:00:00" for hour in STEPS]
        rows += [[], [f"OD {n}"], [], ["Time", *WELLS], *zip(times, *VALUES + n, strict=True)]
    rows += [[], ["Results"], ["", 1, 2, 3, 4]]
    for name in "AB":
        rows += [[name, *RNG.random(4), "Max V"], ["", *["0:02:00"] * 4, "t"], ["", *["?????"] * 4]]
    signal = read(write(rows, delimiter="\t"))["signal"]
    assert_allclose(signal.values.reshape(8, n_blocks, 20)[:, -1], VALUES + n_blocks - 1)


def test_a_third_header_row_is_no_curve(read_text):
    headers = [["type", *400 + STEPS], ["d", *"c" * 20], ["class", *[""] * 20]]
    assert_allclose(
        read_text([*headers, *zip("abababab", *VALUES.T, strict=True)])["signal"], VALUES
    )


def test_a_mostly_blank_column_gives_ids_only_with_its_neighbour(read_text):
    provinces, lands = ["", "", "", *"abcde"], ["X", "Y", "Z", *"WWWWW"]
    curves = read_text(
        [["Province", "Land", *DAYS], *zip(provinces, lands, *VALUES.T, strict=True)]
    )
    assert list(curves["curve"].values[2:4]) == ["Z", "a W"]


def test_rows_of_different_quantities_are_a_question(write):
    rows = [[f"m{n // 2}", ("use", "solar")[n % 2], *row] for n, row in enumerate(VALUES)]
    path = write([["id", "Parameter", *400 + STEPS], *rows])
    with pytest.raises(InputError, match="different quantities"):
        read(path)
    assert_allclose(read(path, channel="solar")["signal"], VALUES[1::2])
    assert_allclose(read(path, layout="rows")["signal"], VALUES)


def test_the_same_spectra_on_two_sheets_are_one_channel(tmp_path):
    table = pd.DataFrame(VALUES, columns=400 + STEPS)
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        table.to_excel(writer, sheet_name="spectra")
        table.assign(pH=VALUES[:, 0] * 9).to_excel(writer, sheet_name="with lab")
    curves = read(tmp_path / "a.xlsx", target="pH")
    assert_allclose(curves["signal"], VALUES)


NO_LAYOUT = {
    "a grid for each wavelength": [["", "Temp", *range(1, 13)]]
    + [
        [*([nm, 22.5] if row == 0 else ["", ""]), *RNG.random(12).round(3)]
        for nm in range(500, 530, 5)
        for row in range(8)
    ],
    "records of several kinds": [
        row
        for register in ("E1", "B1")
        for row in [
            [200, "N01", "E1B1", register, "S1", "kWh", 30],
            *([300, 20240101 + day, *RNG.random(48).round(3), "A"] for day in range(6)),
        ]
    ],
    "fixed widths": [
        [f"X{n} " + "".join(f"{RNG.integers(200):5}{RNG.choice(list('T  '))} Z" for _ in range(31))]
        for n in range(24)
    ],
}


@pytest.mark.parametrize("name", NO_LAYOUT)
def test_a_table_with_no_one_layout_is_refused(name, read_text):
    with pytest.raises(InputError, match="no one layout"):
        read_text(NO_LAYOUT[name])


@pytest.mark.parametrize("step", [datetime.timedelta(seconds=1.5), datetime.timedelta(hours=4)])
def test_a_workbooks_elapsed_times_keep_fractions_and_days(step, tmp_path):
    path = save(tmp_path / "a.xlsx", [["Time", *WELLS], *zip(STEPS * step, *VALUES, strict=True)])
    if step.seconds > 60:  # Shown as a clock, which starts again each day.
        book = openpyxl.load_workbook(path)
        for cell in book.active["A"]:
            cell.number_format = "h:mm:ss"
        book.save(path)
    assert_allclose(read(path)["time"], STEPS * step.total_seconds() / 3600)


@pytest.mark.parametrize("place", ["XFD1048576", "A900000", "ZZ60000"])
def test_a_far_off_cell_is_left_out(place, tmp_path, summary):
    rows = [["Time", *WELLS], *zip(STEPS, *VALUES, strict=True)]
    curves = read(save(tmp_path / "a.xlsx", rows, **{place: 1}))
    assert_allclose(curves["signal"], VALUES)
    assert place in summary(curves).dropped[0].reason


def test_a_far_off_cell_is_left_out_of_an_ods_sheet_too(tmp_path, summary):
    def row(*values, before=""):
        cells = (
            f'<table:table-cell office:value-type="float" office:value="{v}"/>' for v in values
        )
        return f"<table:table-row>{before}{''.join(cells)}</table:table-row>"

    blank = '<table:table-cell table:number-columns-repeated="1000"/>'
    rows = [row(*cells) for cells in zip(400 + STEPS, *VALUES, strict=True)]
    rows += [f'<table:table-row table:number-rows-repeated="900000">{blank}</table:table-row>']
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        sheet = f'<table:table table:name="a">{"".join(rows)}{row(7, before=blank)}</table:table>'
        book.writestr("content.xml", sheet)
    curves = read(tmp_path / "a.ods")
    assert_allclose(curves["signal"], VALUES)
    assert "far from the table" in summary(curves).dropped[0].reason


def test_a_parquet_files_named_range_gives_the_ids(tmp_path):
    index = pd.RangeIndex(101, 109, name="sample")
    pd.DataFrame(VALUES, index, (400 + STEPS).astype(str)).to_parquet(tmp_path / "a")
    assert list(read(tmp_path / "a")["curve"].values) == list(index.astype(str))


def test_gzipped_and_zipped_tables(write, tmp_path):
    texts = [
        write([["nm", "Abs"], *zip(400 + STEPS, row, strict=True)]).read_bytes() for row in VALUES
    ]
    (tmp_path / "oak.csv.gz").write_bytes(gzip.compress(texts[0]))
    assert_allclose(read(tmp_path / "oak.csv.gz")["signal"], VALUES[:1])
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for n, text in enumerate(texts):
            archive.writestr(f"{'ab'[n // 4]}/{n}.csv", text)
    curves = read(tmp_path / "all.zip", label="label")
    assert_allclose(curves["signal"], VALUES)
    assert "".join(curves["label"].values) == "aaaabbbb"
    (tmp_path / "cut.gz").write_bytes(gzip.compress(texts[0])[:-20])
    with pytest.raises(InputError, match=r"cut\.gz.*cut off"):
        read(tmp_path / "cut.gz")


def test_a_later_file_settles_the_order_of_dates(write, tmp_path):
    for name, days in (("a.csv", (1, 3, 6)), ("b.csv", (9, 14, 20))):
        write([["date", "level"], *([f"02/{day:02}/2024", day + 0.5] for day in days)], name)
    assert set(read(tmp_path)["time"].dt.month.values) == {2}


def test_an_option_names_the_axis_only_where_the_file_does_not(read_text):
    rows = [["id", *400 + STEPS], *zip(WELLS, *VALUES.T, strict=True)]
    assert read_text(rows, axis="wavelength (nm)")["wavelength"].attrs["units"] == "nm"
    with pytest.raises(InputError, match="converts nothing"):
        read_text([["nm", "Abs"], *zip(400 + STEPS, VALUES[0], strict=True)], axis="cm-1")


def test_a_header_may_count_more_cycles_than_were_run(read_text):
    def block(title, n_run):
        rows = [["Time [s]", *60 * STEPS], ["Temp. [°C]", *[30] * 20]]
        rows += zip(WELLS, *VALUES.T, strict=True)
        return [[title], ["Cycle Nr.", *range(1, 201)], *(row[: 1 + n_run] for row in rows), []]

    signal = read_text([*block("OD", 20), *block("Red", 19)])["signal"]
    assert_allclose(signal.sel(channel="OD"), VALUES)
    assert_allclose(signal.sel(channel="Red"), np.where(STEPS < 19, VALUES, np.nan))


def test_a_plate_that_is_written_in_pieces_is_one_plate(read_text):
    rows = []
    for half in (slice(4), slice(4, 8)):
        rows += [["OD"], [], ["Time", *WELLS[half]], *zip(STEPS, *VALUES[half], strict=True), []]
    assert_allclose(read_text(rows)["signal"], VALUES)


def test_a_text_column_that_parts_a_few_rows_is_an_id_too(read_text):
    rows = [["flat", f"d{i}", j, VALUES[i, j]] for i, j in np.ndindex(VALUES.shape)]
    rows += [["house", "d0", j, 9.5] for j in range(0, 20, 2)]
    assert read_text([["Haus", "Tag", "Zeit", "Last"], *rows]).sizes["curve"] == 9


def test_a_measurement_is_neither_an_id_nor_the_axis(read_text):
    rows = [
        [round(VALUES[i, j], 1), (20 * i + j) // 7 % 3, i + 1, j + 1, 100 + 30 * j + j * j]
        for i, j in np.ndindex(VALUES.shape)
    ]
    curves = read_text([["t", "sky", "tree", "wave", "time"], *rows])
    assert (curves.sizes["curve"], curves["time"][1]) == (8, 131)
    assert_allclose(curves["signal"], VALUES.round(1))


def test_an_axis_that_repeats_under_named_signals_makes_channels(write, read_twice):
    names, times = ["Well", "Content", *["OD (600)"] * 20, *["GFP (485)"] * 20], [*STEPS, *STEPS]
    rows = ([well, "X", *row, *2 * row] for well, row in zip(WELLS, VALUES, strict=True))
    path = write([names, ["", "Time [h]", *times], *rows])
    curves = read_twice(path)
    assert_allclose(curves["signal"].sel(channel="GFP (485)"), 2 * VALUES)
    assert curves["time"].attrs["units"] == "h"
    assert_allclose(read(path, channel="OD (600)")["signal"], VALUES)


def test_errors_beside_their_means_are_no_curves(read_text):
    rows = zip(STEPS, VALUES[0], VALUES[2] / 9, VALUES[1], VALUES[3] / 9, strict=True)
    assert_allclose(
        read_text([["Time", "WT", "WT sd", "KO", "KO sd"], *rows])["signal"], VALUES[:2]
    )


def test_a_row_of_formats_is_no_axis(read_text):
    rows = (["A", 77, day, "P", level] for day, level in zip(DAYS, VALUES[0], strict=True))
    headers = [["agency", "site", "datetime", "code", "flow"], ["5s", "15s", "20d", "6s", "14n"]]
    assert_allclose(read_text([*headers, *rows])["signal"], VALUES[:1])


def test_rows_of_different_quantities_with_no_header_are_a_question(read_text):
    values = VALUES.T * [2000, 1, 30, 1, 1e5, 10, 0.1, 300]
    with pytest.raises(InputError, match="different quantities"):
        read_text([[*row[:4], "ok", *row[4:]] for row in RNG.permutation(values)])


def test_a_column_of_notes_does_not_cut_curves_in_pieces(read_text):
    rows = [[f"s{i}", j, "ab"[(i + j) % 2], VALUES[i, j]] for i, j in np.ndindex(VALUES.shape)]
    again = [[name, time, "again", value] for name, time, _, value in rows[::16]]
    assert_allclose(read_text([["id", "time", "nurse", "y"], *rows, *again])["signal"], VALUES)


def test_row_names_are_neither_axis_nor_signal(read_text):
    rows = [[f"{i + 1}.{j + 1}", 3 * j, i, VALUES[i, j]] for i, j in np.ndindex(8, 4)]
    assert_allclose(read_text([["", "day", "id", "y"], *rows])["signal"], VALUES[:, :4])
    with pytest.raises(InputError, match="no column of numbers"):
        read_text(
            [["", "day", "id", "y"], *([n + 1, *row[1:3], "yes"] for n, row in enumerate(rows))]
        )


def test_a_footer_is_no_empty_curve(read_text):
    rows = [["id", *400 + STEPS], *zip(WELLS, *VALUES.T, strict=True), [""], ["End of data"]]
    assert_allclose(read_text(rows)["signal"], VALUES)


def test_ids_that_come_again_at_each_time_are_not_the_axis(read_text):
    rows = [[i + 1, 25 + j / 2, VALUES[i, j]] for j, i in np.ndindex(VALUES.T.shape)]
    assert_allclose(read_text([["Tree", "depth", "girth"], *rows])["signal"], VALUES)
    with pytest.raises(InputError, match="--time"):
        read_text([["id", "dose", "girth"], *rows])


def test_a_loggers_unnamed_constants_are_no_curves(read_text):
    rows = ([n, day, 4, VALUES[0, n], -200, 0] for n, day in enumerate(DAYS))
    assert_allclose(read_text(rows)["signal"], VALUES[:1])


def test_a_measurement_that_comes_in_runs_is_no_id(write):
    rain = np.repeat([0.5, 0.0, 1.5, 2.5], 5)
    rows = zip(RNG.permutation(DAYS), 20 * VALUES[0], rain, strict=True)
    assert read(write([["date", "temp", "rain"], *rows]))["signal"].shape == (1, 2, 20)


def test_a_column_named_unit_may_name_machines(read_text):
    rows = [[DAYS[j], f"P0{i}", VALUES[i, j]] for j, i in np.ndindex(VALUES.T.shape)]
    assert_allclose(read_text([["time", "reactor_unit", "od"], *rows])["signal"], VALUES)


def test_spectra_of_very_different_sizes_need_no_question(read_text):
    values, names = VALUES * np.logspace(-3, 1, 8)[:, None], "oak ash elm fir yew box bay fig"
    wide = pd.DataFrame(values.T, pd.Index(400 + STEPS, name="nm"), names.split())
    for table in (wide, wide.melt(var_name="trace", ignore_index=False)):
        assert_allclose(read_text(table.to_csv())["signal"], values)


def test_times_are_the_axis_sooner_than_cycles_and_names_may_stand_above_both(write):
    headers = [["Well", "Channel"], ["", "Cycle:", *104 + STEPS], ["", "Time:", *STEPS / 10]]
    rows = [[WELLS[n % 4], ("Scatter", "Optode")[n // 4], *row] for n, row in enumerate(VALUES)]
    with pytest.raises(InputError, match="by 'Channel'"):
        read(path := write([*headers, *rows]))
    curves = read(path, channel="Optode")
    assert_allclose(curves["signal"], VALUES[4:])
    assert_allclose(curves["time"], STEPS / 10)


def test_a_short_line_of_units_between_spaces_names_no_columns(read_text):
    values = VALUES[:6, :12].reshape(3, 2, 12)
    rows = [
        [2001 + i, j + 1, values[i, 0, j], f"{values[i, 1, j]}{'*' * (j == 3)}"]
        for i, j in np.ndindex(3, 12)
    ]
    lines = [["yyyy", "mm", "frost", "sun"], ["days", "hours"], *rows]
    curves = read_text("\n".join("  ".join(map(str, line)) for line in lines))
    assert list(curves["channel"].values) == ["frost", "sun"]
    assert_allclose(curves["signal"], values)


def test_rows_of_settings_may_stand_between_the_cycles_and_the_times(read_text):
    headers = [
        ["", "Cycle", *1 + STEPS],
        ["", "Plate", *[0] * 20],
        ["Well", "Time(s)", *60 * STEPS],
    ]
    curves = read_text([*headers, *([w, "", *row] for w, row in zip(WELLS, VALUES, strict=True))])
    assert_allclose(curves["signal"], VALUES)
    assert (list(curves["curve"].values), curves["time"].attrs["units"]) == (WELLS, "s")


def test_unnamed_columns_may_be_different_quantities_too(read_text):
    with pytest.raises(InputError, match="different quantities"):
        read_text(zip(DAYS, 9 + VALUES[0], 1000 + VALUES[1], VALUES[2] / 99, strict=True))


def test_readings_that_are_written_twice_need_no_question(read_text):
    rows = [["a", day, value] for day, value in zip(DAYS, VALUES[0], strict=True)]
    assert_allclose(read_text([["id", "time", "gl"], *sorted(rows * 2)])["signal"], VALUES[:1])


def test_a_last_column_may_number_the_rows_and_a_label_may_have_any_space(read_text):
    rows = [
        [i, f"{5 * j}{' ' if i else chr(160)}min", VALUES[i, j], 20 * i + j]
        for i, j in np.ndindex(VALUES.shape)
    ]
    assert_allclose(read_text([["id", "time", "pulse", ""], *rows])["signal"], VALUES)


def test_a_load_the_size_of_a_spreadsheets_day_number_is_no_date(read_text):
    times = pd.date_range("2024-03-01", periods=48, freq="h")
    rows = zip(30_000 + 7 * times.hour, times.date, times.strftime("%H:%M"), strict=True)
    curves = read_text([["MW", "Date", "Time"], *rows], cut="day")
    assert_allclose(curves["signal"], [30_000 + 7 * np.arange(24)] * 2)


@pytest.mark.parametrize(
    "headers",
    [
        [["date", "temp", "humidity", "wind"]],
        [["time", "a [V]", "b [mA]", "oil [V]"]],
        [["time", "cell", "shunt", "oil"], ["", "V", "mA", "degC"]],
    ],
)
def test_a_log_whose_columns_state_different_quantities_has_channels(headers, read_text):
    rows = [*headers, *zip(DAYS, *VALUES[:3], strict=True)]
    assert_allclose(read_text(rows)["signal"], VALUES[None, :3])
    assert_allclose(read_text(rows, layout="columns")["signal"], VALUES[:3])


def test_many_columns_that_move_together_are_curves_whatever_their_sizes(read_text):
    values = (VALUES[0] + VALUES / 9) * 4.0 ** np.arange(8)[:, None]
    header = ["date", "AT", "BG", "ES", "FR", "GR", "HU", "IT", "PL"]
    assert_allclose(read_text([header, *zip(DAYS, *values, strict=True)])["signal"], values)


def test_an_iso_interval_stands_for_its_start(read_text):
    rows = ([f"{DAYS[n]}T00:00:00.0/{DAYS[n + 1]}T00:00:00.0", VALUES[0, n]] for n in range(19))
    curves = read_text([["period", "sun"], *rows])
    assert list(curves["time"].dt.strftime("%F")) == list(DAYS[:19])


def test_a_header_aligned_with_doubled_tabs_may_stand_below_a_title(write):
    rows = [["Trial 4"], ["Time", "", "left", "", "right"], ["-" * 30]]
    rows += zip(STEPS, VALUES[0], 2 * VALUES[0], strict=True)
    assert list(read(write(rows, delimiter="\t"))["curve"].values) == ["left", "right"]


def test_units_below_the_only_column_of_values_are_no_id(read_text):
    curves = read_text([["date", "Load"], ["", "W"], *zip(DAYS, VALUES[0], strict=True)])
    assert (curves["signal"].attrs["units"], curves["curve"].item()) == ("W", "curves")


@pytest.mark.parametrize("n_before", [0, 1, 3])
def test_lab_values_of_the_size_of_the_curves_are_no_points(n_before, read_text):
    rng = np.random.default_rng(1)
    spectra = rng.uniform(1, 2, (30, 1)) + np.sin(np.arange(40) / 9) / 2
    spectra += rng.normal(0, 0.002, spectra.shape)
    lab = rng.uniform(1, 2, (30, 3))
    table = np.hstack([lab[:, :n_before], spectra, lab[:, n_before:]])
    assert_allclose(read_text(table.tolist())["signal"], spectra)


def test_a_mistyped_name_is_not_averaged_with_its_twin(read_text):
    header = ["id", "hb_1", "wt_1", "hb_2", "hb_2", "hb_3", "wt_3"]
    with pytest.raises(InputError, match="repeat, as 'hb_2'"):
        read_text([header, *zip(WELLS, *VALUES.T[:6], strict=True)])


def test_ids_with_one_reading_each_are_a_question(write):
    rows = ([f"q{i}{j}", j, VALUES[i, j]] for i, j in np.ndindex(3, 20))
    with pytest.raises(InputError, match="just one reading"):
        read(path := write([["plot_id", "day", "mass"], *rows]))
    assert_allclose(read(path, id="none")["signal"], [VALUES[:3].mean(axis=0)])
    assert read(path, layout="long")["signal"].shape == (60, 20)


def test_numbers_that_head_a_bare_column_are_a_question(write):
    with pytest.raises(InputError, match="dwarfs"):
        read(path := write([[number] for number in [1800, 4000.5, 650.5, *VALUES[0]]]))
    spec = '[[tables]]\nlayout = "columns"\nfirst_row = 4\ncolumns = [{at = 1, role = "signal"}]'
    assert_allclose(read(path, spec=spec)["signal"], VALUES[:1])
    assert read(path, layout="columns")["signal"].shape == (1, 23)


def test_a_bare_log_of_a_few_quantities_is_a_question(write):
    values = RNG.permutation(VALUES[:6].T + 9) * [2, 2, 2, 2, 40, 60]
    with pytest.raises(InputError, match="different quantities"):
        read(path := write(values.tolist()))
    assert_allclose(read(path, layout="columns", channel="5")["signal"], [values[:, 4]])
    assert_allclose(read(path, layout="rows")["signal"], values)


def test_buildings_beside_one_temperature_are_a_question(write):
    times = pd.date_range("2024-01-01", periods=72, freq="h")
    titles = ["Library (kWh)", "Gym (kWh)", "Town hall (kWh)", "Depot (kWh)", "Outside (°C)"]
    values = np.sin(np.arange(72) / 4)[:, None] + np.random.default_rng(0).random((72, 5))
    path = write(pd.DataFrame(values, times.rename("time"), titles).to_csv())
    with pytest.raises(InputError, match="--aside"):
        read(path, cut="day")
    assert read(path, cut="day", layout="columns", aside="Outside").signal.shape == (12, 24)
    assert read(path, cut="day", layout="long").signal.shape == (3, 5, 24)


@pytest.mark.parametrize(
    ("header", "name", "units"),
    [
        ("bdi.pre,bdi.2m,bdi.4m,bdi.8m", "time", None),
        ("wk0,wk2,wk4,wk8", "time", "weeks"),
        ("hb_0mo,hb_3mo,hb_6mo,hb_12mo", "time", "months"),
        ("hb_1yr,hb_2yr,hb_5yr,hb_10yr", "time", "years"),
        ("salt_2m,salt_4m,salt_8m,salt_16m", "x", None),
    ],
)
def test_visits_in_a_header_are_times(header, name, units, read_text):
    values = np.random.default_rng(0).integers(5, 40, (12, 4))
    rows = [f"p{n}," + ",".join(map(str, row)) for n, row in enumerate(values)]
    curves = read_text("\n".join([f"id,{header}", *rows]))
    assert curves[name].attrs.get("units") == units
