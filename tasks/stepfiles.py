"""Run a step over step files: fit on their sample, then apply a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Ints
from fdacore.compute.threads import spans
from fdacore.steps.base import Batch, Step
from fdacore.steps.model import restore_step
from fdacore.storage.curve_file import CurveFile, CurveFileWriter
from fdacore.storage.state import read_record
from fdacore.tasks.store import StoredFile, storing
from fdacore.tasks.workers import spread

Part = TypeVar("Part")
Result = TypeVar("Result")


class StepFiles:
    """Files of the same curves, read as one.

    Each has a `sample` group with the rows that fits learn from and the chunk size. A step's file
    has its `state` too, and the sample's own variables as `drawn` if there are more curves.
    """

    def __init__(self, files: Sequence[StoredFile]) -> None:
        self._tables = [CurveFile(file.path) for file in files]
        self.plan = self._tables[0].group("sample")
        self.spans = spans(self._tables[0].n_curves, int(self.plan.attrs["chunk_size"]))

    @cached_property
    def steps(self) -> dict[str, Step]:
        states = (table.group("state") for table in self._tables if "state" in table.groups)
        return {step.name: step for step in map(restore_step, map(read_record, states))}

    def read(self, span: slice) -> Batch:
        return self._joined(
            np.arange(span.start, span.stop), (table.read(span) for table in self._tables)
        )

    def sample(self, most: int | None = None) -> Batch:
        """In draw order."""
        rows = self.plan["row"].to_numpy()
        return self._joined(rows, (self._sample_of(table, rows) for table in self._tables)).take(
            slice(most)
        )

    def _sample_of(self, table: CurveFile, rows: Ints) -> xr.Dataset:
        if "drawn" in table.groups:
            return table.group("drawn")
        return _in_draw_order([_picked(table.read(span), span, rows) for span in self.spans], rows)

    def _joined(self, rows: Ints, parts: Iterable[xr.Dataset]) -> Batch:
        data = xr.Dataset(coords={"curve": rows})
        for part in parts:
            for step in self.steps.values() if "signal" in part else ():
                part = step.narrowed(part)
            data.update(part)
        return Batch(data, self.steps)

    def map(self, function: Callable[[Batch], Result]) -> Iterator[Result]:
        """`function` of each chunk, in order, with a few chunks in memory at a time."""
        return spread(partial(self._of_chunk, function), self.spans)

    def _of_chunk(self, function: Callable[[Batch], Result], span: slice) -> Result:
        return function(self.read(span))


def run_step(fit: Callable[[Batch, Part], Step], part: Part, *inputs: StoredFile) -> StoredFile:
    files = StepFiles(inputs)
    step = fit(files.sample(), part)
    with storing() as new, CurveFileWriter(new.path) as writer:
        writer.add_group("sample", files.plan)
        writer.add_group("state", step.to_dataset())
        # Later fits need only the sample, and should not read every chunk to find it.
        rows, picked = files.plan["row"].to_numpy(), []
        is_large = len(rows) < files.spans[-1].stop
        for span, chunk in zip(files.spans, files.map(step.apply), strict=True):
            writer.append(chunk)
            if is_large:
                picked.append(_picked(chunk, span, rows))
        if is_large:
            writer.add_group("drawn", _in_draw_order(picked, rows))
    return new.file


def _picked(chunk: xr.Dataset, span: slice, rows: Ints) -> xr.Dataset:
    return chunk.isel(curve=np.sort(rows[(span.start <= rows) & (rows < span.stop)]) - span.start)


def _in_draw_order(picked: list[xr.Dataset], rows: Ints) -> xr.Dataset:
    return xr.concat(picked, "curve").isel(curve=rows.argsort().argsort())
