"""The readings of the files' curves, kept in the record once each and without empty cells."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Floats
from fdacore.compute.sampling import CHUNK_CURVES, CHUNK_VALUES, chunk_size
from fdacore.errors import InputError, counted
from fdacore.inbox.members import Member, drop_unused_grid, filling, members_of, release
from fdacore.inbox.record import Record
from fdacore.reading.api import open_curves
from fdacore.reading.curves import axis_name, bare_signal
from fdacore.reading.summary import Summary
from fdacore.reading.units import measures_of
from fdacore.settings.reading import Reading
from fdacore.storage.disk import printable

_LOSSES = ("cell", "value", "line end")
"""What a curve lacks if it is left out. Whole rows and sheets are titles, totals and the like."""
_READ_TOGETHER = 250
_to_json = json.JSONEncoder(default=str).encode


@dataclass(frozen=True)
class CurveGrid:
    kind: str
    """The names and attributes of the axis and the signal, as JSON."""
    axis: Floats

    @property
    def names(self) -> dict[str, Any]:
        return dict(json.loads(self.kind))

    @property
    def measures(self) -> tuple[str, ...]:
        names = self.names
        return measures_of(names["signal_attrs"], names["channels"])

    def signal(self, values: Floats) -> xr.Dataset:
        """Values on this grid, as `bare_signal` gives them."""
        names = self.names
        axis = names["axis"]
        return xr.Dataset(
            {"signal": (("curve", "channel", axis), values, names["signal_attrs"])},
            {"channel": names["channels"], axis: (axis, self.axis, names["axis_attrs"])},
        )


class Chunk(NamedTuple):
    """Consecutive curves of a file, as they were read."""

    grid: CurveGrid
    values: Floats
    """(curves, channels, points)."""
    ids: list[str]
    columns: dict[str, list[Any]]


class KeptPiece(NamedTuple):
    """Kept curves on one grid."""

    grid: CurveGrid
    values: Floats
    members: list[Member]


def keep_file(
    record: Record, content: int, before: int | None, name: str, path: Path, reading: Reading
) -> None:
    """`name` is the file's path in the inbox, and `before` the content that it had."""
    source = open_curves([path], reading, among_files=True)
    n_forgotten = keep(record, content, before, name, map(_chunk, source.chunks()), reading)
    summary = source.summary().model_copy(update={"files": (name,)})
    if summary.n_empty_curves == summary.n_curves:
        raise InputError("None of its curves has a value.")
    if n_forgotten == summary.n_curves:
        release(record, content, "forgotten")
    else:
        describe(record, content, summary, n_forgotten)


def keep(
    record: Record,
    content: int,
    before: int | None,
    name: str,
    chunks: Iterable[Chunk],
    reading: Reading,
) -> int:
    """Make these curves a content's members. Gives the number left out as forgotten."""
    forgotten = set(record.run("SELECT digest, id FROM forgotten WHERE path = ?", name))
    periods = {one.id: one for one in members_of(record, before)} if reading.cut else {}
    add = """INSERT INTO members (content, position, curve, id, columns)
        SELECT column1, column2, number, column3, column4
        FROM ({rows}) CROSS JOIN curves ON digest = column5"""
    start = n_forgotten = 0
    with filling(record, content, before):
        for chunk in chunks:
            _restore_starts(record, chunk, periods)
            readings = _readings(chunk)
            digests = {
                row: digest
                for row, digest in enumerate(_digests(chunk, readings))
                if (digest, chunk.ids[row]) not in forgotten and (digest, None) not in forgotten
            }
            n_forgotten += len(chunk.ids) - len(digests)
            _add_curves(record, chunk, readings, digests)
            cells = _rows_as_json(chunk)
            members = (
                (content, start + row, chunk.ids[row], cells[row], digest)
                for row, digest in digests.items()
            )
            record.run_rows(add, members)
            if not start:
                names = json.dumps(list(chunk.columns))
                record.run("UPDATE contents SET column_names = ? WHERE id = ?", names, content)
            start += len(chunk.ids)
    return n_forgotten


def describe(record: Record, content: int, summary: Summary, n_forgotten: int = 0) -> None:
    """Note how a content was read, and make it due."""
    left_out = [dropped.line() for dropped in summary.dropped if dropped.unit in _LOSSES]
    if n_forgotten:
        left_out.append(
            f"Left out {counted(n_forgotten, 'curve')}: forgotten. `fdacore forget --undo` takes"
            " them in again."
        )
    record.run(
        """UPDATE contents SET state = 'read', due = 1, fault = NULL, n_unusable = 0, unusable = '',
            n_curves = ?, summary = ?, notes = ?, left_out = ?
        WHERE id = ?""",
        *(summary.n_curves - n_forgotten, summary.model_dump_json(), " ".join(summary.lines())),
        *(" ".join(left_out), content),
    )


def read_grid(record: Record, number: int) -> CurveGrid:
    kind, axis = record.run("SELECT kind, axis FROM grids WHERE number = ?", number).fetchone()
    return CurveGrid(kind, np.frombuffer(axis, "<f8").copy())


def kept_pieces(record: Record, members: Iterable[Member]) -> Iterator[KeptPiece]:
    """These members' readings, in order."""
    for number, alike in groupby(_stored(record, iter(members)), itemgetter(1)):
        grid = read_grid(record, number)
        shape = (len(grid.names["channels"]), len(grid.axis))
        while rows := list(islice(alike, chunk_size(shape[0] * shape[1]))):
            own, _, observed, readings = zip(*rows, strict=True)
            bits = np.frombuffer(b"".join(observed), np.uint8).reshape(len(rows), -1)
            values = np.full((len(rows), *shape), np.nan)
            cells = np.unpackbits(bits, axis=1, count=values[0].size).reshape(values.shape)
            values[cells.view(bool)] = np.frombuffer(b"".join(readings), "<f8")
            yield KeptPiece(grid, values, list(own))


def _stored(record: Record, members: Iterator[Member]) -> Iterator[tuple[Any, ...]]:
    """Each member with its grid's number, its observed cells and their readings."""
    query = "SELECT number, grid, observed, readings FROM curves WHERE number IN ({rows})"
    while batch := list(islice(members, _READ_TOGETHER)):
        found = {row[0]: row for row in record.run_rows(query, [(one.curve,) for one in batch])}
        yield from ((one, *found[one.curve][1:]) for one in batch)


def bundles(pieces: Iterable[KeptPiece]) -> Iterator[list[KeptPiece]]:
    """Consecutive pieces, about a chunk at a time."""
    bundle: list[KeptPiece] = []
    curves = values = 0
    for piece in pieces:
        curves, values = curves + len(piece.values), values + piece.values.size
        if bundle and (curves > CHUNK_CURVES or values > CHUNK_VALUES):
            yield bundle
            bundle, curves, values = [], len(piece.values), piece.values.size
        bundle.append(piece)
    if bundle:
        yield bundle


def cell_text(value: Any) -> str:
    """A column may hold numbers in one file and text in the next."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0") if value == value else ""
    return str(value)


def _chunk(curves: xr.Dataset) -> Chunk:
    signal = bare_signal(curves)
    axis = signal[axis_name(signal)]
    kind = {
        "axis": axis.name,
        "axis_attrs": axis.attrs,
        "channels": signal["channel"].to_numpy().tolist(),
        "signal_attrs": signal["signal"].attrs,
    }
    columns = {
        str(name): column.to_numpy().tolist()
        for name, column in curves.coords.items()
        if column.dims == ("curve",) and name != "curve"
    }
    return Chunk(
        CurveGrid(json.dumps(kind), axis.to_numpy().astype("<f8")),
        signal["signal"].to_numpy().astype("<f8"),
        [
            name if name.isascii() else printable(name)
            for name in curves["curve"].to_numpy().tolist()
        ],
        columns,
    )


def _rows_as_json(chunk: Chunk) -> list[str]:
    """Each curve's columns, which many curves may share."""
    rows = list(zip(*chunk.columns.values(), strict=True)) or [()] * len(chunk.ids)
    encoded = {row: _to_json(dict(zip(chunk.columns, row, strict=True))) for row in set(rows)}
    return [encoded[row] for row in rows]


def _restore_starts(record: Record, chunk: Chunk, periods: dict[str, Member]) -> None:
    """A rolling export wears its first day away by the hour. That corrects nothing."""
    if not periods:
        return
    starts = (~np.isnan(chunk.values)).any(axis=1).argmax(axis=1)
    for row in np.flatnonzero(starts):
        if earlier := periods.get(chunk.ids[row]):
            (whole,) = next(kept_pieces(record, [earlier])).values
            rest = np.s_[:, starts[row] :]
            if np.array_equal(whole[rest], chunk.values[row][rest], equal_nan=True):
                chunk.values[row] = whole


def _readings(chunk: Chunk) -> list[bytes]:
    """Each curve's values, without its empty cells."""
    observed = ~np.isnan(chunk.values)
    whole, ends = chunk.values[observed].tobytes(), 8 * observed.sum(axis=(1, 2)).cumsum()
    return [whole[start:end] for start, end in pairwise([0, *ends.tolist()])]


def _digests(chunk: Chunk, readings: list[bytes]) -> Iterator[bytes]:
    """Equal for the same readings at the same places, whatever other points the axis has."""
    names = chunk.grid.names
    units = [names["axis_attrs"].get("units", ""), *chunk.grid.measures]
    kind = hashlib.sha256(json.dumps([names["axis"], names["channels"], units]).encode())
    observed = ~np.isnan(chunk.values)
    is_new_pattern = np.r_[True, (observed[1:] != observed[:-1]).any(axis=(1, 2))]
    for row, is_new in enumerate(is_new_pattern.tolist()):
        if is_new:
            seen, places = observed[row], kind.copy()
            places.update(seen.sum(axis=1, dtype="<i8").tobytes())
            places.update(chunk.grid.axis[np.nonzero(seen)[1]].tobytes())
        digest = places.copy()
        digest.update(readings[row])
        yield digest.digest()[:16]


def _grid_number(record: Record, grid: CurveGrid) -> int:
    axis = grid.axis.tobytes()
    digest = hashlib.sha256(grid.kind.encode() + axis).digest()
    known = record.one("SELECT number FROM grids WHERE digest = ?", digest)
    add = "INSERT INTO grids VALUES (NULL, ?, ?, ?)"
    return int(known or record.add(add, digest, grid.kind, axis))


def _add_curves(
    record: Record, chunk: Chunk, readings: list[bytes], digests: dict[int, bytes]
) -> None:
    """Those of these rows that the record lacks."""
    observed, grid = ~np.isnan(chunk.values), _grid_number(record, chunk.grid)
    bits = np.packbits(observed.reshape(len(observed), -1), axis=1)
    record.run_rows(
        "INSERT OR IGNORE INTO curves (digest, grid, observed, readings) {rows}",
        ((digest, grid, bits[row].tobytes(), readings[row]) for row, digest in digests.items()),
    )
    drop_unused_grid(record, grid)
