"""A separate table of labels or lab values, joined to the curves by their ids or a column."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from fdacore.errors import InputError, counted
from fdacore.reading import cells, names
from fdacore.reading.combine.readings import MergedRows
from fdacore.reading.formats.opening import Scratch, open_file, unpacked
from fdacore.reading.formats.table import Table, flatten
from fdacore.reading.parts import Array, Block, as_written
from fdacore.reading.summary import Log, located
from fdacore.settings.reading import Reading

_COLUMN = "column "
# A spreadsheet drops the zeros of 007, and a lab's table may name a sample by its file.
_NO_PART_OF_ID = re.compile(
    r"^0+(?=[0-9]+$)|\.(csv|tsv|txt|dat|asc|prn|dpt|j?dx|sp[ac]?|asd|xlsx?|nc)$"
)


class Lookup:
    """A row or several for each sample. The column that names the most curves is the key."""

    def __init__(self, path: Path, reading: Reading, log: Log) -> None:
        self._path, self._reading, self._log = path, reading, log
        scratch = Scratch()
        with located(path):
            table = _open(path, reading, scratch, log)
            # Titles above the header fill fewer cells; a column of row names may have no name.
            filled = np.array([1 + sum(map(bool, row[1:])) for row in table.head])
            if not (filled > 1).any():
                raise InputError("it needs a column of ids, and at least one other.")
            header = int((filled >= np.median(filled[filled > 1])).argmax())
            if table.delimiter == " " and len({len(r) for r in table.head[header:] if r}) > 1:
                raise InputError("between its spaces, rows differ in length. Save it as CSV.")
            titles = table.row(header + 1)
            batches = list(table.batches(header + 1, None, [], "point"))
            head = cells.tidy(flatten(table.head, table.width))
            decimal = table.decimal_mark(head, reading.decimal)
            if not batches:
                raise InputError("it has a header, but no rows below it.")
        rows = pa.concat_tables(batches)
        named = names.distinct([title or f"column {i + 1}" for i, title in enumerate(titles)])
        for wanted in reading.known:
            if not wanted.isdigit() and (place := names.find(wanted, named)) is not None:
                named[place] = wanted
        self._cells = {name: rows.column(i).combine_chunks() for i, name in enumerate(named)}
        self._keys = {name: _folded(cells.strings(own)) for name, own in self._cells.items()}
        self._columns = {name: self._typed(name, decimal) for name in named}
        self.is_text = {name: own.dtype == object for name, own in self._columns.items()}
        self._key = self._example = ""
        self._way = "id"
        self._rows: dict[str, int] = {}
        self._repeated = np.zeros(0, dtype=int)
        self._n_found = self._n_curves = 0

    def add_to(self, block: Block) -> Block:
        """The block with the table's columns, which are empty where a curve has no row."""
        assert block.ids is not None
        if not self._rows:
            self._find_key(block)
        ids = named_by(block, self._way)
        rows = np.array([self._rows.get(name, -1) for name in _folded(ids)])
        if (repeated := ids[np.isin(rows, self._repeated)]).size:
            self._check_replicates(repeated[0])
        self._n_curves += len(rows)
        self._n_found += int((rows >= 0).sum())
        if (rows < 0).any():
            self._example = self._example or str(block.ids[rows.argmin()])
        found = {
            name: np.where(rows >= 0, own[rows], "" if self.is_text[name] else np.nan)
            for name, own in self._columns.items()
        }
        return Block(block.values, block.ids, found | block.columns)

    def finish(self) -> None:
        """Say how many curves had a row."""
        if not self._n_found:
            raise InputError(
                f"{self._path}: none of its columns names a curve. The curves have ids such as"
                f" {self._example!r}; give the table a column of these."
            )
        rest = f" {self._example!r} is one that has none." if self._example else ""
        way = "" if self._way == "id" else f", to each curve's {self._way.removeprefix(_COLUMN)}"
        self._log.note(
            f"Joined {self._path.name} by its column {self._key}{way}: it has a row for"
            f" {self._n_found:,} of {counted(self._n_curves, 'curve')}.{rest}"
        )

    def _find_key(self, block: Block) -> None:
        """By the ids if any match. Else by specimen or a column: a meter's days share its row."""
        # Other numbers, such as a replicate's, would match a counter by chance.
        columns = [n for n, own in block.columns.items() if own.dtype.kind != "f" or n in names.ID]
        for ways in (["id"], [*(_COLUMN + name for name in columns), "specimen"]):
            own = {way: set(_folded(named_by(block, way))) - {""} for way in ways}
            shared = {
                (way, key): len(own[way].intersection(keys)) * _weight(key, keys)
                for way in ways
                for key, keys in self._keys.items()
                # A lot or a tariff that many rows share is no key, whatever it matches.
                if way in ("id", "specimen") or key in names.ID or 2 * len(set(keys)) > len(keys)
            }
            if any(shared.values()):
                self._way, self._key = max(shared, key=shared.__getitem__)
                sample, distinct = pd.factorize(np.array(self._keys[self._key], dtype=object))
                self._rows = {name: row for row, name in enumerate(distinct) if name}
                self._repeated = np.flatnonzero(np.bincount(sample) > 1)
                if len(self._repeated):
                    (merged := MergedRows()).add(sample, self._columns)
                    self._columns = merged.result()
                return

    def _check_replicates(self, name: str) -> None:
        """Numbers that repeat may be ages or doses, which match numbered curves by chance."""
        if not self.is_text[self._key] and self._key not in names.ID:
            raise InputError(
                f"{self._path}: {self._key} {name} has several rows. If they are replicates of one"
                " sample, name the column `id`; if not, give the table a column of ids."
            )
        self._log.note(
            f"Where {self._path.name} has several rows for a sample, their numbers are averaged,"
            " and a text is kept if they agree on it."
        )

    def _typed(self, name: str, decimal: str) -> Array:
        """Numbers if most cells are, so that a `<0.1` among them is missing, and is counted."""
        own = cells.tidy(self._cells[name])
        n_numbers = (~np.isnan(cells.to_numbers(own, decimal))).sum()
        n_filled = (~cells.is_missing(own, self._reading.missing)).sum()
        if 2 * n_numbers <= n_filled or name in self._reading.classes:
            return cells.facts(own)
        parsing = decimal, self._reading.missing, self._log
        return cells.number_matrix(pa.table({name: own}), [0], *parsing)[0][:, 0]


def _weight(title: str, keys: list[str]) -> float:
    """Counters, and values that repeat such as ages, match numbered curves by chance."""
    counts_rows = all(key == str(row) for row, key in enumerate(keys, 1))
    repeats = len(filled := list(filter(None, keys))) > len(set(filled))
    # On a tie, the repeating column wins, and gets the question whether it names replicates.
    return 1 if title in names.ID else 0.5 if counts_rows else 0.501 if repeats else 1


def _open(path: Path, reading: Reading, scratch: Scratch, log: Log) -> Table:
    contents = [content for _, content in unpacked(path, scratch)]
    reading = reading.model_copy(update={"channel": ()})
    if len(contents) == 1:
        first, *_ = open_file(contents[0], reading, None, scratch, log, is_mostly_words=True)
        if isinstance(first, Table):
            return first
    raise InputError("--join takes one table: text, a workbook, Parquet or an R data frame.")


def named_by(block: Block, way: str) -> Array:
    """The curves' names: by `id`, by `specimen`, or by a column."""
    assert block.ids is not None
    if way == "specimen":
        return np.array([names.specimen(scan) for scan in block.ids.tolist()], dtype=object)
    return block.ids if way == "id" else as_written(block.columns[way.removeprefix(_COLUMN)])


def _folded(ids: Iterable[str]) -> list[str]:
    return [_NO_PART_OF_ID.sub("", unicodedata.normalize("NFC", name).casefold()) for name in ids]
