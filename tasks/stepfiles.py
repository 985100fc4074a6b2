"""Run a step over step files: fit on their sample, then apply a chunk at a time."""

from collections.abc import Callable, Container, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import numpy as np
import xarray as xr

from fdacore.compute.arrays import Ints
from fdacore.steps.base import Batch, Step, joined_curves
from fdacore.steps.model import restore_step
from fdacore.steps.order import STAGES
from fdacore.storage.chunk_file import load_chunk, save_chunk
from fdacore.storage.curve_file import CurveFileWriter, read_group
from fdacore.storage.state import read_record
from fdacore.tasks.store import StoredCurves, StoredFile, storing
from fdacore.tasks.workers import spread

Part = TypeVar("Part")


def store_chunk(chunk: xr.Dataset) -> StoredFile:
    with storing() as new:
        save_chunk(chunk, new.path)
    return new.file


def store_head(plan: xr.Dataset, step: Step | None = None) -> StoredFile:
    with storing() as new, CurveFileWriter(new.path) as writer:
        writer.append(plan.assign_attrs(step=step.name if step else ""))
        if step:
            writer.add_group("state", step.to_dataset())
    return new.file


@lru_cache(len(STAGES) + 1)
def _step_in(head: Path) -> Step | None:
    """Every later step of a run asks again, and a stored file never changes."""
    has_state = read_group(head, names=()).attrs["step"]
    return restore_step(read_record(read_group(head, "state"))) if has_state else None


class StepFiles:
    """Several steps' files of the same curves, read as one."""

    def __init__(self, files: Sequence[StoredCurves]) -> None:
        self._files = files
        self.plan = read_group(files[0].head.path)
        self.rows: Ints = self.plan["row"].to_numpy()
        self.spans = [slice(*ends) for ends in pairwise([0, *self.plan["end"].to_numpy().tolist()])]
        self.chunks = range(len(self.spans))

    @cached_property
    def steps(self) -> dict[str, Step]:
        return {step.name: step for own in self._files if (step := _step_in(own.head.path))}

    def read(self, chunk: int, names: Container[str] | None = None) -> Batch:
        """All variables, or those among `names`."""
        span = self.spans[chunk]
        parts = (load_chunk(own.chunks[chunk].path, names) for own in self._files)
        return self._joined(np.arange(span.start, span.stop), parts)

    def sample(self, most: int | None = None) -> Batch:
        """In draw order."""
        return self._joined(self.rows, map(self.drawn, self._files)).take(slice(most))

    def drawn(self, own: StoredCurves) -> xr.Dataset:
        """The sample's part of one of the files."""
        if own.drawn:
            return load_chunk(own.drawn.path)

        def picked(chunk: int) -> xr.Dataset:
            return self.picked(load_chunk(own.chunks[chunk].path), chunk)

        return self.in_draw_order(
            list(spread(picked, self.chunks)) if self.chunks[1:] else [picked(0)]
        )

    def picked(self, data: xr.Dataset, chunk: int) -> xr.Dataset:
        """Those of a chunk's curves that are in the sample."""
        span = self.spans[chunk]
        rows = np.sort(self.rows[(span.start <= self.rows) & (self.rows < span.stop)])
        return data if len(rows) == data.sizes["curve"] else data.isel(curve=rows - span.start)

    def in_draw_order(self, picked: list[xr.Dataset]) -> xr.Dataset:
        return joined_curves(picked).isel(curve=self.rows.argsort().argsort())

    def _joined(self, rows: Ints, parts: Iterable[xr.Dataset]) -> Batch:
        variables = {"curve": xr.Variable("curve", rows)}
        for part in parts:
            for step in self.steps.values() if "signal" in part else ():
                part = step.narrowed(part)
            variables |= {str(name): variable for name, variable in part.variables.items()}
        return Batch(xr.Dataset(variables), self.steps)


def run_step(fit: Callable[[Batch, Part], Step], part: Part, *inputs: StoredCurves) -> StoredCurves:
    files = StepFiles(inputs)
    step = fit(files.sample(), part)
    chunks, picked = zip(*spread(partial(_apply, files, step), files.chunks), strict=True)
    # Later fits need only the sample, and should not read every chunk to find it.
    drawn = store_chunk(files.in_draw_order(list(picked))) if inputs[0].drawn else None
    return StoredCurves.of(store_head(files.plan, step), chunks, drawn)


def _apply(files: StepFiles, step: Step, chunk: int) -> tuple[StoredFile, xr.Dataset | None]:
    computed = step.apply(files.read(chunk, step.needs))
    is_large = len(files.rows) < files.spans[-1].stop
    return store_chunk(computed), files.picked(computed, chunk) if is_large else None
