"""Long tables, whose rows are readings under an id."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from fdacore.compute.arrays import Ints
from fdacore.errors import InputError, listed
from fdacore.reading import cells, names, units
from fdacore.reading.columns import (
    Columns,
    a_row_of_each,
    series_of,
)
from fdacore.reading.extract.frame import Frame, header_facts, joined_ids
from fdacore.reading.parts import (
    Array,
    Axis,
    Channel,
    Column,
    Part,
    Readings,
    as_written,
)
from fdacore.reading.summary import Log

_MAX_CHANNELS = 100


def long_part(frame: Frame, columns: Columns, times: Ints, axis: Axis, log: Log) -> Part:
    """Rows under ids. The value columns are channels or, in the layout `columns`, curves."""
    signal, key_places = frame.of("signal"), frame.of("id")
    for marks in (columns[place].data for place in frame.placeholders if place in columns):
        for place in signal:
            is_marked = (marks == 1) & columns[place].known()
            log.drop(is_marked.sum(), "value", "marked as missing by MDV")
            measured = np.where(is_marked, np.nan, columns[place].data)
            columns = columns | {place: replace(columns[place], data=measured)}
    keys, columns = [columns[place] for place in key_places], dict(columns)
    series = series_of(keys, len(times))
    ids = joined_ids([as_written(key.at(a_row_of_each(series))).astype(object) for key in keys])
    kept = frame.of("number", "text", "unit") + (key_places if len(keys) > 1 else [])
    for place in {*key_places} - frame.labels:
        columns[place] = _as_numbers(columns[place])
    beside = tuple(replace(columns[place], name=name) for place, name in frame.kept(kept))
    readings = Readings(series, times, [columns[p].data for p in signal], ids, {}, beside)
    channels = [frame.channel([place]) for place in signal]
    rows = np.arange(len(times)) if frame.spec.layout == "columns" else None
    if rows is not None:
        rows, channels = np.tile(rows, len(signal)), [frame.channel(signal)]
        readings = _side_by_side(readings, rows, *header_facts(frame))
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
        [Channel(title, names.bracketed(title) or unit, title) for title, unit in titles],
    )


def _with_units(channel: Channel, unit: Column, values: Array) -> Channel:
    found = sorted(
        set(as_written(unit.coded[1])[pd.unique(unit.coded[0][~np.isnan(values)])]) - {""}
    )
    if len(known := {units.canonical(text).lower() for text in found} - {""}) > 1:
        raise InputError(
            f"{channel.name} comes in {listed(sorted(known))}. Convert it to one of them, or give "
            f"--channel {unit.name!r} to make a channel of each."
        )
    return replace(channel, units=str(found[0])) if len(found) == 1 else channel
