"""Run a step over step files: fit on their sample, then apply a chunk at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import xarray as xr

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
    has its `state` too.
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
        data = xr.Dataset(coords={"curve": np.arange(span.start, span.stop)})
        for table in self._tables:
            own = table.read(span)
            for step in self.steps.values() if "signal" in own else ():
                own = step.narrowed(own)
            data.update(own)
        return Batch(data, self.steps)

    def sample(self, most: int | None = None) -> Batch:
        """In draw order."""
        rows = self.plan["row"].to_numpy()[:most]
        parts = [
            self.read(span).data.isel(curve=own - span.start)
            for span in self.spans
            if len(own := rows[(span.start <= rows) & (rows < span.stop)])
        ]
        return Batch(xr.concat(parts, "curve").sel(curve=rows), self.steps)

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
        for chunk in files.map(step.apply):
            writer.append(chunk)
    return new.file
