"""A file's format, told by its first bytes since instruments invent extensions, and its reader."""

import bz2
import gzip
import lzma
import re
import shutil
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pandas as pd

from fdacore.errors import InputError
from fdacore.reading import limits
from fdacore.reading.files import is_ignored
from fdacore.reading.formats import binary, text
from fdacore.reading.formats.jcamp import read_jcamp
from fdacore.reading.formats.netcdf import read_netcdf
from fdacore.reading.formats.parquet import open_parquet
from fdacore.reading.formats.table import Table
from fdacore.reading.formats.workbook import open_workbook
from fdacore.reading.parts import Part
from fdacore.reading.summary import Log
from fdacore.settings.reading import Reading
from fdacore.settings.spec import FileSpec
from fdacore.storage.disk import unfinished_in

_SPECTRA = {
    rb"\n\n\xfe\xfe": ("opus", "OPUS"),
    rb"Spectral Data File\r\n": ("spa", "OMNIC SPA"),
    rb"(ASD|as[2-9])[^\t\n\r]{0,156}\0\0": ("asd", "ASD"),
    rb"(?s).[KLM].{0,30}\0\0": ("spc", "SPC"),
}
_ARRAYS = {
    rb"\x93NUMPY": ("npy", "NumPy"),
    rb"MATLAB \d.\d MAT-file": ("matlab", "MATLAB"),
    rb"RD[XAB][23]\n|X\n\0\0\0": ("r_data", "R data"),
}
_PICTURES = (b"\x89PNG", b"\xff\xd8\xff", b"%PDF", b"II*\0")
_PACKED: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open}


class Scratch:
    """Temporary files that last as long as this object."""

    @cached_property
    def folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix="fdacore-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def new_file(self) -> Path:
        return unfinished_in(self.folder)


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def _is_archive(path: Path) -> bool:
    """Whether a zip file is more than the wrapping of a workbook."""
    with zipfile.ZipFile(path) as archive:
        return {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())


def family_of(path: Path) -> str:
    """`packed` for an instrument's own file, an array or an archive; `plain` for other curves."""
    start = _start(path)
    if any(re.match(signature, start) for signature in (*_SPECTRA, *_ARRAYS)):
        return "packed"
    if start.startswith(b"PK\x03\x04") and zipfile.is_zipfile(path) and _is_archive(path):
        return "packed"
    is_r = path.suffix.lower() in (".rda", ".rdata", ".rds")
    return "packed" if is_r else "" if start.startswith(_PICTURES) else "plain"


def unpacked(path: Path, scratch: Scratch) -> Iterator[tuple[str, Path]]:
    """The files in an archive, by name. A plain or gzipped file gives itself, with no name."""
    start = _start(path)
    room = max(limits.MAX_UNPACKED_BYTES, 100 * path.stat().st_size)

    def copied(source: IO[bytes]) -> Path:
        nonlocal room
        with source, (target := scratch.new_file()).open("wb") as file:
            while block := source.read(1 << 22):
                if (room := room - file.write(block)) < 0:
                    raise InputError("it unpacks to over 100 times its size. Unpack it first.")
        return target

    try:
        if opener := next((v for k, v in _PACKED.items() if start.startswith(k)), None):
            yield "", copied(opener(path))
        elif start.startswith(b"PK\x03\x04") and _is_archive(path):
            with zipfile.ZipFile(path) as archive:
                for name in sorted(archive.namelist()):
                    if not name.endswith("/") and not is_ignored(Path(name)):
                        yield PurePosixPath(name).as_posix(), copied(archive.open(name))
        else:
            yield "", path
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(f"it cannot be unpacked; is it cut off? ({error}).") from None


def open_file(
    path: Path,
    reading: Reading,
    spec: FileSpec | None,
    scratch: Scratch,
    log: Log,
    is_mostly_words: bool = False,
) -> list[Table] | list[Part]:
    """A file's tables; or its curves, if its format says what they are."""
    if path.is_dir():
        return [open_parquet(path)]
    start = _start(path)
    for signature, adapter in _ARRAYS.items():
        if re.match(signature, start):
            main = binary.read_arrays(*adapter, path, reading, log)
            if isinstance(main, Part):
                return [main]
            saved = frame_as_file(main, scratch.new_file())
            return open_file(saved, reading, None, scratch, log, is_mostly_words)
    if start.startswith((b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")):
        return [read_netcdf(path, reading, log)]
    if start.startswith(b"PAR1"):
        return [open_parquet(path)]
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        asked = [table.sheet for table in spec.tables] if spec else reading.channel
        return open_workbook(path, reading.decimal, asked, log)
    for signature, adapter in _SPECTRA.items():
        if re.match(signature, start):
            return binary.read_spectra(*adapter, path)
    encoding, delimiter = (spec.encoding, spec.delimiter) if spec else ("", "")
    is_wide = start.startswith((b"\xff\xfe", b"\xfe\xff")) or reading.encoding or encoding
    if re.search(rb"[\x01-\x08]", start[:256]) and not is_wide:
        raise InputError("this is no text, and no format that fdacore knows. Export it as CSV.")
    encoding = reading.encoding or encoding or text.encoding_of(path)
    with text.opened(path, encoding) as file:
        if re.search(r"(?im)^[ \t\ufeff]*##\s*TITLE\s*=", opening := file.read(1 << 16)):
            whole = opening + file.read()
            if re.search(r"(?i)##\s*(JCAMP|XYDATA|XYPOINTS)", whole):
                return read_jcamp(whole, log)
    if is_mostly_words:
        delimiter = text.commonest_mark(opening.splitlines(), reading.decimal)
    return [text.open_text(path, encoding, delimiter, reading.decimal, log)]


def frame_as_file(frame: pd.DataFrame, path: Path) -> Path:
    """A DataFrame is read as its file would be, so that one set of rules finds every layout."""
    only_counts = frame.index.name is None and pd.api.types.is_integer_dtype(frame.index)
    frame.to_csv(path, index=not only_counts)
    return path
