"""Several inputs as one sample, in chunks of one shape."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

import numpy as np
import xarray as xr

from fdacore.errors import InputError, listed
from fdacore.reading.context import Context, located
from fdacore.reading.inputs import Input, read_inputs
from fdacore.reading.joining import join_series
from fdacore.reading.limits import curves_per_chunk
from fdacore.reading.lookup import Lookup
from fdacore.reading.merging import InputAxis, SharedAxis
from fdacore.reading.parts import Array, Block, as_text, join_blocks
from fdacore.reading.summary import Summary
from fdacore.settings.reading import Reading


class Source:
    """The curves of some files. Go through `chunks` once, and then ask for the `summary`."""

    def __init__(
        self, paths: Sequence[Path], reading: Reading, join: Path | None, among_files: bool
    ) -> None:
        self._context = Context(reading=reading)
        self._inputs = join_series(
            read_inputs(paths, self._context, join, among_files), self._context
        )
        self._files = list(dict.fromkeys(one.path for one in self._inputs))
        axes = [InputAxis(o.name, o.part.axis, o.part.ragged, _least(o)) for o in self._inputs]
        self._shared = SharedAxis(axes, self._context)
        self._axis = self._shared.axis
        self._channels = _shared_channels(self._inputs)
        self._is_text: dict[str, bool] = {}
        for one in self._inputs:
            for name, is_text in (
                one.part.is_text | dict.fromkeys(self._origin(one), True)
            ).items():
                self._is_text[name] = is_text or self._is_text.get(name, False)
        self._lookup = Lookup(join, self._context) if join else None
        # Where both have a column of one name, the curves' own stays.
        self._all_text = (self._lookup.is_text if self._lookup else {}) | self._is_text
        self._check_scored(reading)
        self._stems = Counter(PurePath(name).stem for name in {one.name for one in self._inputs})
        self._n_curves = self._n_missing = self._n_empty = 0

    def chunks(self) -> Iterator[xr.Dataset]:
        """Consecutive curves, all on one axis and with the same channels and columns."""
        if self._n_curves:
            raise RuntimeError("A source is read once; open the files again.")
        size = curves_per_chunk(len(self._channels) * len(self._axis.values))
        waiting: list[Block] = []
        n_waiting = 0
        for one in self._inputs:
            for block in self._blocks(one, size):
                if n_waiting + len(block.values) > size:
                    yield self._dataset(join_blocks(waiting))
                    waiting, n_waiting = [], 0
                waiting.append(block)
                n_waiting += len(block.values)
        if not waiting:
            reasons = "".join(f" {dropped.line()}" for dropped in self._context.dropped())
            raise InputError(f"{self._files[0]}: it holds no curves.{reasons}")
        yield self._dataset(join_blocks(waiting))
        if self._lookup:
            self._lookup.finish()

    def summary(self) -> Summary:
        """What was read, and what was left out."""
        context, axis, reading = self._context, self._axis, self._context.reading
        layouts = dict.fromkeys(one.part.layout for one in self._inputs)
        if axis.is_calendar and self._n_curves < 5:
            context.note("To compare days, weeks or years, give --cut day, week or year.")
        scored = [name for name in (reading.label, *reading.target) if name]
        aside = dict.fromkeys([*reading.aside, *context.learnt.get("aside", ())])
        # A number would set a point aside in a new file that lacks the column.
        aside |= dict.fromkeys(f"column {name}" if name.isdigit() else name for name in scored)
        settled = context.learnt | {"label": None, "target": (), "aside": tuple(aside)}
        return Summary(
            files=tuple(map(str, self._files)),
            layout=", ".join([*layouts, *([f"cut by {reading.cut}"] if reading.cut else [])]),
            n_curves=self._n_curves,
            n_points=len(axis.values),
            axis=axis.name,
            axis_range=(_spell(axis.values[0]), _spell(axis.values[-1])),
            axis_units=axis.units,
            channels=self._channels if len(self._channels) > 1 else (),
            n_missing=self._n_missing,
            n_empty_curves=self._n_empty,
            set_aside=(*map(self._coordinate, self._all_text), *context.unused),
            dropped=context.dropped(),
            notes=tuple(context.notes),
            for_new_files=reading.model_copy(update=settled),
        )

    def _origin(self, one: Input) -> dict[str, str]:
        """The columns that a file's place gives its curves."""
        origin = {"file": one.name} if len(self._files) > 1 else {}
        if one.subfolder:
            origin["folder" if "label" in one.part.is_text else "label"] = one.subfolder
        return {name: value for name, value in origin.items() if name not in one.part.is_text}

    def _check_scored(self, reading: Reading) -> None:
        scored = [("label", reading.label), *(("target", name) for name in reading.target)]
        for option, name in scored:
            if name is not None and name not in self._all_text:
                raise InputError(
                    f"{self._files[0]}: --{option} {name!r} is not a column. "
                    f"The other columns are: {listed(list(self._all_text), 30) or 'none'}. "
                    "If it is in a separate table, give that with --join."
                )
            if name is not None and self._coordinate(name) != name:
                raise InputError(f"--{option} {name!r} is a reserved name; rename the column.")
            if option == "target" and self._all_text[name or ""]:
                raise InputError(f"--target {name!r} must hold numbers; for classes use --label.")

    def _coordinate(self, name: str) -> str:
        is_reserved = name in ("curve", "channel", "signal", self._axis.name)
        return f"{name} (column)" if is_reserved else name

    def _blocks(self, one: Input, size: int) -> Iterator[Block]:
        """An input's curves in the sample's shape, at most `size` at a time."""
        part, origin = one.part, self._origin(one)
        is_single = len(self._channels) == 1
        order = [0] if is_single else [part.channels.index(name) for name in self._channels]
        n_before = 0
        with located(one.path):
            for whole in part.blocks:
                is_lone = len(whole.values) == 1 and not n_before
                for first in range(0, len(whole.values), size):
                    block = whole.take(slice(first, first + size))
                    values = block.values if order == sorted(order) else block.values[:, order]
                    values = self._shared.place(values, part.axis.values)
                    ids = self._ids(one, block, n_before, is_lone)
                    columns = {name: self._column(name, block, origin) for name in self._is_text}
                    n_before += len(ids)
                    yield Block(values, ids, columns)

    def _ids(self, one: Input, block: Block, n_before: int, is_lone: bool) -> Array:
        """The block's own ids; failing those, the file's name or the curves' numbers."""
        if block.ids is not None and (block.ids != "").all():
            return block.ids
        stem = PurePath(one.name).stem
        name = stem if self._stems[stem] == 1 else one.name
        if is_lone and block.ids is None:
            return np.array([name])
        numbers = np.arange(n_before + 1, n_before + len(block.values) + 1).astype(str)
        if block.ids is not None:
            return np.where(block.ids == "", np.strings.add(f"{name}:", numbers), block.ids)
        return numbers if len(self._files) == 1 else np.strings.add(f"{name}:", numbers)

    def _column(self, name: str, block: Block, origin: dict[str, str]) -> Array:
        if name not in block.columns:
            return np.full(
                len(block.values), origin.get(name, "") if self._is_text[name] else np.nan
            )
        return as_text(block.columns[name]) if self._is_text[name] else block.columns[name]

    def _dataset(self, block: Block) -> xr.Dataset:
        block = self._lookup.add_to(block) if self._lookup else block
        axis, values = self._axis, np.ascontiguousarray(block.values, dtype=float)
        missing = np.isnan(values)
        self._n_curves += len(values)
        self._n_missing += int(np.count_nonzero(missing))
        self._n_empty += int(missing.all(axis=(1, 2)).sum())
        about_axis = _stated({"units": axis.units, "long_name": axis.long_name})
        curves = xr.Dataset(
            {
                "signal": (
                    ("curve", "channel", axis.name),
                    values,
                    _stated(self._inputs[0].part.attrs),
                )
            },
            {
                "curve": np.asarray(block.ids, dtype=str),
                "channel": list(self._channels),
                axis.name: (axis.name, axis.values, about_axis),
                **{self._coordinate(name): ("curve", v) for name, v in block.columns.items()},
            },
        )
        return curves.squeeze("channel", drop=True) if len(self._channels) == 1 else curves


def _least(one: Input) -> int:
    """How many curves an input is known to hold before it is streamed."""
    if isinstance(one.part.blocks, list):
        return sum(len(block.values) for block in one.part.blocks)
    return int(one.part.readings.series.max()) + 1 if one.part.readings else 1


def _shared_channels(inputs: list[Input]) -> tuple[str, ...]:
    channels = inputs[0].part.channels
    for one in inputs:
        own = one.part.channels
        if sorted(own) != sorted(channels) and max(len(own), len(channels)) > 1:
            raise InputError(
                f"{one.path} has the channels {listed(own) or '(one)'}, but {inputs[0].path} has "
                f"{listed(channels) or '(one)'}. Pick those they share with --channel."
            )
    return channels


def _stated(attrs: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in attrs.items() if value}


def _spell(point: object) -> str:
    if isinstance(point, float):
        return f"{point:.10g}"
    return str(point).replace("T", " ").removesuffix(".000000").removesuffix(" 00:00:00")
