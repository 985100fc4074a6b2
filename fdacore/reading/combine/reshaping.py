"""Curves stretched to one length, and curves averaged by a column."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from fdacore.compute.arrays import Floats
from fdacore.reading.combine.readings import block_of, in_batches
from fdacore.reading.curves import stretch, stretched_axis
from fdacore.reading.labels import as_numbers
from fdacore.reading.limits import curves_per_chunk
from fdacore.reading.parts import Block, Part, Readings, as_text


def stretched(parts: list[Part]) -> list[Part]:
    """Each curve from its first value to its last as 0 to 100%, by linear interpolation."""
    lengths = [
        len(p.curves.series) / p.curves.n_series
        if isinstance(p.curves, Readings)
        else len(p.axis.values)
        for p in parts
    ]
    axis = stretched_axis(lengths)
    shares = axis.values / 100
    return [replace(p, axis=axis, curves=_stretched(p, shares), streamed=p.is_text) for p in parts]


def _stretched(part: Part, shares: Floats) -> Iterator[Block]:
    places = part.axis.values
    places = as_numbers(
        places if places.dtype != object else (places - places[0]).astype("m8[us]").astype(float)
    )
    if not isinstance(readings := part.curves, Readings):
        for block in readings:
            values = [stretch(places, curve, shares) for curve in block.values]
            yield replace(block, values=np.reshape(values, (-1, len(part.channels), len(shares))))
        return
    for curves, rows in in_batches(readings, curves_per_chunk(len(shares) * len(part.channels))):
        ends = np.searchsorted(readings.series[rows], np.arange(curves.start + 1, curves.stop))
        own_places = np.split(places[readings.times[rows]], ends)
        own_values = np.split(np.stack([channel[rows] for channel in readings.values]), ends, 1)
        values = [stretch(*curve, shares) for curve in zip(own_places, own_values, strict=True)]
        yield block_of(readings, curves, np.array(values))


def averaged_by(blocks: Iterable[Block], name: str | None) -> tuple[Block, int]:
    """One mean curve for each value of a column, or each id; and how many curves there were.

    Numbers beside the curves are averaged too. Texts are kept where a group agrees on them.
    A curve with no value in the column stays alone.
    """
    groups: dict[str, int] = {}
    totals = counts = np.zeros((0, 0, 0))
    tables = []
    for block in blocks:
        assert block.ids is not None
        keys = block.ids if name is None else as_text(block.columns[name])
        keys = np.where(keys == "", block.ids, keys)
        group = np.array([groups.setdefault(key, len(groups)) for key in keys.tolist()])
        if len(groups) > len(totals):
            grown = np.zeros((2, 2 * len(groups), *block.values.shape[1:]))
            if len(totals):
                grown[:, : len(totals)] = totals, counts
            totals, counts = grown
        np.add.at(totals, group, np.nan_to_num(block.values))
        np.add.at(counts, group, ~np.isnan(block.values))
        tables.append(pd.DataFrame(block.columns, index=group))
    table, size = pd.concat(tables), len(groups)
    columns = {}
    for title in table.columns:
        if table[title].dtype.kind == "f":
            columns[title] = table[title].groupby(level=0).mean().to_numpy()
        else:
            own = table[title].mask(table[title] == "").groupby(level=0)
            columns[title] = own.first().where(own.nunique() == 1, "").to_numpy(dtype=object)
    means = np.where(counts[:size] > 0, totals[:size] / np.maximum(counts[:size], 1), np.nan)
    return Block(means, np.array(list(groups), dtype=object), columns), len(table)
