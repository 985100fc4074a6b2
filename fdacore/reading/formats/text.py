"""Delimited text files as tables."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from fdacore.compute.threads import thread_stream
from fdacore.errors import InputError
from fdacore.reading import limits
from fdacore.reading.formats.table import HEAD_ROWS, Table, batch_of, take_head
from fdacore.reading.summary import Log

# Larger blocks are read several times more slowly, since each takes fresh memory.
_BLOCK_CHARS = 1 << 22
_NO_DELIMITER = "\x1f"
"""Stands as the delimiter of a table of one column."""
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))


def encoding_of(path: Path) -> str:
    """The first of the usual encodings that fits the whole file, or UTF-8 for a huge one."""
    if path.stat().st_size > limits.MAX_JUDGED_BYTES:
        return "utf_8"
    # Tables hold too little prose to be judged as language, so no text counts as garbled.
    return charset_normalizer.from_path(
        path,
        steps=1,
        chunk_size=1,
        threshold=np.inf,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"],
        preemptive_behaviour=False,
    )[0].encoding


@contextmanager
def opened(path: Path, encoding: str) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except (UnicodeError, LookupError) as error:
        raise InputError(f"it is not text in {encoding} ({error}). Give --encoding.") from None


def open_text(path: Path, encoding: str, delimiter: str, decimal: str, log: Log) -> Table:
    """A text file as a table. With no `delimiter`, it is the mark between the numbers."""
    with opened(path, encoding) as file:
        lines = file.readlines(_BLOCK_CHARS)
        is_short = not file.read(1)
    delimiter = delimiter or _sniff(lines[:HEAD_ROWS], decimal)
    ends = [0]

    def rows(ends: list[int]) -> Iterator[list[str]]:
        with opened(path, encoding) as file:
            for end, row in _rows(lines if is_short else file, delimiter):
                ends.append(end)
                yield row

    head, is_whole = take_head(rows(ends))
    _align_header(head, delimiter)
    width = max(map(len, head), default=0)
    usual = len(head[len(head) // 2]) if head else 0
    tail = _tail(path)
    log.drop(_ends_within_a_row(tail, delimiter), "line end", f"{path.name} may be cut off")
    last = tail.rstrip(b"\r\n \0").rpartition(b"\n")[2]

    def blocks(start: int) -> Iterator[str]:
        with opened(path, encoding) as file:
            for _ in range(ends[start]):
                file.readline()
            # Parsing costs a fixed time for each column of each block.
            while text := file.read(_BLOCK_CHARS * min(1 + width // 50, 16)):
                text += file.readline()
                if '"' in text and text.count('"') % 2:  # A quoted cell runs over the line's end.
                    text += _until_quote(file)
                yield text

    def body(start: int, numeric: list[int], decimal: str) -> Iterator[pa.Table]:
        return thread_stream(
            lambda text: _parse(text, delimiter, usual, width, numeric, decimal), blocks(start), 2
        )

    n_rows = path.stat().st_size * len(lines) // max(1, sum(map(len, lines)))
    return Table(
        head,
        is_whole,
        lambda: rows([]),
        body,
        delimiter=delimiter,
        encoding=encoding,
        n_rows=n_rows,
        has_footer=len(last.split(delimiter.strip(" ").encode() or None)) != usual,
    )


def _tail(path: Path) -> bytes:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - (1 << 18)))
        return file.read()


def _ends_within_a_row(tail: bytes, delimiter: str) -> bool:
    """Whether a file stops among the numbers of a line, as a copy that broke off does."""
    *before, last = tail.rsplit(b"\n", 2)
    mark = delimiter.encode()
    is_short = bool(before) and last.count(mark) < before[-1].count(mark)
    return is_short and delimiter != " " and bool(re.search(rb"\d[-.,;\t]*\Z", last))


def _delimiters(decimal: str) -> str:
    """In order of preference."""
    return "\t;| ," if decimal == "comma" else "\t;|, "


def commonest_mark(lines: list[str], decimal: str) -> str:
    """The delimiter of a table of words. The least preferred is common within cells too."""
    counts = {mark: sum(mark in line for line in lines) for mark in _delimiters(decimal)}
    counts[_delimiters(decimal)[-1]] //= 2
    return max(counts, key=counts.__getitem__)


def _sniff(lines: list[str], decimal: str) -> str:
    sniffer, delimiters = csv.Sniffer(), _delimiters(decimal) + _NO_DELIMITER
    sniffer.preferred = list(delimiters)
    return sniffer.sniff(_some_numbers(lines) + _NO_DELIMITER, delimiters).delimiter


def _some_numbers(lines: list[str]) -> str:
    """The longest run of numbers in a typical line of data, away from titles and free text."""
    digits = np.array(
        [len(line[:2000].encode().translate(None, _NOT_DIGITS)) for line in lines], dtype=int
    )
    if not digits.any():
        raise InputError("it holds no numbers." if "".join(lines).strip() else "it is empty.")
    order = np.argsort(digits, kind="stable")
    line = lines[order[np.searchsorted(np.cumsum(digits[order]), digits.sum() / 2)]]
    runs: list[str] = re.findall(r'[-+.:/\d"\t;|, ]+', line[:2000].strip())
    return max(runs, key=_count_breaks, default="")


def _count_breaks(run: str) -> tuple[int, int]:
    """Marks just before a number, and then all marks and spaces."""
    return len(re.findall(r'[\t;|,][-+."\d]', run)), len(re.findall(r"[\t;|, ]", run))


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line that ends it."""
    lines = (line.lstrip("\N{BYTE ORDER MARK}") for line in lines)
    if delimiter == " ":
        lines = (line.strip().removeprefix("# ") for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    previous, row = 0, [""]
    try:
        for row in reader:
            spans_lines = reader.line_num > previous + 1
            if spans_lines and any(cell.count(delimiter) > len(row) + 1 for cell in row):
                raise csv.Error("a quotation mark is never closed")
            previous = reader.line_num
            yield previous, row
    except csv.Error as error:
        near = delimiter.join(row)[:40]
        raise InputError(f"the line at or after {near!r} is broken: {error}.") from None


def _align_header(head: list[list[str]], delimiter: str) -> None:
    """Mend a header whose names do not stand over their columns."""
    for row in head[:100] if delimiter == " " else ():
        for place in reversed(range(1, len(row))):
            if re.fullmatch(r"[(\[]\D.*[)\]]", row[place]) and row[place - 1][-1:].isalpha():
                row[place - 1] += " " + row.pop(place)  # Units belong to the name before them.
    for names, *below in (head[top : top + 20] for top in range(min(len(head), 100))):
        named = [cell for cell in names if cell]
        is_doubled = len(names) > len(named) > 1 and names[0] and not re.match(r"[-\d]", named[-1])
        if is_doubled and {len(row) for row in below if len(row) > 1} == {len(named)}:
            names[:] = named  # Doubled tabs, to look aligned.
    rows = [row for row in head[1:] if row]
    if len({len(row) for row in rows}) != 1 or len(head[0]) < 2 or not head[0][0].strip():
        return
    if len(rows[0]) == len(head[0]) + 1 and any(row[-1].strip() for row in rows):
        # R writes no header cell over its row names.
        head[0][:0] = [""] if re.fullmatch(r"1|.*[^\d.,eE+-].*", rows[0][0]) else []


def _until_quote(lines: Iterator[str]) -> str:
    text = ""
    for line in islice(lines, 100):
        text += line
        if line.count('"') % 2:
            break
    return text


def _parse(
    text: str, delimiter: str, usual: int, width: int, numeric: list[int], decimal: str
) -> pa.Table:
    """A block of lines, by the fastest way that it allows: typed, as text, or row by row."""
    names = [str(place) for place in range(usual)]
    untyped = dict.fromkeys(names, pa.string())
    typed = untyped | {str(place): pa.float64() for place in numeric}
    is_plain = delimiter != " " and usual
    # Arrow's threads may let go of their input after Python has begun to exit. If Python owned
    # that memory, they would need its lock then, and the process would abort.
    stream = pa.BufferOutputStream()
    stream.write(text.encode())
    data = stream.getvalue()
    for types in (typed, untyped) if is_plain else ():
        try:
            batch = pyarrow.csv.read_csv(
                data,
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(data) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values='"' in text),
                pyarrow.csv.ConvertOptions(
                    column_types=types, decimal_point="," if decimal == "comma" else "."
                ),
            )
        except pa.ArrowInvalid:
            continue
        texts = (column for column in batch.columns if column.type == pa.string())
        if '"' in text and any(pc.any(pc.starts_with(own, ' "')).as_py() for own in texts):
            break  # Arrow does not see a quotation mark that follows a space.
        for place in range(usual, width):
            batch = batch.append_column(str(place), pa.nulls(batch.num_rows, pa.string()))
        return batch
    return batch_of([row for _, row in _rows(io.StringIO(text), delimiter) if row], width)
