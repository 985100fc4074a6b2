"""Tables with several columns for each meter."""

import numpy as np
import pandas as pd
import pytest

import fdacore
from fdacore.errors import InputError

TIMES = pd.date_range("2024-01-01", periods=72, freq="h", name="time")


def table(titles):
    random, day = np.random.default_rng(0), 2 + np.sin(np.arange(72) / 4)
    return pd.DataFrame({title: (day + random.random(72)).round(3) for title in titles}, TIMES)


@pytest.mark.parametrize(
    ("form", "kinds", "pattern"),
    [
        ("M{n}_{kind}", ("kWh", "kvarh"), "*_kWh"),
        ("{kind}_{n}", ("P", "Q"), "P_*"),
        ("Flat {n} [{kind}]", ("kW", "kvar"), "* [kW]"),
        ("H0-{n}.{kind}", ("L1", "L2", "L3"), "*.L1"),
    ],
)
def test_the_question_names_a_pattern_that_reads_one_quantity(form, kinds, pattern):
    frame = table(form.format(n=n, kind=kind) for n in range(20) for kind in kinds)
    with pytest.raises(InputError) as asked:
        fdacore.read(frame, cut="day")
    assert str(asked.value).startswith("DataFrame table1: ")
    assert f"--channel {pattern!r}" in str(asked.value)
    days = frame.iloc[:, :: len(kinds)].to_numpy().T.reshape(-1, 24)
    others = [pattern.replace(kinds[0], kind) for kind in kinds[1:]]
    for options in ({"channel": [pattern]}, {"aside": others}):
        np.testing.assert_array_equal(fdacore.read(frame, cut="day", **options)["signal"], days)
    assert fdacore.read(frame, cut="day", layout="columns").sizes["curve"] == 3 * frame.shape[1]


@pytest.mark.parametrize("form", ["{region}_{n}", "meter {region}{n}", "{n}{region}"])
def test_meters_of_two_regions_get_no_question(form):
    frame = table(form.format(region=r, n=n) for r in ("north", "south") for n in range(10))
    assert fdacore.read(frame, cut="day").sizes["curve"] == 60


def test_a_pattern_picks_channels_of_a_long_table():
    frame = pd.concat({id: table(["lab_a", "lab_b", "pulse"]) for id in "ABC"}, names=["id"])
    curves = fdacore.read(frame.reset_index(), channel=["lab_*"])
    assert curves["channel"].to_numpy().tolist() == ["lab_a", "lab_b"]
