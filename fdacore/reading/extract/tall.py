"""Tables whose axis runs down the rows."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Bools, Ints
from fdacore.errors import InputError
from fdacore.reading import names
from fdacore.reading.columns import (
    TIME_ROLES,
    Columns,
    filled_down,
    load_columns,
    rows_have_places,
    series_of,
    timeline,
)
from fdacore.reading.dates import past_midnight
from fdacore.reading.extract.frame import Frame, header_facts, owners_of
from fdacore.reading.extract.long import long_part
from fdacore.reading.parts import (
    Axis,
    Block,
    Column,
    Part,
    as_written,
    join_blocks,
)
from fdacore.reading.summary import Log

IN_COLUMNS = "one curve a column"
_PAIRS = "pairs of axis and value columns"


def read_tall(frame: Frame, columns: Columns | None, log: Log) -> list[Part]:
    """The table's curves. `columns` may hold its columns, if they were loaded for inference."""
    spec = frame.spec
    numeric, textual = frame.numeric, frame.textual
    if columns:  # Ids are text. If they were judged as numbers, and might differ so, load again.
        numeric, is_cheap = [], frame.table.is_whole
        keys = {p: columns[p] for p in frame.of("id", "channel") if p in columns}
        textual = [
            p for p, c in keys.items() if c.texts is None and (is_cheap or (c.data % 1).any())
        ]
    if numeric or textual:
        parsing = spec.decimal, frame.reading.missing, log
        columns = (columns or {}) | load_columns(
            frame.batches(numeric), frame.titles, numeric, textual, *parsing
        )
    assert columns
    signal, timed, axes = frame.of("signal"), frame.of(*TIME_ROLES), frame.of("axis", "date")
    if len(axes) > 1:
        return _pairs(frame, columns, sorted(axes), log)
    every = [columns[place] for place in signal]
    columns, times, axis = placed(frame, columns, timed, signal, log)
    if len(times) < len(every[0].data):
        rows_have_places(every, [columns[place] for place in signal], frame.titles[timed[0]])
    for place in frame.of("id"):
        if (key := filled_down(columns[place])) is not columns[place]:
            log.note(f"Blank cells of {key.name} take the value above them.")
            columns = columns | {place: key}
    if spec.layout == "long" or frame.of("id", "channel"):
        for place in frame.of("channel"):  # Not the words of a footer.
            codes, used = pd.factorize(columns[place].coded[0])
            levels = as_written(columns[place].coded[1][used]).astype(object)
            columns[place] = Column(columns[place].name, codes, levels)
        return [long_part(frame, columns, times, axis, log)]
    for place in frame.of("number", "text"):
        log.leave_unused(frame.titles[place])
    block = Block(np.stack([columns[p].data for p in signal])[:, None], *header_facts(frame))
    return [_in_columns(frame, block, times, axis, log)]


def placed(
    frame: Frame, columns: Columns, timed: list[int], signal: list[int], log: Log
) -> tuple[Columns, Ints, Axis]:
    """The rows that have a place on the axis, as blank lines, totals and footers do not."""
    spec, n_rows = frame.spec, len(columns[signal[0]].data)
    if not timed:
        log.note("No column gives an axis, so the points are numbered.")
        series = series_of([filled_down(columns[p]) for p in frame.of("id", "channel")], n_rows)
        counts = pd.Series(series).groupby(series).cumcount().to_numpy()
        return columns, counts, Axis.counting(counts.max() + 1)
    parts = {str(frame.roles[place]): columns[place] for place in timed}
    times, axis = timeline(parts, spec.axis, spec.decimal, spec.dates, frame.counted_from_zero)
    axis, title = replace(axis, stamps=spec.stamps or axis.stamps), frame.titles[timed[0]]
    keep = ~pd.isna(axis.values)[times]
    for column in list(columns.values())[:2]:
        keep[-1] &= column.texts is None or not re.match(names.TOTAL_ROW, str(column.at(-1)))
    if not keep.all():
        # Beside longer curves, a short one ends in blank cells.
        has_values = np.logical_or.reduce([columns[place].known() for place in signal])
        is_lost = ~keep & (has_values | (len(frame.of("axis", "date")) == 1))
        log.drop(is_lost.sum(), "row", f"a total, or with no number or time in {title!r}")
    if not (keep := without_strays(frame, columns, keep, log)).any():
        raise InputError("it has a total or notes, but no readings.")
    if not keep.all():
        columns, times = {p: column.take(keep) for p, column in columns.items()}, times[keep]
    is_used = np.bincount(times, minlength=len(axis.values)) > 0
    return columns, (np.cumsum(is_used) - 1).astype(np.int32)[times], axis.take(is_used)


def without_strays(frame: Frame, columns: Columns, keep: Bools, log: Log) -> Bools:
    """The rows to `keep`, less those with no value and no id, such as a note of a meal."""
    if not (frame.of("id") and frame.has_whole_rows) or len(frame.of("axis", "date")) > 1:
        return keep
    is_stray = keep.copy()
    for place in frame.of("signal", "id"):
        if not (is_stray := is_stray & ~columns[place].known()).any():
            return keep
    log.drop(is_stray.sum(), "row", "with no value and no id")
    return keep & ~is_stray


def _in_columns(frame: Frame, block: Block, times: Ints, axis: Axis, log: Log) -> Part:
    # A run that was stopped early leaves rows with time 0 and no values.
    is_unused = np.isnan(block.values).all(axis=(0, 1))
    if is_unused.any() and (is_unused := is_unused & pd.Index(times).duplicated()).any():
        log.drop(is_unused.sum(), "row", "with no values, at a time that came before")
        block, times = replace(block, values=block.values[..., ~is_unused]), times[~is_unused]
    axis = axis.take(times)
    axis = past_midnight(axis) if axis.units == "h" and not axis.long_name else axis
    return Part(IN_COLUMNS, axis, [block], (frame.channel(frame.of("signal")),))


def _pairs(frame: Frame, columns: Columns, axes: list[int], log: Log) -> list[Part]:
    """Curves that lie on the nearest axis column to their left."""
    signal = np.array(frame.of("signal"))
    owners = np.array(owners_of(frame.of("signal"), axes))
    whole = Block(np.empty((len(signal), 1, 0)), *header_facts(frame))
    groups: list[tuple[Part, list[Block]]] = []
    for owner in np.unique(owners):
        own = list(signal[owners == owner])
        kept, times, axis = placed(frame, {p: columns[p] for p in (owner, *own)}, [owner], own, log)
        block = whole.take(owners == owner)
        block = replace(block, values=np.stack([kept[place].data for place in own])[:, None])
        part = replace(_in_columns(frame, block, times, axis, log), layout=_PAIRS)
        if not (groups and np.array_equal(groups[-1][0].axis.values, part.axis.values)):
            groups.append((part, []))
        groups[-1][1].extend(part.blocks)
    return [replace(part, curves=[join_blocks(blocks)]) for part, blocks in groups]
