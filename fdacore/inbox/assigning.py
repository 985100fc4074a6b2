"""Assign the kept curves that are due, many small files at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce

import numpy as np
import xarray as xr

from fdacore.compute.sampling import CHUNK_CURVES
from fdacore.compute.threads import spans, thread_stream
from fdacore.errors import CurveError, InputError, counted
from fdacore.inbox.kept import KeptPiece, bundles, kept_pieces
from fdacore.inbox.members import Member, hand_over
from fdacore.inbox.record import Record, failure, now
from fdacore.inbox.versions import load_version
from fdacore.results.assignments import assignments_with_columns
from fdacore.steps.base import Batch, joined_curves
from fdacore.steps.model import Model
from fdacore.steps.order import STAGES

FILES_A_TRANSACTION = 500
_STORED = ["id", "cluster", "unit", "confidence", "flags", "reason"]


def assign_due(record: Record) -> None:
    version = record.fact("version")
    model = load_version(record, version)
    due = record.column("SELECT id FROM contents WHERE due ORDER BY id")
    for span in spans(len(due), FILES_A_TRANSACTION):
        with record.transaction():
            _assign(record, model, version, due[span])
            if span.stop >= len(due):
                hand_over(record)


def apply_to(
    model: Model, pieces: Iterable[KeptPiece]
) -> Iterator[tuple[list[Member], xr.Dataset]]:
    """Bundles of curves, with what the model computes. Each is smoothed on its own axis."""

    def applied(bundle: list[KeptPiece]) -> tuple[list[Member], xr.Dataset]:
        parts = [_smooth(model, piece) for piece in bundle]
        smoothed = Batch(joined_curves(parts), {"smooth": model.smooth})
        later = (model.steps[name] for name in STAGES if name != "smooth")
        members = [one for piece in bundle for one in piece.members]
        return members, reduce(Batch.then, later, smoothed).data

    return thread_stream(applied, bundles(pieces), ahead=1)


def judge(record: Record, content: int) -> None:
    """Once its curves have rows. With no usable one it fails, and replaces no earlier content."""
    reasons = record.run(
        """SELECT reason, count(*) FROM members JOIN history ON number = members.history
        WHERE content = ? AND position >= 0 AND cluster < 0 GROUP BY 1 ORDER BY 2 DESC""",
        content,
    ).fetchall()
    n_unusable = sum(count for _, count in reasons)
    words = " ".join(f"{counted(n, 'curve')} got cluster -1: {reason}." for reason, n in reasons)
    update = "UPDATE contents SET n_unusable = ?, unusable = ? WHERE id = ?"
    record.run(update, n_unusable, words, content)
    if reasons and n_unusable == record.one("SELECT n_curves FROM contents WHERE id = ?", content):
        _refuse(record, content, f"No curve can be used. {words}")
        return
    accept = "UPDATE contents SET state = 'accepted', due = 0, fault = NULL WHERE id = ?"
    record.run(accept, content)
    for path in record.column("SELECT path FROM files WHERE content = ?", content):
        record.clear_failures(path, "assign")


def _refuse(record: Record, content: int, reason: str) -> None:
    record.run("UPDATE contents SET due = 0, fault = ? WHERE id = ?", reason, content)
    path = record.one("SELECT path FROM held WHERE content = ?", content)
    record.alert(failure("assign", path, reason))


def _assign(record: Record, model: Model, version: int, contents: Sequence[int]) -> None:
    """If the model refuses the contents, halve them until the faulty ones stand alone."""
    try:
        with record.transaction():
            _store_rows(record, model, version, contents)
            for content in contents:
                judge(record, content)
    except InputError as error:
        if half := len(contents) // 2:
            _assign(record, model, version, contents[:half])
            _assign(record, model, version, contents[half:])
        else:
            _refuse(record, contents[0], str(error))


def _store_rows(record: Record, model: Model, version: int, contents: Sequence[int]) -> None:
    @cache
    def assigned(content: int) -> int:
        add = """INSERT INTO assigned SELECT NULL, path, sha256, ?, ?
            FROM held JOIN contents ON id = content WHERE content = ?"""
        return record.add(add, version, now(), content)

    @cache
    def batch_of(content: int) -> int:
        trained = record.one("SELECT trained FROM contents WHERE id = ?", content)
        return _open_batch(record, version, training=trained == version)

    arrivals = """SELECT curve, id, min(batch) FROM history
        WHERE curve IN ({rows}) AND batch NOTNULL GROUP BY 1, 2"""
    for members, computed in apply_to(model, kept_pieces(record, _due(record, contents))):
        ids = np.array([one.id for one in members], object)
        table = assignments_with_columns(computed.assign(id=("curve", ids)), model)
        extras = table.drop(columns=_STORED).fillna("").to_dict("records")
        columns = [table[name].tolist() for name in _STORED]
        rows = zip(
            *columns, map(json.dumps, extras) if extras else [None] * len(table), strict=True
        )
        first = record.one("SELECT coalesce(max(number), 0) + 1 FROM history")
        history, places = [], []
        new = {(one.curve,) for one in members if not one.batch}
        arrived = {
            (curve, name): batch for curve, name, batch in record.run_rows(arrivals, sorted(new))
        }
        for number, (one, row) in enumerate(zip(members, rows, strict=True), first):
            # A curve that another file has brought is no news.
            key = one.curve, one.id
            known = one.batch or arrived.get(key)
            if not (batch := known):
                batch = arrived[key] = batch_of(one.content)
            origin = assigned(one.content), one.curve, None if known else batch
            history.append((number, *origin, one.due, one.history, *row))
            places.append((number, batch, one.content, one.position))
        record.run_rows("INSERT INTO history {rows}", history)
        record.connection.executemany(
            """UPDATE members SET history = ?, batch = ?, due = NULL
            WHERE content = ? AND position = ?""",
            places,
        )


def _open_batch(record: Record, version: int, training: bool) -> int:
    """New curves join a batch until it has been tested, or another version has taken over."""
    batch = record.one(
        """SELECT max(id) FROM batches WHERE drift ISNULL AND training = ?1
        AND id > (SELECT coalesce(max(id), 0) FROM batches WHERE version != ?2)""",
        *(training, version),
    )
    add = "INSERT INTO batches (version, time, training) VALUES (?, ?, ?)"
    return int(batch or record.add(add, version, now(), training))


def _due(record: Record, contents: Sequence[int]) -> Iterator[Member]:
    """A page at a time, since the table changes meanwhile."""
    query = """SELECT * FROM members WHERE content = ? AND position >= ? AND due NOTNULL
        ORDER BY position LIMIT ?"""
    for content in contents:
        start = 0
        while page := list(map(Member._make, record.run(query, content, start, CHUNK_CURVES))):
            yield from page
            start = page[-1].position + 1


def _smooth(model: Model, piece: KeptPiece) -> xr.Dataset:
    rows = np.arange(len(piece.values))
    try:
        return model.smooth.apply(Batch(piece.grid.signal(piece.values).assign(curve=rows)))
    except CurveError as error:
        faulty = piece.members[error.row]
        raise CurveError(faulty.position, error.fault).named(faulty.id) from None
