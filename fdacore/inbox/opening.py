"""Open an inbox's record in the current format. This module imports nothing heavy."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fdacore.inbox.record import Record, locked_record


@contextmanager
def open_record(out: Path, inbox: Path | None = None, wait: bool = True) -> Iterator[Record]:
    """For this process alone. If the record is in use: wait, or raise `Busy`."""
    with locked_record(out, inbox, wait) as record:
        if record.fact("format_version") == 1:
            from fdacore.inbox.migration import migrate

            migrate(record)
        yield record
