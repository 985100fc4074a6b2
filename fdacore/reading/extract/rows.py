"""Tables with one curve a row."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from fdacore.compute.arrays import Bools
from fdacore.errors import InputError
from fdacore.reading import cells, names
from fdacore.reading.extract.frame import Frame, joined_ids
from fdacore.reading.labels import Labels, captioned, read_labels
from fdacore.reading.parts import (
    Axis,
    Block,
    Channel,
    Part,
    Partition,
    Partitioned,
)
from fdacore.reading.summary import Log

IN_ROWS = "one curve a row"
_FOOTER = r"^[#*]|:( |$)|^[^\pL\pN]+$"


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
        ids = joined_ids([cells.strings(batch[place]) for place in frame.of("id")])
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
