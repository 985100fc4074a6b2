"""A long table that is too large to hold, written to temporary files and read by series.

Arrow sorts the rows by series, a few million at a time, and writes each such run as Parquet. A
range of series is then read from the row groups that hold it. Arrow's dataset reader would find
those itself, but takes six times as long.
"""

import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial, reduce
from itertools import chain, groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fdacore.compute.arrays import Ints
from fdacore.compute.threads import thread_stream
from fdacore.errors import InputError
from fdacore.reading import limits
from fdacore.reading.columns import (
    TIME_ROLES,
    Columns,
    a_row_of_each,
    combine,
    load_columns,
    run_starts,
)
from fdacore.reading.combine.cutting import local_moments
from fdacore.reading.extract.frame import Frame
from fdacore.reading.extract.tall import placed, without_strays
from fdacore.reading.parts import Array, Cluster, Column
from fdacore.reading.summary import Log
from fdacore.storage.disk import unfinished_in

# Pieces under way beside the one in hand. Each takes some 200 MB, however many cores there are.
AHEAD = 2
_DAY_SECONDS = 86_400
# Rows in a group. Where a run interleaves the series, a range wants little of each run.
_SMALL_GROUP, _LARGE_GROUP = 1 << 15, 1 << 18
_ENCODING: dict[str, Any] = {
    "use_dictionary": False,
    "compression": "none",
    "write_statistics": False,
    "column_encoding": dict.fromkeys(("series", "moment"), "DELTA_BINARY_PACKED"),
}

Batches = Callable[[], Iterable[pa.Table]]
Item = TypeVar("Item")


class _Codes:
    """Numbers for texts or tuples, in order of first appearance."""

    def __init__(self) -> None:
        self.known: dict[Any, int] = {}

    def of(self, codes: Ints, keys: Array) -> Ints:
        """New codes for rows, given the key that each of their own codes stands for."""
        known, used = self.known, pd.unique(codes[run_starts(codes)])
        new = np.zeros(used.max() + 1, dtype=np.int32)
        new[used] = [known.setdefault(key, len(known)) for key in keys[used].tolist()]
        return new.take(codes)


class _Parsed(NamedTuple):
    columns: Columns
    """Empty, if no row has a reading."""
    moments: Ints
    """In microseconds, on the local clock."""
    stamps: str | None
    log: Log


class _RunFile(NamedTuple):
    path: Path
    firsts: Ints
    lasts: Ints
    """The first and the last series of each row group."""

    def rows(self, start: int, stop: int) -> list[pa.Table]:
        """Those of a range of series, if it has any."""
        if not (groups := np.flatnonzero((self.firsts < stop) & (start <= self.lasts)).tolist()):
            return []
        with pq.ParquetFile(self.path) as file:
            rows = file.read_row_groups(groups, use_threads=False)
        wanted = slice(
            *np.searchsorted(rows["series"].to_numpy(), np.array([start, stop], np.int32))
        )
        # A slice holds on to all that was read, of which little is wanted if the groups are few.
        return [
            rows.take(np.arange(wanted.start, wanted.stop)) if len(groups) < 3 else rows[wanted]
        ]


class _Run(NamedTuple):
    file: _RunFile
    series: Ints
    sizes: Ints
    """The number of rows of each of its series."""
    span: tuple[int, int]
    seconds: Ints
    """Those of the day that occur."""
    stamps: str | None
    log: Log


class SpilledTable:
    """Its files last as long as this object, though not as its copies on other machines."""

    def __init__(self, frame: Frame, folder: Path, cluster: Cluster | None, log: Log) -> None:
        self._frame, self._folder = frame, cluster.folder if cluster else folder
        only_times = set(frame.of(*TIME_ROLES)) - frame.scored.keys()
        self._texts = {p: _Codes() for p in frame.textual if p not in only_times}
        self._series, self._sizes = _Codes(), np.zeros(0, dtype=np.int64)
        self._files: list[_RunFile] = []
        self.stamps: str | None = frame.spec.stamps
        is_used, edges = np.zeros(_DAY_SECONDS, dtype=bool), list[int]()
        for run in self._all_runs(cluster):
            if isinstance(run, Log):
                log.add(run)
                continue
            weakref.finalize(self, run.file.path.unlink, missing_ok=True)
            self._files.append(run.file)
            self._sizes = np.pad(self._sizes, (0, max(0, run.series[-1] + 1 - len(self._sizes))))
            self._sizes[run.series] += run.sizes
            is_used[run.seconds], self.stamps = True, self.stamps or run.stamps
            edges += run.span
            log.add(run.log)
        if not edges:
            raise InputError("it has a header, but no values below it.")
        pa.default_memory_pool().release_unused()
        self.span = np.array([min(edges), max(edges)], "M8[us]")
        self.times_of_day = np.flatnonzero(is_used).astype("m8[s]").astype("m8[us]")
        self._known = {p: np.array(list(own.known), object) for p, own in self._texts.items()}

    def ranges(self) -> list[tuple[int, int]]:
        """Numbers of series, from one up to another, with as many rows as are held at a time."""
        starts = np.flatnonzero(np.diff(np.cumsum(self._sizes) // limits.SPILLED_ROWS, prepend=-1))
        return list(pairwise([*starts.tolist(), len(self._sizes)]))

    def read(self, start: int, stop: int) -> tuple[Columns, Array]:
        """The columns and the moments of a range of series."""
        rows = pa.concat_tables(own for file in self._files for own in file.rows(start, stop))
        frame, columns = self._frame, {}
        for place in sorted({*frame.numeric, *self._known}):
            stored = rows["series" if [place] == frame.of("id") else str(place)]
            columns[place] = Column(frame.titles[place], stored.to_numpy(), self._known.get(place))
        return columns, rows["moment"].to_numpy().view("M8[us]")

    def _all_runs(self, cluster: Cluster | None) -> Iterator[_Run | Log]:
        partitions = [rows.batches for rows in self._frame.ranges]
        if not cluster or len(partitions) < 2:
            return iter(self._runs(partial(self._frame.batches, self._frame.numeric)))
        # The workers must agree on the numbers, so a first pass gives them out.
        for texts in chain.from_iterable(cluster.spread(self._distinct_texts, partitions)):
            self._numbered(texts)
        return chain.from_iterable(cluster.spread(partial(_listed, self._runs), partitions))

    def _distinct_texts(self, batches: Batches) -> list[Columns]:
        """For each batch, the first row with each combination of texts."""
        found = []
        for parsed in (one for one in self._parsed(batches) if one.columns):
            texts = {place: parsed.columns[place] for place in self._texts}
            codes = reduce(combine, (column.coded[0] for column in texts.values()))
            rows = np.sort(np.unique(codes, return_index=True)[1])
            found.append({place: column.take(rows) for place, column in texts.items()})
        return found

    def _runs(self, batches: Batches) -> Iterator[_Run | Log]:
        numbered = ((self._numbered(one.columns), one) for one in self._parsed(batches))
        runs = _grouped(numbered, lambda pair: len(pair[1].moments) or 1, 2 * limits.SPILLED_ROWS)
        return thread_stream(self._written, runs, 1)

    def _parsed(self, batches: Batches) -> Iterator[_Parsed]:
        # Each batch may name every meter, so small ones are joined.
        groups = _grouped(batches(), len, limits.SPILLED_ROWS // 4)
        parse = partial(_parse, self._frame, list(self._texts))
        return thread_stream(parse, (one for own in groups for one in _joined(own)), AHEAD)

    def _numbered(self, columns: Columns) -> dict[str, Ints]:
        """The text columns as numbers, with `series` for their ids."""
        if not columns:
            return {}
        arrays = {str(p): own.of(*columns[p].coded) for p, own in self._texts.items()}
        keys = [arrays[str(place)] for place in self._frame.of("id")]
        if len(keys) == 1:
            return {"series": arrays.pop(str(*self._frame.of("id")))} | arrays
        series = reduce(combine, keys)
        tuples = np.stack(keys, axis=1)[a_row_of_each(series)].tolist()
        return {"series": self._series.of(series, np.fromiter(map(tuple, tuples), object))} | arrays

    def _written(self, batches: list[tuple[dict[str, Ints], _Parsed]]) -> _Run | Log:
        """The run; or just what was left out, if that is all."""
        tables, log, is_used = [], Log(), np.zeros(_DAY_SECONDS, dtype=bool)
        for texts, parsed in batches:
            log.add(parsed.log)
            if not parsed.columns:
                continue
            numbers = {str(p): parsed.columns[p].data for p in self._frame.numeric}
            tables.append(pa.table({**texts, "moment": parsed.moments, **numbers}))
            seconds = parsed.moments // 1_000_000
            seconds -= seconds // _DAY_SECONDS * _DAY_SECONDS  # NumPy's % is several times slower.
            is_used[seconds] = True
        if not tables:
            return log
        stamps = next((parsed.stamps for _, parsed in batches if parsed.stamps), None)
        run = pa.concat_tables(tables)
        del tables[:], batches[:]  # So that the sorted rows replace them.
        run = run.cast(pa.schema(field.with_nullable(False) for field in run.schema))
        series, path, size = run["series"].to_numpy(), unfinished_in(self._folder), _LARGE_GROUP
        if (series[1:] < series[:-1]).any():
            order, size = pc.sort_indices(pa.array(series)), _SMALL_GROUP
            for place, field in enumerate(run.schema):
                run = run.set_column(place, field, run[place].take(order))
            series = run["series"].to_numpy()
        pq.write_table(run, path, size, **_ENCODING)
        lasts = np.append(series[size - 1 : -1 : size], series[-1])
        starts, span = run_starts(series), pc.min_max(run["moment"]).as_py()
        return _Run(
            _RunFile(path, series[::size].copy(), lasts),
            series[starts],
            np.diff(starts, append=len(series)),
            (span["min"], span["max"]),
            np.flatnonzero(is_used),
            stamps,
            log,
        )


def _grouped(
    items: Iterable[Item], size: Callable[[Item], int], least: int
) -> Iterator[list[Item]]:
    """Those that are not empty, in lists of at least this total size, but for the last."""
    group, total = [], 0
    for item in filter(size, items):
        group.append(item)
        if (total := total + size(item)) >= least:
            yield group
            group, total = [], 0
    if group:
        yield group


def _joined(batches: list[pa.Table]) -> list[pa.Table]:
    """A block of text with a word among its numbers has other types than its neighbours."""
    return [pa.concat_tables(own) for _, own in groupby(batches, lambda batch: batch.schema)]


def _listed(runs: Callable[[Batches], Iterator[Item]], batches: Batches) -> list[Item]:
    return list(runs(batches))


def _parse(frame: Frame, texts: list[int], batch: pa.Table) -> _Parsed:
    log, stamps, timed = Log(), None, frame.of(*TIME_ROLES)
    moments = _plain_moments(batch[timed[0]]) if len(timed) == 1 else None
    textual = frame.textual if moments is None else texts
    parsing = frame.spec.decimal, frame.reading.missing, log
    columns = load_columns([batch], frame.titles, frame.numeric, textual, *parsing)
    if moments is None:
        try:
            columns, times, axis = placed(frame, columns, timed, frame.of("signal"), log)
        except InputError:  # A batch may be all blank lines, or a footer.
            has_value = np.logical_or.reduce([columns[p].known() for p in frame.of("signal")])
            if np.logical_and.reduce([has_value, *(columns[p].known() for p in timed)]).any():
                raise
            log.drop(len(batch), "row", "with no time or no value")
            return _Parsed({}, np.zeros(0, dtype=np.int64), None, log)
        if not axis.is_calendar:
            raise InputError("--cut day needs dates. Name their column with --time.")
        moments, stamps = local_moments(axis)[times], axis.stamps
    elif not (keep := without_strays(frame, columns, np.ones(len(batch), bool), log)).all():
        columns = {place: column.take(keep) for place, column in columns.items() if keep.any()}
        moments = moments[keep]
    return _Parsed(columns, moments.astype("M8[us]", copy=False).view(np.int64), stamps, log)


def _plain_moments(stamps: pa.ChunkedArray) -> Array | None:
    """The local times of a typed column, or of one in ISO 8601 with no zone, if none is missing."""
    if pa.types.is_string(stamps.type) or pa.types.is_dictionary(stamps.type):
        with suppress(pa.ArrowInvalid):
            # Failing is slow, so a few are tried first.
            stamps[:9].cast(pa.string()).cast(pa.timestamp("us"))
            stamps = stamps.cast(pa.string()).cast(pa.timestamp("us"))
    if not pa.types.is_timestamp(stamps.type) or stamps.null_count:
        return None
    return np.asarray(pc.local_timestamp(stamps) if stamps.type.tz else stamps)
