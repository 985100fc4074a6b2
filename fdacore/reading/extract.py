"""A table and its spec into curves. Nothing here is guessed."""

import re
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from fdacore.compute.arrays import Bools, Ints
from fdacore.errors import InputError, listed
from fdacore.reading import cells, names, units
from fdacore.reading.columns import (
    PERIOD_HOURS,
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
from fdacore.reading.formats.table import RowRange, Table
from fdacore.reading.labels import Labels, captioned, read_labels
from fdacore.reading.parts import (
    Array,
    Axis,
    Block,
    Channel,
    Column,
    Part,
    Partition,
    Partitioned,
    Readings,
    as_written,
    join_blocks,
)
from fdacore.reading.summary import Log
from fdacore.settings.reading import Reading
from fdacore.settings.spec import Role, TableSpec

IN_ROWS = "one curve a row"
_FOOTER = r"^[#*]|:( |$)|^[^\pL\pN]+$"
IN_COLUMNS = "one curve a column"
_PAIRS = "pairs of axis and value columns"
_MAX_CHANNELS = 100


def titles_of(table: Table, names_row: int | None, axis_row: int | None = None) -> list[str]:
    """Each column's name. Beside an axis, a cell such as `Time` is its caption sooner than one."""
    rows = zip(table.row(axis_row), table.row(names_row), strict=True)
    found = (other if other and names.is_caption(own) else own or other for own, other in rows)
    return [title or f"column {n}" for n, title in enumerate(found, 1)]


def scored_places(titles: Sequence[str], reading: Reading) -> dict[int, list[str]]:
    """Label and target columns, with the names that the options call them by.

    A label may yet come from a folder or a joined table, so it can be absent.
    """
    scored: dict[int, list[str]] = {}
    for name in reading.known:
        if (place := names.find(name, titles)) is not None:
            scored.setdefault(place, []).append(name)
    return scored


def owners_of(signal: list[int], axes: list[int]) -> list[int]:
    """With several axis columns, the nearest to the left of each curve; else the curve's own."""
    return [axes[max(0, bisect(axes, place) - 1)] for place in signal] if len(axes) > 1 else signal


class Frame:
    """Of the options, only the marks of missing values and the scored columns count here."""

    def __init__(self, table: Table, spec: TableSpec, reading: Reading) -> None:
        self.table, self.spec, self.reading = table, spec, reading
        self.titles = titles_of(table, spec.names_row, spec.axis_row)
        self.roles: dict[int, Role] = spec.roles(table.width)
        self.scored = scored_places(self.titles, reading)
        self.labels = {p for p, own in self.scored.items() if not {*own} & {*reading.target}}
        for place in self.scored:  # They never reach a fit, whatever a spec says.
            if self.roles.get(place, "unused") in ("signal", "unused"):
                self.roles[place] = "text" if place in self.labels else "number"
        # NONMEM's layout marks the rows whose value is only a placeholder.
        self.placeholders = [p for p, title in enumerate(self.titles) if title.upper() == "MDV"]
        if spec.layout == "long":
            self.roles |= dict.fromkeys(self.placeholders, "number")
        self.numeric = [place for place in self.of("signal", "number") if place not in self.labels]
        self.textual = sorted(self.roles.keys() - {*self.numeric, *self.of("unused")})
        if not self.of("signal"):
            raise InputError("none of its columns has the role `signal`. Mend the spec.")
        for entry in spec.columns:
            found = [self.titles[place] for place in entry.places(table.width)[:1]]
            is_bound = entry.name and (entry.role != "signal" or spec.layout == "long")
            if is_bound and found != [entry.name]:
                raise InputError(
                    f"the spec expects {entry.name!r} over column {entry.at}, but finds "
                    f"{''.join(found)!r}. Mend the spec's rows or columns, or leave out --spec."
                )

    def of(self, *roles: str) -> list[int]:
        return [place for role in roles for place in self._by_role.get(role, ())]

    @cached_property
    def _by_role(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, role in sorted(self.roles.items()):
            places.setdefault(role, []).append(place)
        return places

    def head_of(self, place: int) -> list[str]:
        """A column's first cells, which every batch can be judged by."""
        rows = self.table.head[self.spec.first_row - 1 :]
        return [row[place].strip() if place < len(row) else "" for row in rows]

    @cached_property
    def counted_from_zero(self) -> list[str]:
        """The roles, such as `half-hour`, whose first cells hold a 0."""
        return [self.roles[p] for p in self.of(*PERIOD_HOURS) if "0" in self.head_of(p)]

    @cached_property
    def has_whole_rows(self) -> bool:
        """Whether rows have their own ids and dates, and do not take them from above."""
        heads = map(self.head_of, self.of("id", "date"))
        return all(2 * own.count("") < len(own) for own in heads)

    def kept(self, places: Sequence[int]) -> list[tuple[int, str]]:
        """These columns and the scored ones, each with the name of its coordinate."""
        unique = names.distinct(self.titles)
        return [
            (place, name)
            for place in sorted({*places, *self.scored})
            for name in self.scored.get(place, [unique[place]])
        ]

    def batches(self, numeric: list[int]) -> Iterator[pa.Table]:
        spec = self.spec
        return self.table.batches(spec.first_row - 1, spec.last_row, numeric, spec.decimal)

    @property
    def ranges(self) -> Sequence[RowRange]:
        """The same rows as `batches` gives, in parts; or none."""
        return self.table.ranges if (self.spec.first_row, self.spec.last_row) == (2, None) else ()

    def channel(self, places: list[int]) -> Channel:
        """The name and the units that these columns have in common."""
        below = self.table.row(self.spec.units_row)
        titles = {self.titles[p] for p in places} if self.spec.names_row else set()
        found = {
            names.bracketed(below[p]) or below[p] or names.bracketed(self.titles[p]) for p in places
        }
        name = titles.pop() if len(titles) == 1 else ""
        unit = found.pop() if len(found) == 1 else ""
        unit = unit if name or units.measure("", unit) else ""
        is_id = self.spec.id_row == self.spec.names_row and not (unit or units.quantity(name))
        quantity = self.spec.quantity or ("" if is_id and len(places) > 1 else name)
        return Channel(name, names.bracketed(self.spec.quantity) or unit, quantity)


def read_rows(frame: Frame, log: Log) -> Part:
    labels, id_places = _labels(frame), frame.of("id")
    kept = frame.kept(
        frame.of("number", "text", "channel", "unit") + id_places * (len(id_places) > 1)
    )
    numbers = {*frame.of("number"), *(set(id_places) & frame.scored.keys() - frame.labels)}
    is_text = {name: name in frame.reading.classes or place not in numbers for place, name in kept}
    quantity = frame.spec.quantity
    channels = [
        Channel(name, names.bracketed(quantity), quantity or name) for name in labels.places
    ]
    numeric = {name: place for place, name in kept if not is_text[name]}
    texts = {name: place for place, name in kept if is_text[name]}
    textual = [*id_places, *texts.values()]
    parsed = [place for place in [*labels.cells, *numeric.values()] if place not in textual]
    read = partial(_blocks, frame, labels, numeric, texts)
    blocks = Partitioned(
        partial(read, partial(frame.batches, parsed), log),
        [Partition(partial(read, rows.batches), rows.n_before) for rows in frame.ranges],
    )
    return Part(IN_ROWS, labels.axis, blocks, tuple(channels), is_text)


def _labels(frame: Frame) -> Labels:
    """The axis, and the columns of each channel."""
    spec, signal = frame.spec, np.array(frame.of("signal"))
    labels = Labels({"": list(range(len(signal)))}, Axis.counting(len(signal)))
    if spec.axis_row:
        header = frame.table.row(spec.axis_row)[signal]
        found = read_labels(header, spec.decimal, spec.dates)
        if found is None or len(found.cells) < len(signal):
            odd = min(set(range(len(signal))) - set(found.cells if found else ()))
            raise InputError(
                f"{header[odd]!r}, over column {signal[odd] + 1}, is no place on the axis of row "
                f"{spec.axis_row}. Give the column another role than signal."
            )
        labels = found.under(frame.table.row(spec.channel_row)[signal]) or found
    places = {name: signal[own].tolist() for name, own in labels.places.items()}
    axis = captioned(labels.axis, spec.axis) if spec.axis else labels.axis
    return replace(labels, places=places, axis=replace(axis, stamps=spec.stamps))


def _blocks(
    frame: Frame,
    labels: Labels,
    numbers: dict[str, int],
    texts: dict[str, int],
    batches: Callable[[], Iterable[pa.Table]],
    log: Log,
) -> Iterator[Block]:
    """`numbers` and `texts` give the places of the columns beside the signal."""
    signal, parsing = labels.cells, (frame.spec.decimal, frame.reading.missing, log)
    for batch in batches():
        values, words = cells.number_matrix(batch, signal, *parsing)
        facts = cells.number_matrix(batch, list(numbers.values()), *parsing)[0].T
        columns = dict(zip(numbers, facts, strict=True))
        columns |= {name: cells.facts(batch[place]) for name, place in texts.items()}
        for place in set(range(frame.table.width)) - frame.roles.keys():
            n_filled = (~cells.is_missing(cells.tidy(batch[place]))).sum()
            log.drop(n_filled, "cell", "in a column with no role")
        ids = _joined([cells.strings(batch[place]) for place in frame.of("id")])
        block = Block(values.reshape(len(values), len(labels.places), -1), ids, columns)
        leads = [cells.tidy(batch[place]) for place in {*frame.of("id"), *list(texts.values())[:1]}]
        is_curve = _are_curves(
            block, words, leads, labels.axis if frame.spec.axis_row else None, log
        )
        for place in frame.of("channel") if frame.spec.channels else ():
            is_chosen = np.isin(cells.strings(batch[place]), frame.spec.channels)
            log.drop((is_curve & ~is_chosen).sum(), "row", "of a channel that was not chosen")
            is_curve &= is_chosen
        yield block if is_curve.all() else block.take(is_curve)


def _joined(keys: list[Array]) -> Array | None:
    """Ids from the texts of one or more columns."""
    if not keys:
        return None
    ids = keys[0]
    for text in keys[1:]:
        ids = np.where((ids == "") | (text == ""), ids + text, ids + " " + text)
    return ids


def _are_curves(
    block: Block, words: Bools, leads: list[pa.Array], header: Axis | None, log: Log
) -> Bools:
    """Which rows are curves, and not blank lines, repeated headers or totals."""
    values = block.values[:, 0]
    is_empty = np.asarray(np.isnan(block.values).all(axis=(1, 2)))
    is_blank = is_empty.copy()
    for column in [*block.columns.values(), *([] if block.ids is None else [block.ids])]:
        is_blank &= np.isnan(column) if column.dtype.kind == "f" else column == ""
    is_header = is_empty & (words.mean(axis=1) > 0.5)
    # Below a blank line, words with no values are a footer, and not an empty curve.
    is_footer = np.logical_and.accumulate(is_empty[::-1])[::-1]
    is_header |= np.logical_or.accumulate(is_footer & is_blank) & ~is_blank
    is_total, is_spread = np.zeros((2, len(values)), dtype=bool)
    for text in leads:
        is_total |= cells.matches(text, names.TOTAL_ROW)
        is_spread |= cells.matches(text, names.SPREAD_ROW)
        is_header |= is_empty & cells.matches(text, _FOOTER)
    if header and not header.is_calendar:
        points = header.values
        alike = np.flatnonzero(values[:, -1] == points[-1])
        is_header[alike] = (values[alike] == points).all(axis=1)
    if is_total.sum() > 3:  # So many are a class that happens to be called so.
        is_total[:] = False
    for row in np.flatnonzero(is_spread[1:]):  # `SD` is an id, unless it follows a mean.
        is_total[row + 1] |= is_total[row]
    log.drop((is_blank & ~is_header).sum(), "row", "blank")
    log.drop(is_header.sum(), "row", "a title or a further header")
    log.drop(is_total.sum(), "row", "a total or mean of other rows")
    return np.asarray(~(is_blank | is_header | is_total))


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
    block = Block(np.stack([columns[p].data for p in signal])[:, None], *_described(frame))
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
    whole = Block(np.empty((len(signal), 1, 0)), *_described(frame))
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


def _described(frame: Frame) -> tuple[Array | None, dict[str, Array]]:
    """The ids and facts that header rows give to columns. A name may stand over its axis."""
    spec, places, timed = frame.spec, frame.of("signal"), frame.of(*TIME_ROLES)
    owners = owners_of(places, sorted(frame.of("axis", "date")))

    def over(number: int) -> Array:
        row = frame.table.row(number)
        return np.where(row[places] == "", row[owners], row[places])

    def caption(number: int) -> str:
        has_one = timed and owners == places and number != spec.names_row
        own = frame.table.row(number)[timed[0]] if has_one else ""
        return own or f"header {spec.header_rows.index(number) + 1}"

    facts, titles = {}, names.distinct(list(map(caption, spec.fact_rows)))
    for number, title in zip(spec.fact_rows, titles, strict=True):
        name = next((n for n in frame.reading.known if names.plain(n) == names.plain(title)), title)
        text = pa.array(over(number), pa.string())
        numbers = cells.to_numbers(text, spec.decimal)
        is_text = (np.isnan(numbers) & ~cells.is_missing(text)).any() or np.isnan(numbers).all()
        facts[name] = over(number) if is_text or name in frame.reading.classes else numbers
    return over(spec.id_row) if spec.id_row else None, facts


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
    ids = _joined([as_written(key.at(a_row_of_each(series))).astype(object) for key in keys])
    kept = frame.of("number", "text", "unit") + (key_places if len(keys) > 1 else [])
    for place in {*key_places} - frame.labels:
        columns[place] = _as_numbers(columns[place])
    beside = tuple(replace(columns[place], name=name) for place, name in frame.kept(kept))
    readings = Readings(series, times, [columns[p].data for p in signal], ids, {}, beside)
    channels = [frame.channel([place]) for place in signal]
    rows = np.arange(len(times)) if frame.spec.layout == "columns" else None
    if rows is not None:
        rows, channels = np.tile(rows, len(signal)), [frame.channel(signal)]
        readings = _side_by_side(readings, rows, *_described(frame))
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
