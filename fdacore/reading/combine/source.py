"""Several inputs as one sample, in chunks of one shape."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from typing import TypeVar

import numpy as np
import xarray as xr

from fdacore.errors import InputError, counted, listed
from fdacore.reading import names, units
from fdacore.reading.combine.cutting import cut_inputs, join_series
from fdacore.reading.combine.inputs import OpenedFiles
from fdacore.reading.combine.lookup import Lookup, named_by
from fdacore.reading.combine.merging import InputAxis, SharedAxis, named_axis, shared_channels
from fdacore.reading.combine.readings import averaged_by, settled, stretched
from fdacore.reading.limits import curves_per_chunk
from fdacore.reading.parts import (
    Array,
    Block,
    Cluster,
    Input,
    Partition,
    Partitioned,
    as_written,
    join_blocks,
)
from fdacore.reading.summary import Log, Summary, located
from fdacore.settings.reading import Reading

Result = TypeVar("Result")
Job = Callable[[Iterator[xr.Dataset]], Result]


@dataclass
class _Tally:
    """Of the curves that have been read."""

    n_curves: int = 0
    n_missing: int = 0
    n_empty: int = 0
    has_numbered: bool = False
    """Whether any has its number in its file for an id."""


class Source:
    """The curves of some files. Go through them once, and then ask for the `summary`."""

    def __init__(
        self,
        paths: Sequence[Path],
        reading: Reading,
        join: Path | None,
        among_files: bool,
        cluster: Cluster | None,
    ) -> None:
        self._reading, self._log = reading, Log()
        self._opened = OpenedFiles(paths, reading, join, cluster)
        self._stamps: str = reading.stamps
        self._inputs = self._prepared(self._opened.parts(among_files))
        self._files = list(dict.fromkeys((one.path, one.name) for one in self._inputs))
        axes = [InputAxis.of(one.name, one.part) for one in self._inputs]
        self._shared = SharedAxis(axes, self._log, reading.lengths)
        self._axis = named_axis(self._shared.axis, reading.axis)
        self._channels = shared_channels(self._inputs, self._log)
        self._stems = Counter(PurePath(name).stem for _, name in self._files)
        self._is_text: dict[str, bool] = {}
        for one in self._inputs:
            own = one.part.is_text | dict.fromkeys(self._origin(one), True)
            self._is_text |= {name: t or self._is_text.get(name, False) for name, t in own.items()}
        self._lookup = Lookup(join, reading, self._log) if join else None
        # Where both have a column of one name, the curves' own stays.
        self._all_text = (self._lookup.is_text if self._lookup else {}) | self._is_text
        self._check_scored()
        self._tally = _Tally()

    def _prepared(self, inputs: list[Input]) -> list[Input]:
        """The inputs cut, joined and stretched, as the options say."""
        reading, log = self._opened.reading, self._log
        if reading.cut:
            inputs, self._stamps = cut_inputs(inputs, reading, log)
        for place, one in enumerate(inputs):
            with located(one.path):
                part = settled(one.part, reading.known, log)
            inputs[place] = replace(one, part=part)
        inputs = join_series(inputs, log)
        if reading.lengths != "stretch":
            return inputs
        parts = stretched([one.part for one in inputs])
        return [replace(one, part=part) for one, part in zip(inputs, parts, strict=True)]

    def chunks(self) -> Iterator[xr.Dataset]:
        """Consecutive curves, all on one axis and with the same channels and columns."""
        if self._tally.n_curves:
            raise RuntimeError("A source is read once; open the files again.")
        size, blocks, lookup = self._chunk_size, self._blocks(), self._lookup
        if self._reading.average:
            name = self._averaged_column(self._reading.average)
            if name == "specimen" and name not in self._all_text:
                blocks = map(_with_specimens, blocks)
            elif lookup and name and name not in self._is_text:
                blocks, lookup = map(lookup.add_to, blocks), None
            means, n_curves = averaged_by(blocks, name, (name, *self._reading.known))
            self._log.note(
                f"The curves are the means of {counted(n_curves, 'curve')} by {name or 'id'}."
            )
            if name is None and len(means.values) == n_curves > 1:
                self._log.note("No id repeats. For ids such as F7_1, F7_2 give --average specimen.")
            blocks = (means.take(slice(n, n + size)) for n in range(0, len(means.values), size))
        yield from map(self._dataset, map(lookup.add_to, blocks) if lookup else blocks)
        if self._lookup:
            self._lookup.finish()

    def map_partitions(self, job: Job[Result]) -> list[Result]:
        """`job` of each partition's chunks on the cluster, in order; or of all chunks here."""
        cluster, files = self._opened.cluster, [one.part.curves for one in self._inputs]
        partitions = [own.partitions if isinstance(own, Partitioned) else () for own in files]
        if not cluster or self._reading.average or self._lookup or not all(partitions):
            return [job(self.chunks())]
        read = partial(self._read_partition, job, partitions)
        places = [
            (file, number, partition.n_before)
            for file, own in enumerate(partitions)
            for number, partition in enumerate(own)
        ]
        results, n_before = [], Counter[int]()
        for (file, number, expected), found in zip(
            places, cluster.spread(read, places), strict=True
        ):
            result, tally, log = found
            if tally.has_numbered and expected != n_before[file]:  # Earlier rows were left out.
                ((result, _, _),) = cluster.spread(read, [(file, number, n_before[file])])
            results.append(result)
            n_before[file] += tally.n_curves
            self._tally.n_missing += tally.n_missing
            self._tally.n_empty += tally.n_empty
            self._log.add(log)
        self._tally.n_curves = n_before.total()
        if not self._tally.n_curves:
            raise self._no_curves()
        return results

    def _read_partition(
        self, job: Job[Result], partitions: list[Sequence[Partition]], place: tuple[int, int, int]
    ) -> tuple[Result, _Tally, Log]:
        (file, number, n_before), own = place, copy(self)
        own._tally, log, one = _Tally(), Log(), self._inputs[file]
        own._shared = self._shared.logging_to(log)
        one = replace(one, part=replace(one.part, curves=partitions[file][number].read(log)))
        blocks = (block for block in own._blocks_of(one, n_before) if len(block.values))
        return job(map(own._dataset, blocks)), own._tally, log

    def summary(self) -> Summary:
        """What was read, and what was left out."""
        log, axis, reading, spec = self._whole_log(), self._axis, self._reading, self._opened.spec
        layouts = dict.fromkeys(one.part.layout for one in self._inputs)
        if axis.is_calendar and self._tally.n_curves < 5:
            log.note("To compare days, weeks or years, give --cut day, week or year.")
        is_archive = len({path for path, _ in self._files}) < len(self._files)
        return Summary(
            files=tuple(name if is_archive else str(path) for path, name in self._files),
            layout=", ".join([*layouts, *([f"cut by {reading.cut}"] if reading.cut else [])]),
            n_curves=self._tally.n_curves,
            n_points=len(axis.values),
            axis=axis.name,
            axis_range=(_spell(axis.values[0]), _spell(axis.values[-1])),
            axis_units=axis.units,
            channels=tuple(c.name for c in self._channels) if len(self._channels) > 1 else (),
            n_missing=self._tally.n_missing,
            n_empty_curves=self._tally.n_empty,
            set_aside=tuple(dict.fromkeys([*map(self._coordinate, self._all_text), *log.unused])),
            dropped=log.dropped(),
            notes=tuple(log.notes),
            spec=spec.to_toml() if spec else "",
            for_new_files=self._for_new_files(),
        )

    def _whole_log(self) -> Log:
        whole = Log()
        for log in (*self._opened.logs, self._log):
            whole.add(log)
        return whole

    def _for_new_files(self) -> Reading:
        reading, spec = self._opened.reading, self._opened.spec
        scored = reading.known
        # A number would set a point aside in a new file that lacks the column.
        aside = [*reading.aside, *(f"column {name}" if name.isdigit() else name for name in scored)]
        update = {
            "label": None,
            "guide": None,
            "target": (),
            "aside": tuple(dict.fromkeys(aside)),
            "stamps": self._stamps,
        }
        if spec and not reading.spec:
            update["spec"] = spec.model_copy(update={"strict": False}).to_toml()
        if spec and self._is_text.keys() & {"sheet", "block"}:  # New files have others.
            titles = [title for table in spec.tables for title in (table.sheet, table.title)]
            update["channel"] = tuple(n for n in reading.channel if names.find(n, titles) is None)
        return reading.model_copy(update=update)

    def _origin(self, one: Input) -> dict[str, str]:
        """The columns that a file's place gives its curves."""
        origin = {"file": one.name} if len(self._files) > 1 else {}
        if one.subfolder:
            origin["folder" if "label" in one.part.is_text else "label"] = one.subfolder
        if self._reading.average in ("series", "file"):
            origin[self._reading.average] = (
                self._title(one) if self._reading.average == "series" else one.name
            )
        return {name: value for name, value in origin.items() if name not in one.part.is_text}

    def _title(self, one: Input) -> str:
        stem = PurePath(one.name).stem
        return stem if self._stems[stem] == 1 else one.name

    def _check_scored(self) -> None:
        scored = [
            ("label", self._reading.label),
            ("guide", self._reading.guide),
            *(("target", name) for name in self._reading.target),
        ]
        for option, name in scored:
            if name is not None and name not in self._all_text:
                raise InputError(
                    f"{self._files[0][0]}: --{option} {name!r} is not a column. "
                    f"The other columns are: {listed(list(self._all_text), 30) or 'none'}. "
                    "If it is in a separate table, give that with --join."
                )
            if name is not None and self._coordinate(name) != name:
                raise InputError(f"--{option} {name!r} is a reserved name; rename the column.")
            if option == "target" and self._all_text[name or ""]:
                raise InputError(f"--target {name!r} must hold numbers; for classes use --label.")

    def _averaged_column(self, asked: str) -> str | None:
        """The column that --average names, or None for the ids."""
        tables = self._opened.spec.tables if self._opened.spec else ()
        own = [*self._all_text, *(["specimen"] if asked == "specimen" else [])]
        known = list(
            dict.fromkeys(
                [*own, "id", *(e.name for t in tables for e in t.columns if e.role == "id")]
            )
        )
        with located(self._files[0][0]):
            name = known[names.require("average", asked, known)]
        return name if name in own else "series" if name != "id" and "series" in own else None

    def _coordinate(self, name: str) -> str:
        is_reserved = name in ("curve", "channel", "signal", self._axis.name)
        return f"{name} (column)" if is_reserved else name

    @property
    def _chunk_size(self) -> int:
        return curves_per_chunk(len(self._channels) * len(self._axis.values))

    def _blocks(self) -> Iterator[Block]:
        """All curves in the sample's shape, at most a chunk at a time."""
        waiting: list[Block] = []
        n_waiting = 0
        for one in self._inputs:
            for block in self._blocks_of(one):
                if n_waiting + len(block.values) > self._chunk_size:
                    yield join_blocks(waiting)
                    waiting, n_waiting = [], 0
                waiting.append(block)
                n_waiting += len(block.values)
        if not waiting:
            raise self._no_curves()
        yield join_blocks(waiting)

    def _no_curves(self) -> InputError:
        reasons = "".join(f" {dropped.line()}" for dropped in self._whole_log().dropped())
        return InputError(f"{self._files[0][0]}: it holds no curves.{reasons}")

    def _blocks_of(self, one: Input, n_before: int = 0) -> Iterator[Block]:
        origin = self._origin(one)
        own, wanted = ([c.name for c in among] for among in (one.part.channels, self._channels))
        with located(one.path):
            for block, is_lone in self._shared.blocks(one.part, self._chunk_size):
                values = block.values
                if own != wanted and len(wanted) > 1:
                    values = np.full((len(values), len(wanted), values.shape[2]), np.nan)
                    values[:, [wanted.index(name) for name in own]] = block.values
                ids = self._ids(one, block, n_before, is_lone and not n_before)
                columns = {name: self._column(name, block, origin) for name in self._is_text}
                n_before += len(ids)
                yield Block(values, ids, columns)

    def _ids(self, one: Input, block: Block, n_before: int, is_lone: bool) -> Array:
        """The block's own ids; failing those, the file's name or the curves' numbers."""
        if block.ids is not None and (block.ids != "").all():
            return block.ids
        name, self._tally.has_numbered = self._title(one), True
        if is_lone and block.ids is None:
            return np.array([name])
        numbers = np.arange(n_before + 1, n_before + len(block.values) + 1).astype(str)
        if block.ids is not None:
            return np.where(block.ids == "", np.strings.add(f"{name}:", numbers), block.ids)
        return numbers if len(self._files) == 1 else np.strings.add(f"{name}:", numbers)

    def _column(self, name: str, block: Block, origin: dict[str, str]) -> Array:
        if name not in block.columns:
            blank = origin.get(name, "") if self._is_text[name] else np.nan
            return np.full(len(block.values), blank)
        return as_written(block.columns[name]) if self._is_text[name] else block.columns[name]

    def _dataset(self, block: Block) -> xr.Dataset:
        axis, values = self._axis, np.ascontiguousarray(block.values, dtype=float)
        missing, (lead, *others) = np.isnan(values), self._channels
        self._tally.n_curves += len(values)
        self._tally.n_missing += int(np.count_nonzero(missing))
        self._tally.n_empty += int(missing.all(axis=(1, 2)).sum())
        about = {"long_name": lead.long_name, "units": lead.units}
        if others:
            measures = _stated(
                {c.name: units.measure(c.long_name, c.units) for c in self._channels}
            )
            about = {"channel_units": json.dumps(measures) if measures else ""}
        about_axis = _stated({"units": axis.units, "long_name": axis.long_name})
        curves = xr.Dataset(
            {"signal": (("curve", "channel", axis.name), values, _stated(about))},
            {
                "curve": np.asarray(block.ids, dtype=str),
                "channel": [channel.name for channel in self._channels],
                axis.name: (axis.name, axis.values, about_axis),
                **{self._coordinate(name): ("curve", v) for name, v in block.columns.items()},
            },
        )
        return curves if others else curves.squeeze("channel", drop=True)


def _with_specimens(block: Block) -> Block:
    return replace(block, columns=block.columns | {"specimen": named_by(block, "specimen")})


def _stated(attrs: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in attrs.items() if value}


def _spell(point: object) -> str:
    if isinstance(point, float):
        return f"{point:.10g}"
    return str(point).replace("T", " ").removesuffix(".000000").removesuffix(" 00:00:00")
