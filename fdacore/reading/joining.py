"""Cut series that run on from one file into the next, as monthly exports do."""

import re
from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePath

import numpy as np
import pandas as pd

from fdacore.reading.context import Context
from fdacore.reading.dates import MONTHS
from fdacore.reading.inputs import Input
from fdacore.reading.parts import Readings
from fdacore.reading.readings import gather

_PERIOD = re.compile(
    rf"(?i)(?<!\d)(19|20)\d\d([-_.]?\d\d){{0,4}}(?!\d)|(?<![a-z])({'|'.join(MONTHS)})[a-z]*"
)
_MAX_OVERLAP = 0.1


def join_series(inputs: list[Input], context: Context) -> list[Input]:
    """The inputs, with each day, week or year that spans files made one curve."""
    folders: dict[object, list[Input]] = defaultdict(list)
    for one in inputs:
        if one.part.readings and one.part.readings.span:
            is_named = "series" in one.part.readings.columns
            folders[one.subfolder, one.part.channels, is_named].append(one)
    joined: dict[int, Input] = {}
    for folder in folders.values():
        # Several meters' files are told apart by their names without the dates.
        meters: dict[str, list[Input]] = defaultdict(list)
        for one in folder:
            meters[_PERIOD.sub("", PurePath(one.name).stem)].append(one)
        for group in [folder] if _follow_on(folder) else filter(_follow_on, meters.values()):
            joined |= dict(zip(map(id, group), _joined(group, context), strict=True))
    return [joined.get(id(one), one) for one in inputs]


def _follow_on(inputs: list[Input]) -> bool:
    """Whether there are several files, and each starts about where another ends, or later."""
    spans = sorted(r.span for one in inputs if (r := one.part.readings) and r.span)
    return len(spans) > 1 and all(
        start < next_start
        and end - next_start <= _MAX_OVERLAP * min(end - start, last - next_start)
        for (start, end), (next_start, last) in pairwise(spans)
    )


def _joined(inputs: list[Input], context: Context) -> list[Input]:
    """The same inputs, with all their curves in the first if any curve spans two."""
    pieces = [one.part.readings for one in inputs if one.part.readings]
    ids = np.concatenate([piece.ids for piece in pieces if piece.ids is not None])
    curve, distinct = pd.factorize(ids, sort=True)
    if len(distinct) == len(ids):
        return inputs
    context.note("Files that follow one another in time are read as one series.")
    # A curve's columns come from the first file that has them.
    tables = [
        pd.DataFrame({"file": one.name} | piece.columns)
        for one, piece in zip(inputs, pieces, strict=True)
    ]
    table = pd.concat(tables, ignore_index=True).groupby(curve).first()
    columns = {
        str(name): column.to_numpy()
        if column.dtype.kind == "f"
        else column.to_numpy(object, na_value="")
        for name, column in table.items()
    }
    curves = np.split(curve, np.cumsum([len(table) for table in tables]))
    offsets = np.cumsum([0, *(len(piece.axis.values) for piece in pieces)])
    readings = Readings(
        np.concatenate([own[piece.series] for own, piece in zip(curves, pieces, strict=False)]),
        np.concatenate([piece.times + at for at, piece in zip(offsets, pieces, strict=False)]),
        [np.concatenate(channel) for channel in zip(*(p.values for p in pieces), strict=True)],
        replace(pieces[0].axis, values=np.concatenate([piece.axis.values for piece in pieces])),
        distinct,
        columns,
    )
    lead = inputs[0].part
    part = replace(
        gather(readings, lead.layout, lead.channels, context), attrs=lead.attrs, ragged=True
    )
    emptied = replace(part, blocks=[], readings=None)
    return [replace(one, part=emptied if place else part) for place, one in enumerate(inputs)]
