"""Tables whose axis runs down a column: one curve a column, or one reading a row."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from fdacore.compute.arrays import Ints
from fdacore.errors import InputError, listed
from fdacore.reading import cells, names
from fdacore.reading.columns import (
    TIME_ROLES,
    Columns,
    a_row_of_each,
    filled_down,
    load_columns,
    rows_have_places,
    series_of,
    timeline,
)
from fdacore.reading.dates import past_midnight
from fdacore.reading.extract.frame import Frame
from fdacore.reading.parts import (
    Array,
    Axis,
    Block,
    Channel,
    Column,
    Part,
    Readings,
    as_text,
    join_blocks,
)
from fdacore.reading.summary import Log
from fdacore.reading.units import canonical

IN_COLUMNS = "one curve a column"
_PAIRS = "pairs of axis and value columns"
_MAX_CHANNELS = 100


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
    if len(frame.of("axis", "date")) > 1:
        return _pairs(frame, columns, log)
    signal = frame.of("signal")
    every, timed = [columns[place] for place in signal], frame.of(*TIME_ROLES)
    columns, times, axis = placed(frame, columns, timed, signal, log)
    if len(times) < len(every[0].data):
        rows_have_places(every, [columns[place] for place in signal], frame.titles[timed[0]])
    if spec.layout == "long" or frame.of("id", "channel"):
        for place in frame.of("channel"):  # Not the words of a footer.
            codes, used = pd.factorize(columns[place].coded[0])
            levels = as_text(columns[place].coded[1][used]).astype(object)
            columns[place] = Column(columns[place].name, codes, levels)
        return [long_part(frame, columns, times, axis, log)]
    for place in frame.of("number", "text"):
        log.leave_unused(frame.titles[place])
    block = Block(np.stack([columns[p].data for p in signal])[:, None], *_described(frame, signal))
    return [_in_columns(frame, block, times, axis, log)]


def placed(
    frame: Frame, columns: Columns, timed: list[int], signal: list[int], log: Log
) -> tuple[Columns, Ints, Axis]:
    """The rows that have a place on the axis, as blank lines, totals and footers do not."""
    spec, n_rows = frame.spec, len(columns[signal[0]].data)
    if not timed:
        log.note("No column gives an axis, so the points are numbered.")
        series = series_of([columns[p] for p in frame.of("id", "channel")], n_rows)
        counts = pd.Series(series).groupby(series).cumcount().to_numpy()
        return columns, counts, Axis.counting(counts.max() + 1)
    parts = {str(frame.roles[place]): columns[place] for place in timed}
    times, axis = timeline(parts, spec.axis, spec.decimal, spec.dates)
    axis, title = replace(axis, stamps=spec.stamps or axis.stamps), frame.titles[timed[0]]
    keep = ~pd.isna(axis.values)[times]
    for column in list(columns.values())[:2]:
        keep[-1] &= column.texts is None or not re.match(names.TOTAL_ROW, str(column.at(-1)))
    if not keep.any():
        raise InputError(f"column {title!r} holds no axis values. Name another with --time.")
    if not keep.all():
        # Beside longer curves, a short one ends in blank cells.
        has_values = np.logical_or.reduce([columns[place].known() for place in signal])
        is_lost = ~keep & (has_values | (len(frame.of("axis", "date")) == 1))
        log.drop(is_lost.sum(), "row", f"a total, or with no number or time in {title!r}")
        columns, times = (
            {place: column.take(keep) for place, column in columns.items()},
            times[keep],
        )
    is_used = np.bincount(times, minlength=len(axis.values)) > 0
    return columns, (np.cumsum(is_used) - 1).astype(np.int32)[times], axis.take(is_used)


def _in_columns(frame: Frame, block: Block, times: Ints, axis: Axis, log: Log) -> Part:
    # A run that was stopped early leaves rows with time 0 and no values.
    is_unused = np.isnan(block.values).all(axis=(0, 1))
    if is_unused.any() and (is_unused := is_unused & pd.Index(times).duplicated()).any():
        log.drop(is_unused.sum(), "row", "with no values, at a time that came before")
        block, times = replace(block, values=block.values[..., ~is_unused]), times[~is_unused]
    axis = axis.take(times)
    axis = past_midnight(axis) if axis.units == "h" and not axis.long_name else axis
    return Part(IN_COLUMNS, axis, [block], (frame.channel(frame.of("signal")),))


def _pairs(frame: Frame, columns: Columns, log: Log) -> list[Part]:
    """Curves that lie on the nearest axis column to their left."""
    axes, signal = np.array(frame.of("axis", "date")), np.array(frame.of("signal"))
    owners = axes[np.maximum(np.searchsorted(axes, signal) - 1, 0)]
    values = np.stack([columns[place].data for place in signal])[:, None]
    whole = Block(values, *_described(frame, list(signal), list(owners)))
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


def _described(
    frame: Frame, places: list[int], owners: list[int] | None = None
) -> tuple[Array | None, dict[str, Array]]:
    """The ids and facts that header rows give to columns. A name may stand over its axis."""
    spec, timed = frame.spec, frame.of(*TIME_ROLES)

    def over(number: int) -> Array:
        row = frame.table.row(number)
        return np.where(row[places] == "", row[owners], row[places]) if owners else row[places]

    facts = {}
    has_captions = [timed and not owners and n != spec.names_row for n in spec.fact_rows]
    rows = zip(spec.fact_rows, has_captions, strict=True)
    captions = [frame.table.row(number)[timed[0]] if has else "" for number, has in rows]
    headers = spec.header_rows
    titles = [
        own or f"header {headers.index(n) + 1}"
        for own, n in zip(captions, spec.fact_rows, strict=True)
    ]
    wanted = frame.reading.known
    for number, title in zip(spec.fact_rows, names.distinct(titles), strict=True):
        name = next((name for name in wanted if names.plain(name) == names.plain(title)), title)
        text = pa.array(over(number), pa.string())
        numbers = cells.to_numbers(text, spec.decimal)
        is_text = (np.isnan(numbers) & ~cells.is_missing(text)).any() or np.isnan(numbers).all()
        facts[name] = over(number) if is_text or name in frame.reading.classes else numbers
    return over(spec.id_row) if spec.id_row else None, facts


def long_part(frame: Frame, columns: Columns, times: Ints, axis: Axis, log: Log) -> Part:
    """Rows under ids. The value columns are channels or, in the layout `columns`, curves."""
    signal, key_places = frame.of("signal"), frame.of("id")
    keys = [filled_down(columns[place]) for place in key_places]
    for key, place in zip(keys, key_places, strict=True):
        if key is not columns[place]:
            log.note(f"Blank cells of {key.name} take the value above them.")
    columns = columns | dict(zip(key_places, keys, strict=True))
    series, ids = series_of(keys, len(times)), None
    for key in keys:
        text = as_text(key.at(a_row_of_each(series))).astype(object)
        ids = text if ids is None else ids + " " + text
    kept = frame.of("number", "text", "unit") + (key_places if len(keys) > 1 else [])
    for place in {*key_places} - frame.labels:
        columns[place] = _as_numbers(columns[place])
    beside = tuple(replace(columns[place], name=name) for place, name in frame.kept(kept))
    readings = Readings(series, times, [columns[p].data for p in signal], ids, {}, beside)
    channels = [frame.channel([place]) for place in signal]
    rows = np.arange(len(times)) if frame.spec.layout == "columns" else None
    if rows is not None:
        rows, channels = np.tile(rows, len(signal)), [frame.channel(signal)]
        readings = _side_by_side(readings, rows, *_described(frame, signal))
    pivot, unit = (
        next((columns[p] if rows is None else columns[p].take(rows) for p in frame.of(role)), None)
        for role in ("channel", "unit")
    )
    values, channels = _pivoted(readings.values, channels, pivot, frame.spec.channels, log)
    if unit is not None:
        channels = [_with_units(one, unit, v) for one, v in zip(channels, values, strict=True)]
    unique = names.distinct([channel.name for channel in channels])
    named = tuple(replace(one, name=name) for one, name in zip(channels, unique, strict=True))
    return Part("long table", axis, replace(readings, values=values), named)


def _as_numbers(key: Column) -> Column:
    """An id column such as a dose, as numbers if it loses nothing so."""
    if key.texts is None:
        return key
    text = pa.array(key.texts, pa.string())
    is_plain = cells.matches(text, r"^(-?(0|[1-9]\d{0,14})(\.\d+)?)?$").all()
    return Column(key.name, cells.to_numbers(text, "point")[key.data]) if is_plain else key


def _side_by_side(
    readings: Readings, rows: Array, titles: Array | None, facts: dict[str, Array]
) -> Readings:
    """One series for each value column of each series."""
    n_columns, n_series = len(readings.values), readings.n_series
    titles = np.arange(1, n_columns + 1).astype(str).astype(object) if titles is None else titles
    ids = np.tile(titles, n_series)
    if readings.ids is not None and n_series > 1:
        ids = np.repeat(readings.ids, n_columns) + " " + ids
    series = readings.series[rows] * n_columns + np.repeat(range(n_columns), len(readings.series))
    facts = {name: np.tile(values, n_series) for name, values in facts.items()}
    beside = tuple(column.take(rows) for column in readings.beside)
    values = [np.concatenate(readings.values)]
    return Readings(series, readings.times[rows], values, ids, facts, beside)


def _pivoted(
    values: list[Array],
    channels: list[Channel],
    pivot: Column | None,
    asked: tuple[str, ...],
    log: Log,
) -> tuple[list[Array], list[Channel]]:
    """A channel for each value column under each name in the `pivot` column."""
    if pivot is None:
        return values, channels
    codes, distinct = pivot.coded
    present = {name or "unnamed": code for code, name in enumerate(distinct)}
    found = sorted(present)
    wanted = [found[names.require("channel", name, found)] for name in asked] or found
    if len(wanted) > _MAX_CHANNELS:
        raise InputError(
            f"column {pivot.name!r} would make {len(found):,} channels. "
            f"If it names curves, give --id {pivot.name!r}; else pick some with --channel."
        )
    is_wanted = np.isin(codes, [present[name] for name in wanted])
    log.drop((~is_wanted).sum(), "row", "of a channel that was not chosen")
    titles = [
        (name if len(channels) == 1 else f"{name} {one.name}", one.units)
        for name in wanted
        for one in channels
    ]
    return (
        [np.where(codes == present[name], own, np.nan) for name in wanted for own in values],
        [Channel(title, names.bracketed(title) or units, title) for title, units in titles],
    )


def _with_units(channel: Channel, unit: Column, values: Array) -> Channel:
    found = sorted(set(as_text(unit.coded[1])[pd.unique(unit.coded[0][~np.isnan(values)])]) - {""})
    if len(known := {canonical(text).lower() for text in found} - {""}) > 1:
        raise InputError(
            f"{channel.name} comes in {listed(sorted(known))}. Convert it to one of them, or give "
            f"--channel {unit.name!r} to make a channel of each."
        )
    return replace(channel, units=str(found[0])) if len(found) == 1 else channel
