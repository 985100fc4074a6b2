"""The curves of every file that was read, kept in the record without their empty cells."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Bools, Floats
from fdacore.compute.sampling import CHUNK_CURVES, CHUNK_VALUES, chunk_size
from fdacore.compute.threads import spans
from fdacore.inbox.record import Record
from fdacore.reading.api import open_curves
from fdacore.reading.curves import axis_name, bare_signal
from fdacore.reading.summary import Summary
from fdacore.settings.reading import Reading
from fdacore.storage.disk import printable


@dataclass(frozen=True)
class Piece:
    """Consecutive curves of one content. In plain arrays, since a pass may hold thousands."""

    content: int
    start: int
    values: Floats
    """(curves, channels, points)."""
    axis: Floats
    kind: dict[str, Any]
    """The names and attributes of the axis and the signal."""
    ids: list[str]
    columns: dict[str, list[Any]]

    def take(self, wanted: Bools | slice) -> "Piece":
        rows = np.arange(len(self.ids))[wanted].tolist()
        columns = {name: [cells[row] for row in rows] for name, cells in self.columns.items()}
        ids = [self.ids[row] for row in rows]
        return replace(self, values=self.values[rows], ids=ids, columns=columns)

    def in_chunks(self, values_per_curve: int) -> Iterator["Piece"]:
        return map(self.take, spans(len(self.ids), chunk_size(values_per_curve)))

    def signal(self, values: Floats) -> xr.Dataset:
        """These or other values on this piece's axis, as `bare_signal` gives them."""
        axis = self.kind["axis"]
        return xr.Dataset(
            {"signal": (("curve", "channel", axis), values, self.kind["signal_attrs"])},
            {"channel": self.kind["channels"], axis: (axis, self.axis, self.kind["axis_attrs"])},
        )


def keep_file(record: Record, content: int, path: Path, reading: Reading) -> Summary:
    source, start = open_curves([path], reading, among_files=True), 0
    for chunk in source.chunks():
        signal = bare_signal(chunk)
        axis, values = signal[axis_name(signal)], signal["signal"].to_numpy()
        kind = {
            "axis": axis.name,
            "axis_attrs": axis.attrs,
            "channels": signal["channel"].to_numpy().tolist(),
            "signal_attrs": signal["signal"].attrs,
        }
        ids = [printable(str(name)) for name in chunk["curve"].to_numpy()]
        columns = {
            name: column.to_numpy().tolist()
            for name, column in chunk.coords.items()
            if column.dims == ("curve",) and name != "curve"
        }
        observed = ~np.isnan(values)
        record.run(
            "INSERT INTO pieces VALUES (?, ?, ?, ?, ?, ?)",
            *(content, start, json.dumps([kind, ids, columns], default=str)),
            axis.to_numpy().astype("<f8").tobytes(),
            np.packbits(observed).tobytes(),
            values[observed].astype("<f8").tobytes(),
        )
        start += len(values)
    return source.summary()


def kept_pieces(record: Record, contents: Iterable[int]) -> Iterator[Piece]:
    query = "SELECT header, axis, observed, readings FROM pieces WHERE content = ? AND start = ?"
    for content in contents:
        for start in record.column(
            "SELECT start FROM pieces WHERE content = ? ORDER BY 1", content
        ):
            header, axis, observed, readings = record.run(query, content, start).fetchone()
            kind, ids, columns = json.loads(header)
            axis = np.frombuffer(axis, "<f8").copy()
            values = np.full((len(ids), len(kind["channels"]), len(axis)), np.nan)
            cells = np.unpackbits(np.frombuffer(observed, np.uint8), count=values.size)
            values.reshape(-1)[cells.view(bool)] = np.frombuffer(readings, "<f8")
            yield Piece(content, start, values, axis, kind, ids, columns)


def bundles(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """Consecutive pieces, about a chunk at a time."""
    bundle: list[Piece] = []
    curves = values = 0
    for piece in pieces:
        curves, values = curves + len(piece.ids), values + piece.values.size
        if bundle and (curves > CHUNK_CURVES or values > CHUNK_VALUES):
            yield bundle
            bundle, curves, values = [], len(piece.ids), piece.values.size
        bundle.append(piece)
    if bundle:
        yield bundle
