"""Cells of text into numbers, a whole array at a time."""

import contextlib
import unicodedata
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fdacore.compute.arrays import Bools, Floats
from fdacore.errors import InputError
from fdacore.reading.parts import Array
from fdacore.reading.summary import Log

Decimal = Literal["point", "comma", "either"]

MISSING_MARKS = (
    *("", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "?", "*", "\\n"),
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nd", "n.d.", "missing"),
)
_MISSING_NUMBERS = (-999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0)
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
_DECIMAL = r"(?i)^[-+]?(\d*|\d{{1,3}}([{group} ']\d{{3}})+)[{mark}]\d+(e[-+]?\d+)?$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{group} ']\d{{3}})+([{mark}]\d*)?$"
_MARKS: dict[Decimal, dict[str, str]] = {
    "point": {"mark": ".", "group": ","},
    "comma": {"mark": ",", "group": "."},
}


def matches(cells: pa.Array, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(cells, pattern), dtype=bool)


def tidy(cells: pa.Array) -> pa.Array:
    """Cells of any type as trimmed text, with one spelling for each accent."""
    text = pc.utf8_trim(pc.fill_null(cells.cast(pa.string()), ""), " \t\r\n\0\xa0\ufeff")
    if pc.all(pc.string_is_ascii(text)).as_py() is not False:
        return text
    # Arrow's own NFC leaves accents apart in the older releases that are supported.
    distinct = pc.unique(text)
    composed = [unicodedata.normalize("NFC", cell) for cell in distinct.to_pylist()]
    return pc.take(pa.array(composed, pa.string()), pc.index_in(text, distinct))


def strings(cells: pa.Array) -> Array:
    """Cells of any type as a NumPy array of trimmed text."""
    return np.asarray(tidy(cells).to_numpy(zero_copy_only=False), dtype=object)


def is_missing(cells: pa.Array, missing: Sequence[str] = ()) -> Bools:
    marks = [*MISSING_MARKS, *(mark.lower() for mark in missing)]
    return np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array(marks)), dtype=bool)


def decimal_mark(cells: pa.Array, width: int, delimiter: str) -> Decimal:
    """What `1,234` and `1.234` mean in these rows of cells. Other numbers speak for themselves."""
    if delimiter == "," and 5 * matches(cells, r"^-?\d+\s+-?\d+$").sum() > len(cells):
        raise InputError(
            "its commas could part the cells, or be decimal marks between spaces. "
            "Say which mark is the decimal one: --decimal point or --decimal comma."
        )
    unclear = cells.filter(matches(cells, _EITHER))
    voted, has_comma = voted_mark(cells), matches(unclear, ",").any()
    if not len(unclear) or delimiter == ",":
        return voted or ("point" if delimiter == "," else "either")
    spelt: Decimal = "comma" if has_comma else "point"
    if voted and voted != spelt:
        return voted
    if not _has_thousands(cells, width) and (voted or delimiter == ";" or not has_comma):
        return spelt
    raise InputError(
        f"{unclear[0].as_py()!r} could have a decimal mark or a thousands mark. "
        "Say which mark is the decimal one: --decimal point or --decimal comma."
    )


def _has_thousands(cells: pa.Array, width: int) -> bool:
    """Whether a column is made of the likes of 987 and 1.023, which decimals would not give."""
    bare = matches(cells, r"^-?[1-9]\d\d$").reshape(-1, width)
    marked = matches(cells, r"^-?[1-9]\d?[.,]\d{3}$").reshape(-1, width)
    bare[(bare.sum(axis=1) > 2) & ~marked.any(axis=1)] = False  # A header of wavelengths.
    is_mixed = bare.any(axis=0) & (marked.sum(axis=0) > 1)
    return bool((is_mixed & ((bare | marked).mean(axis=0) > 0.7)).any())


def voted_mark(cells: pa.Array) -> Decimal | None:
    """The decimal mark of most numbers that can only be read one way, if there are any."""
    clear = cells.filter(~matches(cells, _EITHER))
    votes = {name: matches(clear, _DECIMAL.format(**marks)).sum() for name, marks in _MARKS.items()}
    return max(votes, key=lambda name: votes[name]) if any(votes.values()) else None


def to_numbers(cells: pa.Array, decimal: str) -> Floats:
    """The number in each cell of text, or NaN."""
    if decimal != "comma":
        with contextlib.suppress(pa.ArrowInvalid):
            return np.array(cells.cast(pa.float64()), dtype=float)
    if decimal == "either":
        sample = cells.take(np.arange(0, len(cells), 1 + len(cells) // 10_000))
        decimal = voted_mark(tidy(sample)) or "comma"
    text = tidy(cells)
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_normalize(text, "NFKC")
        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        text = pc.replace_substring(text, "\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = pc.utf8_rtrim(text, "%, *#")  # The last two mark footnotes.
    if matches(text, r"\d[-)]$").any():  # As accountants write negative numbers.
        text = pc.replace_substring_regex(text, r"^(?:\(([\d.,]+)\)|([\d.,]+)-)$", r"-\1\2")
    for name in sorted(_MARKS, key=lambda name: name != decimal):
        grouped = matches(text, _GROUPED.format(**_MARKS[name]))
        if name != decimal:
            grouped = grouped & ~matches(text, _EITHER)
        if grouped.any():
            bare = pc.replace_substring_regex(text, f"[{_MARKS[name]['group']} ']", "")
            text = pc.if_else(grouped, bare, text)
    text = pc.replace_substring(text, ",", ".")
    return np.array(pc.if_else(matches(text, _NUMBER), text, None).cast(pa.float64()), dtype=float)


def number_matrix(
    batch: pa.Table, columns: list[int], decimal: str, missing: Sequence[str], log: Log
) -> tuple[Floats, Bools]:
    """Some columns as a (row, column) array, and which of its cells held words."""
    values = np.empty((len(columns), batch.num_rows))
    words = np.zeros(values.shape, dtype=bool)
    textual, chunks = [], []
    for place, column in enumerate(batch.select(columns).columns):
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            values[place] = column.to_numpy()
        else:
            textual.append(place)
            chunks += column.cast(pa.string()).chunks
    if textual and batch.num_rows:
        cells = pa.concat_arrays(chunks)
        numbers = to_numbers(cells, decimal)
        if (unread := np.isnan(numbers)).any():
            rest = tidy(cells.filter(unread))
            are_words = ~is_missing(rest, missing)
            unread[np.flatnonzero(unread)] = are_words
            example = rest[int(are_words.argmax())].as_py()
            log.drop(are_words.sum(), "cell", "text in place of a number", example)
        values[textual] = numbers.reshape(len(textual), -1)
        words[textual] = unread.reshape(len(textual), -1)
    return blank_marks(values, missing, log).T, words.T


def is_infinite(values: Floats) -> Bools:
    """Infinities, and the likes of 9.97e36 that programs write into cells with no value."""
    return (values > 1e33) | (values < -1e33)


def blank_marks(values: Floats, missing: Sequence[str], log: Log) -> Floats:
    """Turn infinities, and numbers that stand for a missing value, into NaN, in place."""
    if (infinite := is_infinite(values)).any():
        log.drop(infinite.sum(), "cell", "infinite or a fill value, so taken as missing")
        values[infinite] = np.nan
    marks = list(_MISSING_NUMBERS) if (values <= max(_MISSING_NUMBERS)).any() else []
    if missing:
        marks += list(to_numbers(pa.array(missing), "point"))
    # Single precision cannot hold -999.9, so its nearest value counts too.
    if marks and (marked := np.isin(values, np.append(marks, np.array(marks, np.float32)))).any():
        example = f"{values[marked][0]:g}"
        log.drop(marked.sum(), "cell", "a number that marks a missing value", example)
        values[marked] = np.nan
    return values


def facts(cells: pa.Array) -> Array:
    """A column of text about curves. Only NA and its kin are missing: `none` can be a class."""
    text, marks = tidy(cells), pa.array(["NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL"])
    return np.asarray(pc.if_else(pc.is_in(text, marks), "", text), dtype=object)
