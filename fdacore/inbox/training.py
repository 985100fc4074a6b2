"""The kept curves as one training sample."""

import hashlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from fdacore.errors import InputError
from fdacore.inbox.kept import Piece, bundles, kept_pieces
from fdacore.inbox.record import Record
from fdacore.reading.api import Axis, InputAxis, Log, SharedAxis
from fdacore.reading.curves import EPOCH
from fdacore.reading.summary import Summary
from fdacore.settings.reading import Reading


@dataclass(frozen=True)
class _Kept:
    content: int
    sha256: str
    summary: Summary
    input: InputAxis
    channels: tuple[str, ...]

    @property
    def title(self) -> str:
        """One path may have held many contents."""
        return f"{self.input.source} ({self.content})"

    @property
    def channel_set(self) -> frozenset[str]:
        return frozenset(self.channels)

    @property
    def kind(self) -> tuple[str, str]:
        return self.input.axis.name, self.input.axis.units


class TrainingSet:
    """Every curve that the inbox has held, once each, joined as the inputs of a run would be.

    Files that cannot join the rest are left out, so that they block no other.
    Go through `chunks` once, and then ask for the `summary`.
    """

    def __init__(self, record: Record, reading: Reading) -> None:
        self._record, self._reading, self._log = record, reading, Log()
        every = list(_kept(record))
        self._kept = _joinable(every)
        self.contents = [one.content for one in self._kept]
        self.hashes = {one.title: one.sha256 for one in self._kept}
        for one in every:
            if one.title not in self.hashes:
                reason = "with an axis or channels unlike the others'"
                self._log.drop(1, "file", reason, one.input.source)
        self._shared = SharedAxis([one.input for one in self._kept], self._log)
        self._axis, self._channels = self._shared.axis, self._kept[0].channels
        self._n_curves = self._n_missing = 0

    def chunks(self) -> Iterator[xr.Dataset]:
        axis, reading = self._axis, self._reading
        for pieces in bundles(self._on_one_axis()):
            values = np.concatenate([piece.values for piece in pieces])
            self._n_curves += len(values)
            self._n_missing += int(np.isnan(values).sum())
            columns = {name: _column(pieces, name, float) for name in reading.target}
            if reading.label:
                columns[reading.label] = _column(pieces, reading.label, str)
            signal = (("curve", "channel", axis.name), values, pieces[0].kind["signal_attrs"])
            coords = {
                "curve": [name for piece in pieces for name in piece.ids],
                "channel": list(self._channels),
                axis.name: (axis.name, axis.values, {"units": axis.units}),
            }
            yield xr.Dataset({"signal": signal}, coords | columns)

    def summary(self) -> Summary:
        largest = max((one.summary for one in self._kept), key=lambda read: read.n_curves)
        axis = self._axis
        return Summary(
            files=tuple(one.input.source for one in self._kept),
            layout="kept from the inbox",
            n_curves=self._n_curves,
            n_points=len(axis.values),
            axis=axis.name,
            axis_range=(f"{axis.values[0]:.10g}", f"{axis.values[-1]:.10g}"),
            axis_units=axis.units,
            channels=largest.channels,
            n_missing=self._n_missing,
            dropped=self._log.dropped(),
            notes=tuple(self._log.notes),
            for_new_files=largest.for_new_files,
        )

    def _on_one_axis(self) -> Iterator[Piece]:
        seen: set[bytes] = set()
        for piece in kept_pieces(self._record, self.contents):
            # A file that grows brings all its earlier curves along each time.
            marks = list(_marks(piece))
            is_new = np.array([mark not in seen for mark in marks])
            is_empty = np.isnan(piece.values).all(axis=(1, 2))
            seen.update(marks)
            self._log.drop((~is_new).sum(), "curve", "already in an earlier file")
            self._log.drop((is_new & is_empty).sum(), "curve", "with no values")
            piece = piece.take(is_new & ~is_empty)
            order = [piece.kind["channels"].index(name) for name in self._channels]
            # On the shared axis a sparse file may take far more room than on its own.
            for part in piece.in_chunks(len(order) * len(self._axis.values)):
                values = self._shared.place(part.values[:, order], part.axis)
                yield replace(part, values=values, axis=self._axis.values)


def _kept(record: Record) -> Iterator[_Kept]:
    rows = record.run("SELECT id, sha256, source, summary FROM contents ORDER BY id").fetchall()
    for content, sha256, source, text in rows:
        summary, piece = Summary.model_validate_json(text), next(kept_pieces(record, [content]))
        axis = Axis(piece.axis, piece.kind["axis"], piece.kind["axis_attrs"].get("units", ""))
        # Dates, and the times of many visits taken together, are no grid to interpolate on.
        ragged = axis.units == EPOCH or bool(np.isnan(piece.values).mean() > 0.25)
        channels = tuple(piece.kind["channels"])
        yield _Kept(content, sha256, summary, InputAxis(source, axis, ragged), channels)


def _joinable(kept: list[_Kept]) -> list[_Kept]:
    """As many as can share an axis. Those least like the usual file are the first to go."""
    channels = _usual(kept, "channel_set")
    kept = [one for one in kept if one.channel_set == channels]
    if _can_join(kept):
        return kept
    kind = _usual(kept, "kind")
    own = [one for one in kept if one.kind == kind]
    ranges = [one.input.axis.values[[0, -1]] for one in own]
    weights = [one.summary.n_curves for one in own]
    low, high = np.quantile(ranges, 0.5, axis=0, weights=weights, method="inverted_cdf")

    def unlikeness(one: _Kept) -> tuple[bool, float]:
        axis = one.input.axis.values
        return one.kind != kind, abs(axis[0] - low) + abs(axis[-1] - high)

    ranked = sorted(kept, key=unlikeness)
    count = bisect_left(range(1, len(ranked) + 1), True, key=lambda n: not _can_join(ranked[:n]))
    return sorted(ranked[:count], key=lambda one: one.content)


def _usual(kept: list[_Kept], trait: str) -> Any:
    """What the most curves have."""
    curves: Counter[Any] = Counter()
    for one in kept:
        curves[getattr(one, trait)] += one.summary.n_curves
    return curves.most_common(1)[0][0]


def _can_join(kept: list[_Kept]) -> bool:
    try:
        SharedAxis([one.input for one in kept], Log())
    except InputError:
        return False
    return True


def _marks(piece: Piece) -> Iterator[bytes]:
    """Equal for curves with the same id and the same readings."""
    for name, values in zip(piece.ids, piece.values, strict=True):
        observed = ~np.isnan(values)
        places = np.broadcast_to(piece.axis, values.shape)[observed]
        yield hashlib.sha256(name.encode() + places.tobytes() + values[observed].tobytes()).digest()


def _column(pieces: list[Piece], name: str, kind: type) -> tuple[str, Any]:
    """A column to score with. It is empty for the files that lack it."""
    cells = [cell for piece in pieces for cell in piece.columns.get(name, [""] * len(piece.ids))]
    if kind is str:
        return "curve", np.array([str(cell) if cell == cell else "" for cell in cells])
    return "curve", np.array([np.nan if isinstance(cell, str) else cell for cell in cells], float)
