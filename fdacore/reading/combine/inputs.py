"""Each input file, opened, given a spec if it holds tables, and extracted."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

import numpy as np
import pandas as pd

from fdacore.errors import InputError, listed
from fdacore.reading import names
from fdacore.reading.combine.lookalike import Template, is_plain
from fdacore.reading.combine.sections import join_sections
from fdacore.reading.combine.spilled_days import spilled_days
from fdacore.reading.combine.spilling import SpilledTable
from fdacore.reading.dates import DateOrderError
from fdacore.reading.extract.frame import Frame
from fdacore.reading.extract.rows import read_rows
from fdacore.reading.extract.tall import IN_COLUMNS, read_tall
from fdacore.reading.files import input_files
from fdacore.reading.formats.opening import Scratch, family_of, open_file, unpacked
from fdacore.reading.formats.parquet import is_partitioned
from fdacore.reading.formats.table import Table
from fdacore.reading.infer import checks
from fdacore.reading.infer.tables import Specified, infer
from fdacore.reading.parts import Cluster, Input, Part
from fdacore.reading.summary import Log, located
from fdacore.settings.reading import Reading
from fdacore.settings.spec import FileSpec, TableSpec

_ALWAYS_READ = (".csv", ".xlsx", ".parquet", ".nc")


@dataclass
class _InputFile:
    path: Path
    name: str
    content: Path
    """Where its bytes lie, once unpacked."""
    is_optional: bool
    """A picture or a method file among the curves is no reason to stop."""
    log: Log = field(default_factory=Log)
    parts: list[Part] = field(default_factory=list)
    spec: FileSpec | None = None


class OpenedFiles:
    """Every file of some files and folders, but for the table to `join`."""

    def __init__(
        self, paths: Sequence[Path], reading: Reading, join: Path | None, cluster: Cluster | None
    ) -> None:
        if not paths:
            raise InputError("Give at least one file or folder to read.")
        self.reading, self._scratch = reading, Scratch()
        given = FileSpec.from_toml(reading.spec) if reading.spec else None
        self._strict = given if given and given.strict else None
        self._guiding = given.tables if given else ()
        self._skipped = Log()
        self._files = [file for path in paths for file in self._list(path, join)]
        # An unpacked file lies on this machine alone.
        self.cluster = cluster if all(file.content == file.path for file in self._files) else None
        self._last: Template | None = None
        self.spec: FileSpec | None = None
        """How the first file of tables was read."""
        undated = []
        for file in self._files:
            try:
                self._read(file)
            except DateOrderError:  # A later file may settle the order.
                undated.append(file)
        for file in undated:
            self._read(file)
        self._agree_on_channels()
        if not any(file.parts for file in self._files):
            raise InputError(
                f"{join} is the only input, but --join takes a table beside the curves."
                if join and not self._files
                else f"{paths[0]}: it holds no files of curves."
            )

    @property
    def logs(self) -> list[Log]:
        """What each file left out. They grow while the files' curves are streamed."""
        return [self._skipped, *(file.log for file in self._files)]

    def parts(self, among_files: bool) -> list[Input]:
        files = [file for file in self._files if file.parts]
        is_clear = len({file.name for file in files}) == len({(f.path, f.name) for f in files})
        inputs = [
            Input(f.path, f.name if is_clear else _full_name(f), f.name.rpartition("/")[0], part)
            for f in files
            for part in f.parts
        ]
        self._refuse_repeated_columns(inputs)
        if len(files) == 1 and not among_files:
            return inputs
        # Among files, a file's only column is known by the file's name.
        return [
            replace(one, part=replace(one.part, curves=[replace(block, ids=None)]))
            if one.part.layout == IN_COLUMNS
            and len((block := next(iter(one.part.blocks))).values) == 1
            and "sheet" not in block.columns
            else one
            for one in inputs
        ]

    def _list(self, path: Path, join: Path | None) -> Iterator[_InputFile]:
        found, files = [], input_files([path])
        if path.is_dir() and is_partitioned(path):
            yield _InputFile(path, path.absolute().name, path, is_optional=False)
            return
        with located(path):
            families = {file: family_of(file) for file in files}
        sizes = Counter(families.values())
        # Beside their exports, instruments' own files and archives hold the same curves again.
        other = "plain" if sizes["packed"] > sizes["plain"] else "packed"
        for file in files:
            name = file.name if file == path else file.relative_to(path).as_posix()
            if join and file.resolve() == join.resolve():
                continue
            if families[file] == other:
                self._skipped.drop(1, "file", "of another kind than most in its folder", name)
            else:
                with located(file):
                    members = list(unpacked(file, self._scratch))
                for member, content in members:
                    within = f"{name}/{member}" if file != path else member
                    own = within if len(members) > 1 else re.sub(r"\.(gz|bz2|xz|zip)$", "", name)
                    found.append((file, own, content))
        suffixes = [re.sub(r"\d+$", "0", PurePath(name).suffix.lower()) for _, name, _ in found]
        usual = [suffix for suffix, _ in Counter(suffixes).most_common(1)]
        for one, suffix in zip(found, suffixes, strict=True):
            yield _InputFile(*one, is_optional=suffix not in (*usual, *_ALWAYS_READ))

    def _read(self, file: _InputFile) -> None:
        file.log = Log()
        try:
            with located(file.path if file.content == file.path else f"{file.path} ({file.name})"):
                file.parts = self._parts_of(file)
                if any(pd.isna(p.axis.values).any() or not len(p.axis.values) for p in file.parts):
                    raise InputError("its axis has a place that is no number or real date.")
        except InputError:
            if not file.is_optional:
                raise
            file.parts, file.log = [], Log()
            file.log.drop(1, "file", "of another kind, with no curves to read", file.name)
            return
        if file.spec and not self.spec:
            self.spec = file.spec
            self._guiding = self._guiding or tuple(map(_kept, file.spec.tables))
        order = next((t.dates for t in file.spec.tables if t.dates), None) if file.spec else None
        if order and self.reading.dates == "auto":
            self.reading = self.reading.model_copy(update={"dates": order})

    def _parts_of(self, file: _InputFile) -> list[Part]:
        strict, log, last, reading = self._strict, file.log, self._last, self.reading
        if last and (part := last.with_values_of(file.content, reading.missing, log)):
            file.spec = last.spec
            return [part]
        opened = open_file(file.content, reading, strict, self._scratch, log)
        tables = [table for table in opened if isinstance(table, Table)]
        if not tables:
            return [part for part in opened if isinstance(part, Part)]
        if strict:
            specified = [Specified(_sheet(tables, spec), spec) for spec in strict.tables]
        elif parts := self._as_the_last(file, tables):
            return parts
        else:
            specified = list(infer(tables, reading, self._guiding, log))
        specs = tuple(one.spec for one in specified)
        file.spec = FileSpec(
            encoding=tables[0].encoding, delimiter=tables[0].delimiter, tables=specs
        )
        parts = self._extract(specified, log)
        if len(self._files) > 1 and len(tables) == len(specs) == 1 and is_plain(parts):
            self._last = Template(file.content, tables[0], file.spec, parts[0], log)
        return parts

    def _extract(self, specified: list[Specified], log: Log) -> list[Part]:
        sheets: dict[str, dict[str, list[Part]]] = defaultdict(dict)
        for table, spec, columns in specified:
            with located(spec.sheet and f"sheet {spec.sheet!r}"):
                frame = Frame(table, spec, self.reading)
                if spec.layout == "rows":
                    parts = [read_rows(frame, log)]
                elif (
                    table.is_spilled(self.reading.cut)
                    and spec.layout == "long"
                    and frame.of("id")
                    and frame.of("date", "year")
                    and frame.has_whole_rows
                    and len(specified) == 1
                ):
                    spilled = SpilledTable(frame, self._scratch.folder, self.cluster, log)
                    parts = [spilled_days(frame, spilled, log)]
                else:
                    parts = read_tall(frame, columns, log)
            title = names.distinct([*sheets[spec.sheet], spec.title])[-1]
            sheets[spec.sheet][title] = parts
            for place, title in enumerate(frame.titles):
                is_unlisted = place not in frame.roles and spec.layout != "rows"
                if frame.roles.get(place) == "unused" or (
                    is_unlisted and title != f"column {place + 1}"
                ):
                    log.leave_unused(title)
        for sheet, table in {one.spec.sheet: one.table for one in specified}.items():
            _count_titles(table, [one.spec for one in specified if one.spec.sheet == sheet], log)
        is_given = self._strict is not None
        found = {
            s: join_sections(own, "block", is_given, self.reading, log) for s, own in sheets.items()
        }
        return join_sections(found, "sheet", is_given, self.reading, log)

    def _as_the_last(self, file: _InputFile, tables: list[Table]) -> list[Part] | None:
        """The curves under the last file's spec, if this file looks the same and loses no more."""
        last, log = self._last, Log()
        with suppress(InputError):
            if last and len(tables) == 1 and last.fits(tables[0]):
                parts = self._extract([Specified(tables[0], last.spec.tables[0])], log)
                if is_plain(parts) and log.counts <= last.log.counts:
                    file.spec = last.spec
                    file.log.add(log)
                    return parts
        return None

    def _agree_on_channels(self) -> None:
        """Read again the long tables in which another file's channel was flat or empty."""
        specs = [(f, f.spec.tables[0]) for f in self._files if f.spec and len(f.spec.tables) == 1]
        long = [(f, spec) for f, spec in specs if spec.layout == "long" and not self.reading.spec]
        signal = {e.name: e for _, spec in long for e in spec.columns if e.role == "signal"}
        for file, spec in long:
            if any(e.name in signal and e.role != "signal" for e in spec.columns):
                columns = tuple(signal.get(entry.name, entry) for entry in spec.columns)
                self._guiding = (_kept(spec.model_copy(update={"columns": columns})),)
                self._read(file)
        self.spec = next((file.spec for file in self._files if file.spec), None)

    def _refuse_repeated_columns(self, inputs: list[Input]) -> None:
        """Files that all have the same few columns may each hold one curve of several channels."""
        tables = [one.part for one in inputs[:2] if one.part.layout == IN_COLUMNS]
        ids = [list(b.ids) for part in tables for b in part.blocks if b.ids is not None]
        is_open = self.reading.layout == "auto" and not self.reading.spec and len(ids) == 2
        is_same = is_open and ids[0] == ids[1] and len(ids[0]) <= checks.FEW_COLUMNS
        if is_same and not names.are_alike(ids[0]):
            with located(inputs[0].path):
                raise checks.ask_about_quantities(ids[0])


def _full_name(file: _InputFile) -> str:
    return file.path.as_posix() + (f"/{file.name}" if file.content != file.path else "")


def _sheet(tables: list[Table], spec: TableSpec) -> Table:
    found = [table for table in tables if spec.sheet in ("", table.sheet) or len(tables) == 1]
    if not found:
        sheets = listed([table.sheet for table in tables])
        raise InputError(f"the spec names the sheet {spec.sheet!r}, but it has only {sheets}.")
    return found[0]


def _kept(spec: TableSpec) -> TableSpec:
    """What a folder's first file leaves out may be filled in the next."""
    columns = tuple(e for e in spec.columns if e.role not in ("number", "text", "unused"))
    return spec.model_copy(update={"columns": columns})


def _count_titles(table: Table, specs: list[TableSpec], log: Log) -> None:
    """Record the rows that are in no table, and are no header that was put to use."""
    is_used = np.zeros(len(table.head) + 1, dtype=bool)
    for spec in specs:
        is_used[spec.first_row : spec.last_row and spec.last_row + 1] = True
        for number in spec.header_rows:
            is_used[number : number + 1] = True
    lines = [" ".join(table.head[row]).strip() for row in np.flatnonzero(~is_used[1:])]
    if lines := list(filter(None, lines)):
        log.drop(len(lines), "row", "a title, a further header or a footer", lines[0])
