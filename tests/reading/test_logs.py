"""Logs of meters, monitors and instruments, with more in them than their readings."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

TIMES = pd.date_range("2024-03-13", periods=72, freq="h")
VALUES = (5 + np.sin(np.arange(72) / 3) + np.arange(72) / 50).round(2)
STEPS = np.arange(72) / 4


def test_a_constant_with_a_gap_is_no_curve(read_text):
    rows = zip(STEPS, ["n.a.", *[15] * 71], VALUES, strict=True)
    curves = read_text([("Time (min)", "Interval", "Detector"), *rows])
    assert_allclose(curves["signal"], [VALUES])


@pytest.mark.parametrize("sensor", ["", "K7"])
def test_meals_on_rows_of_their_own_are_no_channel_and_no_curves(sensor, read_text):
    rows = [("K7", time, value, "") for time, value in zip(TIMES, VALUES, strict=True)]
    meals = [(sensor, time + pd.Timedelta("7min"), "", time.hour) for time in TIMES[7::9]]
    header = "Sensor ID", "Time", "Glucose (mmol/L)", "Meal (g)"
    curves = read_text([header, *sorted(rows + meals, key=lambda row: row[1])], cut="day")
    assert_allclose(curves["signal"], VALUES.reshape(3, 24))


def test_a_marker_that_is_measured_at_few_visits_is_still_a_channel(read_text):
    rows = [(i // 12, i % 12, v, "" if i % 6 else 9 * v) for i, v in enumerate(VALUES)]
    curves = read_text([("patient", "week", "alt", "crp"), *rows])
    assert curves["channel"].to_numpy().tolist() == ["alt", "crp"]


def test_a_dose_is_no_channel(read_text):
    rows = [(i // 12, i % 12, 0 if i % 12 else 40 + i, v) for i, v in enumerate(VALUES)]
    curves = read_text([("ID", "TIME", "AMT", "DV"), *rows])
    assert_allclose(curves["signal"], VALUES.reshape(6, 12))


@pytest.mark.parametrize("blank", [0, "."])
def test_a_dose_rows_placeholder_is_no_reading(blank, read_text):
    rows = [
        (i // 12, i % 12, 0, v, 0) if i % 12 else (i // 12, 0, 40, blank, 1)
        for i, v in enumerate(VALUES)
    ]
    curves = read_text([("ID", "TIME", "AMT", "DV", "MDV"), *rows])
    assert_allclose(curves["signal"].dropna("time"), VALUES.reshape(6, 12)[:, 1:])


def test_rows_that_lost_their_ids_make_no_fact_a_channel(read_text):
    rows = [
        ("" if i in (5, 30) else i // 12, i % 12, v, i // 12 + 0.5) for i, v in enumerate(VALUES)
    ]
    assert read_text([("patient", "week", "alt", "bmi"), *rows])["signal"].shape == (7, 12)


@pytest.mark.parametrize("header", ["x,y,z", "Accel X,Accel Y,Accel Z", "accX,accY,accZ"])
def test_three_directions_are_channels(header, read_text):
    rows = zip(STEPS, VALUES, VALUES[::-1], VALUES / 2, strict=True)
    curves = read_text([["time," + header], *rows])
    assert_allclose(curves["signal"], [[VALUES, VALUES[::-1], VALUES / 2]])


def test_a_samples_temperature_is_no_time(read_text):
    rows = zip(range(72), 40 + STEPS, VALUES, strict=True)
    curves = read_text([("t", "Ts", "Value"), *rows], channel="Value")
    assert_allclose(curves["time"], range(72))


@pytest.mark.parametrize("time", [None, "To date"])
def test_an_intervals_date_and_clock_are_of_the_same_end(time, read_text):
    ends = TIMES + pd.Timedelta("1h")
    rows = zip(*(own.strftime("%Y-%m-%d,%H:%M") for own in (TIMES, ends)), VALUES, strict=True)
    curves = read_text([["From date,From time,To date,To time,kWh"], *rows], cut="day", time=time)
    assert_allclose(curves["signal"], VALUES.reshape(3, 24))


@pytest.mark.parametrize("form", ["%Y%m%d:%H%M", "%Y%m%dT%H%M%SZ", "%Y%m%d %H:%M"])
def test_moments_without_marks_in_their_dates(form, read_text):
    rows = zip(TIMES.strftime(form), VALUES, strict=True)
    assert_allclose(read_text([("time", "wind"), *rows])["time"] == TIMES, True)


def test_a_wide_summary_above_a_log_does_not_hide_its_header(read_text):
    summary = [["Who", *(f"mean {n}" for n in "abcdefghijk")], ["Ann", *range(11)]]
    rows = zip(STEPS, 20 * VALUES, VALUES[::-1], strict=True)
    curves = read_text([*summary, ("Time", "Force (kg)", "Reach (cm)"), *rows])
    assert curves["channel"].to_numpy().tolist() == ["Force (kg)", "Reach (cm)"]


def test_a_wide_record_above_a_title_is_no_header(read_text):
    record = [("Path", "File", "Date", "Sample"), ("runs", "a.D", "4 Sep 2019", "blank"), ["TIC"]]
    curves = read_text([*record, *zip(STEPS, VALUES, strict=True)])
    assert_allclose(curves["signal"], [VALUES])


def test_ids_in_merged_cells_need_no_second_column(read_text):
    rows = [("" if i % 12 else f"p{i}", i // 12 + 0.5, i % 12, v) for i, v in enumerate(VALUES)]
    curves = read_text([("patient", "bmi", "week", "alt"), *rows])
    assert curves["curve"].to_numpy().tolist() == [f"p{i}" for i in range(0, 72, 12)]


def test_a_table_in_the_footer_of_a_long_run_is_left_out(read_text):
    times = np.arange(6500) / 64
    rows = [("", time, round(np.cos(time / 50), 5)) for time in times]
    footer = [
        ("Standard", "Expected", "Found"),
        *((metal, 300.5, 301) for metal in ("Ni", "Fe", "Co")),
    ]
    curves = read_text([("", "Time", "Weight"), *rows, [], ["Calibration"], *footer, ["End"]])
    assert_allclose(curves["time"], times)
