"""Spellings of text, numbers and dates."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from fdacore.errors import InputError
from fdacore.reading.api import read
from fdacore.reading.formats.table import HEAD_ROWS


def series(times, values, delimiter=";"):
    rows = [("time", "load"), *zip(times, values, strict=True)]
    return "\n".join(delimiter.join(map(str, row)) for row in rows)


@pytest.mark.parametrize(
    "spelt",
    [
        ["1.234,5", "-0,25", "12.000"],
        ["1,234.5", "-0.25", "12,000"],
        ["1 234,5", "\N{MINUS SIGN}0,25", "12\xa0000"],
        ["1'234.5", "-.25", "1.2E4"],
        [' "1234,5"', "-2,5e-1 ", "+12000"],
    ],
)
def test_decimal_and_thousands_marks(spelt, read_text):
    assert_allclose(read_text(series([0, 1, 2], spelt))["signal"], [[1234.5, -0.25, 12000]])


def test_a_mark_that_could_be_either_needs_an_option(read_text):
    text = series([0, 1, 2], ["987", "1.023", "1.150"])
    with pytest.raises(InputError, match="--decimal point or --decimal comma"):
        read_text(text)
    assert_allclose(read_text(text, decimal="comma")["signal"], [[987, 1023, 1150]])
    assert_allclose(read_text(text, decimal="point")["signal"], [[987, 1.023, 1.15]])


@pytest.mark.parametrize(
    ("mark", "n_counted"),
    [("", 0), ("NA", 0), ("-", 0), ("?", 0), ("-9999", 1), ("inf", 1), ("#DIV/0!", 1), ("OVER", 1)],
)
def test_a_missing_value_is_not_zero(mark, n_counted, read_text, summary):
    curves = read_text(f"id,1,2,3\na,1,5,3\nb,{mark},4,2\nc,1,7,2\n")
    assert curves["signal"][:, 0].mean() == 1
    assert summary(curves).n_missing == 1
    assert sum(dropped.count for dropped in summary(curves).dropped) == n_counted


def test_a_users_own_missing_mark(read_text):
    assert_allclose(
        read_text(series([0, 1, 2], [4, -1, 6]), missing="-1")["signal"], [[4, np.nan, 6]]
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(encoding, write):
    text = "Probe;Größe;1;2;3\r\nMüller;groß;1,5;2;1\r\nKäse;klein;3;4;2\r\n"
    curves = read(write(text, encoding=encoding))
    assert list(curves["curve"].values) == ["Müller", "Käse"]
    assert list(curves["Größe"].values) == ["groß", "klein"]


@pytest.mark.parametrize(
    "text",
    [
        "# x y\n  400   0.5\n  402   0.7\n  404   0.6\n",
        "x|y\n400|0.5\n402|0.7\n404|0.6\n",
        "sep=;\nx;y;\n400;0,5;\n402;0,7;\n404;0,6;\n",
        "Pixels: 3\n>>>Begin<<<\n400\t0.5\n402\t0.7\n404\t0.6\n>>>End<<<\n",
        '"x" "y"\n"1" 400 0.5\n"2" 402 0.7\n"3" 404 0.6\n',
    ],
)
def test_delimiters(text, read_text):
    curves = read_text(text)
    assert_allclose(curves["signal"], [[0.5, 0.7, 0.6]])
    assert_allclose(curves["x"], [400, 402, 404])


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M", "%d/%m/%y %H:%M"),
        *("%m/%d/%Y %I:%M %p", "%d-%b-%Y %H:%M", "%b %d, %Y %I:%M %p", "%Y%m%d%H"),
    ],
)
def test_date_spellings(form, read_text):
    times = pd.date_range("2024-02-11", periods=12, freq="6h")
    assert_array_equal(read_text(series(times.strftime(form), np.arange(12) / 8))["time"], times)


def test_offsets_give_utc(read_text):
    curves = read_text(series(["2024-01-01T05:30+05:30", "2023-12-31 20:00-0500"], [1.5, 2]))
    assert_array_equal(curves["time"], pd.date_range("2024-01-01", periods=2, freq="h"))


def test_dates_that_could_be_either_need_an_option(read_text):
    text = series(["01/02/2024", "01/03/2024", "01/04/2024"], [1.5, 2, 3])
    with pytest.raises(InputError, match=r"01/02/2024.*--dates day-first"):
        read_text(text)
    assert list(read_text(text, dates="day-first")["time"].dt.month) == [2, 3, 4]
    assert list(read_text(text, dates="month-first")["time"].dt.day) == [2, 3, 4]


@pytest.mark.parametrize("options", [{"layuot": "rows"}, {"cut": "month"}, {"target": 3}])
def test_a_wrong_option_is_refused_by_name(options, read_text):
    with pytest.raises(InputError, match=f"^{next(iter(options))}:"):
        read_text("1,2,3", **options)


CELLS = st.sampled_from(
    ["", "id", "time", "a", "1", "2", "3", "0.5", "1,5", "NA", "12:30", "2024-01-31", '"', "wl1"]
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(rows=st.lists(st.lists(CELLS, max_size=6), max_size=8))
def test_any_table_is_read_or_refused(rows, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(map(";".join, rows)))
    try:
        signal = read(path)["signal"]
    except InputError as error:
        assert path.name in str(error)
    else:
        axis = signal[signal.dims[-1]].values
        assert signal.size and (axis[1:] > axis[:-1]).all()


@pytest.mark.parametrize("late", [["1,234", "0,5"], ["1.234", "0.5"]])
def test_decimals_that_start_after_the_head(late, read_text):
    curves = read_text(series(range(HEAD_ROWS + 2), [0] * HEAD_ROWS + late))
    assert_allclose(curves["signal"][0, -2:], [1.234, 0.5])


def test_a_stray_decimal_does_not_settle_a_column_of_thousands(read_text):
    text = "Version;2.1\n" + series(range(9), ["987", "1.023", "1.150"] * 3)
    with pytest.raises(InputError, match="--decimal"):
        read_text(text)
