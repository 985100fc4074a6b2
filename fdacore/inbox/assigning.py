"""Assign the kept curves that are due, many small files at a time."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import groupby

import numpy as np
import xarray as xr

from fdacore.compute.threads import spans
from fdacore.errors import CurveError, InputError
from fdacore.inbox.kept import Piece, bundles, kept_pieces
from fdacore.inbox.record import Alert, Record, now
from fdacore.inbox.versions import load_version
from fdacore.results.assignments import assignments
from fdacore.steps.base import Batch
from fdacore.steps.model import Model
from fdacore.steps.order import STAGES

FILES_A_TRANSACTION = 500


def assign_due(record: Record) -> None:
    version = record.fact("version")
    model = load_version(record, version)
    due = record.column("SELECT id FROM contents WHERE due ORDER BY id")
    for span in spans(len(due), FILES_A_TRANSACTION):
        with record.transaction():
            _assign(record, model, version, due[span])


def apply_to(model: Model, pieces: Iterable[Piece]) -> Iterator[tuple[list[Piece], xr.Dataset]]:
    """Bundles of pieces, with what the model computes. Each is smoothed on its own axis."""
    for bundle in bundles(pieces):
        alike = groupby(bundle, lambda piece: (piece.kind, piece.axis.tobytes()))
        parts = [_smooth(model, list(group)) for _, group in alike]
        data = {
            name: (variable.dims, np.concatenate([part.variables[name].data for part in parts]))
            for name, variable in parts[0].variables.items()
        }
        smoothed = Batch(xr.Dataset(data), {"smooth": model.smooth})
        later = (model.steps[name] for name in STAGES if name != "smooth")
        yield bundle, reduce(Batch.then, later, smoothed).data


def _assign(record: Record, model: Model, version: int, contents: Sequence[int]) -> None:
    """If the model refuses the contents, halve them until the faulty ones stand alone."""
    try:
        with record.transaction():
            _store_rows(record, model, version, contents)
            _show_rows(record, version, contents)
    except InputError as error:
        if half := len(contents) // 2:
            _assign(record, model, version, contents[:half])
            _assign(record, model, version, contents[half:])
            return
        (content,) = contents
        record.run("UPDATE contents SET due = 0, fault = ? WHERE id = ?", str(error), content)
        source = record.one("SELECT source FROM contents WHERE id = ?", content)
        record.alert(Alert(f"assign {content} {error}", "failure", source, str(error)))


def _store_rows(record: Record, model: Model, version: int, contents: Sequence[int]) -> None:
    # A version that comes back finds its earlier rows in the history.
    add = "INSERT OR IGNORE INTO assigned (content, version, time) VALUES (?, ?, ?)"
    new = [content for content in contents if record.run(add, content, version, now()).rowcount]
    for pieces, computed in apply_to(model, kept_pieces(record, new)):
        ids = np.array([name for piece in pieces for name in piece.ids], object)
        table = assignments(computed.assign(id=("curve", ids)))
        places = (
            (piece.content, version, piece.start + row)
            for piece in pieces
            for row in range(len(piece.ids))
        )
        rows = zip(*(table[name].tolist() for name in table), strict=True)
        record.connection.executemany(
            "INSERT INTO curve_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (place + row for place, row in zip(places, rows, strict=True)),
        )


def _show_rows(record: Record, version: int, contents: Sequence[int]) -> None:
    for content in contents:
        batch = record.one("SELECT batch FROM contents WHERE id = ?", content)
        record.run(
            "UPDATE contents SET version = ?, batch = ?, due = 0, fault = NULL WHERE id = ?",
            *(version, batch or _open_batch(record, version), content),
        )


def _open_batch(record: Record, version: int) -> int:
    """New files join the last batch until it has been tested for drift."""
    last = "SELECT id FROM batches WHERE id = (SELECT max(id) FROM batches)"
    batch = record.one(f"{last} AND drift ISNULL AND version = ?", version)
    add = "INSERT INTO batches (version, time) VALUES (?, ?)"
    return int(batch or record.add(add, version, now()))


def _smooth(model: Model, alike: list[Piece]) -> xr.Dataset:
    values = np.concatenate([piece.values for piece in alike])
    rows = alike[0].start + np.arange(len(values))
    try:
        return model.smooth.apply(Batch(alike[0].signal(values).assign(curve=rows)))
    except CurveError as error:
        ids = [name for piece in alike for name in piece.ids]
        raise error.named(ids[error.row - rows[0]]) from None
