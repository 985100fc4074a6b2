"""Cut series that run on from one file into the next, as monthly exports do."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from fdacore.reading.context import Context
from fdacore.reading.cutting import follow_on
from fdacore.reading.dates import MONTHS
from fdacore.reading.inputs import Input
from fdacore.reading.parts import Readings
from fdacore.reading.readings import gather

_PERIOD = re.compile(
    rf"(?i)(?<!\d)(19|20)\d\d([-_.]?\d\d){{0,4}}(?!\d)|(?<![a-z])({'|'.join(MONTHS)})[a-z]*"
)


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
        for group in [folder] if follow_on([one.part for one in folder]) else meters.values():
            joined |= dict(zip(map(id, group), _joined(group, context), strict=True))
    return [joined.get(id(one), one) for one in inputs]


def _joined(inputs: list[Input], context: Context) -> list[Input]:
    """The same inputs, with all their curves in the first if they follow on and share some."""
    if not follow_on([one.part for one in inputs]):
        return inputs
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
    texts = table.select_dtypes(exclude="float").fillna("")
    columns = {name: (texts if name in texts else table)[name].to_numpy() for name in table.columns}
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
