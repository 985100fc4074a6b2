"""Curves as the step files that a flow starts from."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import xarray as xr

from fdacore.compute.arrays import Bools, Floats
from fdacore.compute.sampling import chunk_size, sample_rows, sort_keys
from fdacore.errors import InputError
from fdacore.reading.curves import as_text, bare_signal
from fdacore.results.columns import columns_of
from fdacore.steps.base import joined_curves
from fdacore.storage.chunk_file import text_widths
from fdacore.tasks.stepfiles import StepFiles, store_chunk, store_head
from fdacore.tasks.store import StoredCurves, StoredFile
from fdacore.tasks.workers import on_threads


class WrittenChunk(NamedTuple):
    signal: StoredFile
    columns: StoredFile
    keys: Floats
    guided: Bools
    width: int
    """The number of values in a curve."""
    text_widths: dict[str, int]


def write_chunks(blocks: Iterable[xr.Dataset], guide: str | None = None) -> list[WrittenChunk]:
    """Curves with a `guide` will be in the sample."""
    blocks = iter(blocks)
    if (first := next(blocks, None)) is None:
        return []
    size = chunk_size(first["signal"][0].size)
    written = list(on_threads(partial(_write, guide), _regrouped(chain([first], blocks), size)))
    pa.default_memory_pool().release_unused()  # No later step would reuse the reader's memory.
    return written


def stored_curves(written: list[WrittenChunk]) -> tuple[StoredCurves, StoredCurves]:
    """The signal with its sample drawn, and the ids with the other columns."""
    if not written:
        raise InputError("The input holds no curves. Check it with `fdacore inspect`.")
    signals, columns, keys, guided, widths, texts = zip(*written, strict=True)
    first = np.concatenate(guided)
    rows = sample_rows(np.concatenate(keys), widths[0], first if first.any() else None)
    ends = np.cumsum([len(own) for own in keys])
    plan = xr.Dataset({"row": ("draw", rows), "end": ("chunk", ends)})
    head = store_head(plan)
    signal = StoredCurves.of(head, signals)
    if len(rows) < ends[-1]:
        signal = StoredCurves.of(head, signals, store_chunk(StepFiles([signal]).drawn(signal)))
    # Apart from the signal's head, so that a changed label leaves the fits cached.
    longest = {name: max(own[name] for own in texts) for name in texts[0]}
    described = store_head(plan.assign_attrs(text_widths=json.dumps(longest)))
    return signal, StoredCurves.of(described, columns)


def _regrouped(blocks: Iterable[xr.Dataset], size: int) -> Iterator[list[xr.Dataset]]:
    """The pieces of each `size` curves, so that no result depends on how a reader cut them."""
    pieces: list[xr.Dataset] = []
    room = size
    for block in blocks:
        while block.sizes["curve"] >= room:
            yield [*pieces, block.isel(curve=slice(room))]
            block, pieces, room = block.isel(curve=slice(room, None)), [], size
        if block.sizes["curve"]:
            pieces.append(block)
            room -= block.sizes["curve"]
    if pieces:
        yield pieces


def _write(guide: str | None, pieces: list[xr.Dataset]) -> WrittenChunk:
    signal, columns = (joined_curves(list(map(of, pieces))) for of in (bare_signal, columns_of))
    guided = [as_text(piece[guide].to_numpy()) != "" for piece in pieces if guide in piece.coords]
    described = store_chunk(columns)
    return WrittenChunk(
        store_chunk(signal),
        described,
        sort_keys(signal),
        np.concatenate(guided) if guided else np.zeros(signal.sizes["curve"], bool),
        signal["signal"][0].size,
        text_widths(described.path),
    )
