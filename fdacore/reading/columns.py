"""The columns of a table whose axis runs down, loaded whole and compactly, and their times."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fdacore.compute.arrays import Floats, Ints
from fdacore.errors import InputError
from fdacore.reading import cells, dates
from fdacore.reading.labels import captioned, read_labels
from fdacore.reading.parts import Array, Axis, Column
from fdacore.reading.summary import Log

Columns = dict[int, Column]
"""By their places in the table."""

DATE_PARTS = ("year", "month", "day")
PERIOD_HOURS = {"day-of-year": 24, "half-hour": 1 / 2, "quarter-hour": 1 / 4}
_CLOCK_HOURS = {"clock": 1, "hhmm": 1, "minute": 1 / 60, "second": 1 / 3600}
TIME_ROLES = ("axis", "date", *DATE_PARTS, *PERIOD_HOURS, *_CLOCK_HOURS)


def load_columns(
    batches: Iterable[pa.Table],
    titles: Sequence[str],
    numeric: list[int],
    textual: list[int],
    decimal: str,
    missing: Sequence[str],
    log: Log,
) -> Columns:
    matrices = []
    coded: dict[int, list[pa.Array]] = {place: [] for place in textual}
    for batch in batches:
        matrices.append(cells.number_matrix(batch, numeric, decimal, missing, log)[0].T)
        for place, chunks in coded.items():
            chunks.append(pc.dictionary_encode(batch[place].combine_chunks(), "encode"))
    if not sum(matrix.shape[1] for matrix in matrices):
        raise InputError("it has a header, but no values below it.")
    matrix = np.concatenate(matrices, axis=1) if matrices[1:] else matrices[0]
    columns = {p: Column(titles[p], values) for p, values in zip(numeric, matrix, strict=True)}
    columns |= {place: _text_column(titles[place], chunks) for place, chunks in coded.items()}
    return dict(sorted(columns.items()))


def _text_column(name: str, chunks: list[pa.Array]) -> Column:
    """Join batches that each have codes of their own. Only distinct cells are ever tidied."""
    texts = [np.append(cells.facts(chunk.dictionary), "") for chunk in chunks]
    codes, distinct = pd.factorize(np.concatenate(texts))
    recodings = np.split(codes.astype(np.int32), np.cumsum([len(text) for text in texts]))
    data = [
        recoding.take(pc.fill_null(chunk.indices.cast(pa.int32()), -1).to_numpy())
        for recoding, chunk in zip(recodings, chunks, strict=False)
    ]
    return Column(name, np.concatenate(data), distinct)


def combine(first: Ints, second: Ints) -> Ints:
    """One code for each pair of codes, numbered in order of appearance."""
    pairs = first.astype(np.int64) * (int(second.max()) + 1) + second
    return numbered(pairs)[0]


def numbered(keys: Ints, sort: bool = False) -> tuple[Ints, Ints]:
    """`pd.factorize`, which need look at each stretch of equal keys only once."""
    if 4 * len(run_starts(keys[:1000])) > 1000:
        codes, distinct = pd.factorize(keys, sort=sort)
        return codes.astype(np.int32), distinct
    starts = run_starts(keys)
    codes, distinct = pd.factorize(keys[starts], sort=sort)
    return codes.astype(np.int32).repeat(np.diff(starts, append=len(keys))), distinct


def run_starts(codes: Ints) -> Ints:
    """Where each stretch of equal codes starts."""
    is_start = np.ones(len(codes), dtype=bool)
    np.not_equal(codes[1:], codes[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def count_pairs(first: Ints, second: Ints) -> int:
    """How many different pairs of codes there are."""
    pairs = first.astype(np.int64) * (int(second.max()) + 1) + second
    if pairs.max() > 8 * len(pairs):
        return 1 + int(np.count_nonzero(np.diff(np.sort(pairs))))
    seen = np.zeros(pairs.max() + 1, dtype=bool)
    seen[pairs] = True
    return int(seen.sum())


def a_row_of_each(codes: Ints) -> Ints:
    """The last."""
    rows = np.zeros(int(codes.max()) + 1, dtype=np.int64)
    ends = np.append(run_starts(codes)[1:], len(codes)) - 1
    rows[codes[ends]] = ends
    return rows


def filled_down(column: Column) -> Column:
    """Blanks filled from above if they are the rule, as in merged cells."""
    if column.texts is not None and (column.texts != "").all():
        return column
    known = column.known()
    if 2 * np.count_nonzero(known) > len(known) or not known[0]:
        return column
    return column.take(np.maximum.accumulate(np.where(known, np.arange(len(known)), 0)))


def series_of(keys: Sequence[Column], n_rows: int) -> Ints:
    """For each row, its series under these id columns."""
    codes = [key.coded[0] for key in keys]
    return reduce(combine, codes[1:], numbered(codes[0])[0]) if keys else np.zeros(n_rows, np.int32)


def rows_have_places(every: list[Column], placed: list[Column], time_name: str) -> None:
    """Refuse if many rows of values would be lost for want of a time."""
    n_rows, n_kept = (
        np.logical_or.reduce([c.known() for c in own]).sum() for own in (every, placed)
    )
    if n_rows - n_kept > max(6, n_rows / 4):
        raise InputError(
            f"{n_rows - n_kept:,} of {n_rows:,} rows of values have no number or time in "
            f"{time_name!r}. Name the axis column with --time. If it has a grid of rows for each "
            "reading, the table has no one layout: export it with one reading a row."
        )


def timeline(
    parts: Mapping[str, Column],
    caption: str,
    decimal: str,
    order: str | None,
    from_zero: Sequence[str] = (),
) -> tuple[Ints, Axis]:
    """Each row's code into an axis that may have missing places, from its columns by role."""
    codes, axis = _timeline(parts, caption, decimal, order, from_zero)
    if pd.isna(axis.values).all():
        title = next(iter(parts.values())).name
        raise InputError(f"column {title!r} holds no axis values. Name another with --time.")
    return codes, axis


def _timeline(
    parts: Mapping[str, Column],
    caption: str,
    decimal: str,
    order: str | None,
    from_zero: Sequence[str],
) -> tuple[Ints, Axis]:
    if "date" in parts and len(parts) > 1:
        parts = {**parts, "date": filled_down(parts["date"])}
    codes, *others = (column.coded[0] for column in parts.values())
    for other in others:
        codes = combine(codes, other)
    rows = a_row_of_each(codes)
    axes = {
        role: _places(column, role == "date", decimal, order).take(column.coded[0][rows])
        for role, column in parts.items()
    }
    if len(axes) == 1 and axes.keys() <= {"axis", "date"}:
        return codes, captioned(next(iter(axes.values())), caption)
    values = {role: axis.values for role, axis in axes.items()}
    if dated := [role for role, axis in axes.items() if axis.is_calendar and role != "date"]:
        raise InputError(f"column {parts[dated[0]].name!r} holds dates, and not a part of one.")
    if "date" in axes and axes["date"].is_calendar:
        days = values["date"]
    elif "year" in axes:
        days = dates.assemble(*(values.get(role, np.ones(len(rows))) for role in DATE_PARTS))
    else:
        raise InputError("a clock, day or month needs a `date` or `year` column, and no `axis`.")
    if "hhmm" in values:
        values["hhmm"] = values["hhmm"] // 100 + values["hhmm"] % 100 / 60
    clock: Floats = np.zeros(len(rows))
    for role in values.keys() & _CLOCK_HOURS.keys():
        clock = clock + values[role] * _CLOCK_HOURS[role]
    is_end = np.fmax.reduce(clock) >= 24 and np.fmin.reduce(clock) > 0
    for role in values.keys() & PERIOD_HOURS.keys():
        first = 0 if role in from_zero or np.fmin.reduce(values[role]) == 0 else 1
        clock = clock + (values[role] - first) * PERIOD_HOURS[role]
    return codes, Axis(days + dates.duration(clock), "time", stamps="end" if is_end else None)


def _numbers(texts: Array, decimal: str) -> Floats:
    numbers, is_given = np.full(len(texts), np.nan), texts != ""
    numbers[is_given] = cells.to_numbers(pa.array(texts[is_given], pa.string()), decimal)
    return numbers


def _places(column: Column, are_dates: bool, decimal: str, order: str | None) -> Axis:
    """The number, hour or moment that each of a column's distinct cells stands for."""
    distinct = column.coded[1]
    if column.texts is not None:
        is_text = np.isnan(_numbers(distinct[:: 1 + len(distinct) // 10_000], decimal)).mean() > 0.5
        if is_text and (axis := dates.moments(distinct, order)):
            return axis
        numbers = _numbers(distinct, decimal)
        labels = read_labels(distinct, decimal, order) if is_text else None
        if labels and not labels.axis.is_calendar and 2 * len(labels.cells) >= len(distinct) - 1:
            numbers = np.full(len(distinct), np.nan)
            numbers[next(iter(labels.places.values()))] = labels.axis.values
            return replace(labels.axis, values=numbers)
        if 2 * np.isnan(numbers).sum() > len(numbers) + 1:
            example = next((text for text in distinct[np.isnan(numbers)] if text), "")
            raise InputError(
                f"column {column.name!r} holds {example[:40]!r}, which is no number, date or time. "
                "Write dates as 2024-01-31 13:00, or name the axis column with --time."
            )
        distinct = numbers
    return (dates.coded_dates(distinct, True) if are_dates else None) or Axis(distinct)
