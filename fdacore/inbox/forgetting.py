"""Take files' curves out of an inbox. This module imports nothing heavy."""

import difflib
from collections.abc import Sequence
from pathlib import Path

from fdacore.errors import InputError
from fdacore.inbox.members import are_numbered, members_of, release
from fdacore.inbox.record import Record
from fdacore.storage.disk import printable

_COPIES = "SELECT path FROM files WHERE content = ?1 OR earlier = ?1"


def forget(record: Record, names: Sequence[str]) -> dict[str, int]:
    """Gives the number of curves taken from each file, and from each of its copies."""
    taken = dict.fromkeys(_paths(record, names), 0)
    with record.transaction():
        for path in list(taken):
            own = record.run("SELECT content, earlier FROM files WHERE path = ?", path).fetchone()
            for content in filter(None, own):
                members = members_of(record, content)
                numbered = are_numbered(members)
                for copy in record.column(_COPIES, content):
                    taken[copy] = taken.get(copy, 0) + len(members)
                    # Else a log would bring them all back with its next row.
                    record.connection.executemany(
                        "INSERT INTO forgotten SELECT ?, digest, ? FROM curves WHERE number = ?",
                        ((copy, None if numbered else one.id, one.curve) for one in members),
                    )
                release(record, content, "forgotten")
                record.run("UPDATE files SET earlier = NULL WHERE earlier = ?", content)
    return taken


def undo(record: Record, names: Sequence[str]) -> list[str]:
    """Have the next pass read these files as they are then, with all their curves."""
    paths = _paths(record, names)
    with record.transaction():
        for path in paths:
            content = record.one("SELECT content FROM files WHERE path = ?", path)
            copies = record.column("SELECT path FROM files WHERE content = ?", content)
            for copy in (path, *copies):
                record.run("DELETE FROM forgotten WHERE path = ?", copy)
                record.run("UPDATE files SET stamp = NULL WHERE path = ?", copy)
            # The file then counts as changed.
            record.run("UPDATE contents SET sha256 = NULL WHERE id = ?", content)
    return paths


def _paths(record: Record, names: Sequence[str]) -> list[str]:
    """A name is a file's or a folder's path, or its `source` in the tables."""
    known = record.column("SELECT path FROM files ORDER BY path")
    inbox, paths = Path(record.fact("inbox")), []
    if not names:
        raise InputError("Name the files to forget, as files.csv does.")
    for name in names:
        spellings = [Path(name), Path(name.strip().strip('"'))]
        # A link in the inbox is known by its own name.
        placed = [one.expanduser().parent.resolve() / one.name for one in spellings]
        inside = [one.relative_to(inbox) for one in placed if one.is_relative_to(inbox)]
        for spelling in (printable(one.as_posix()) for one in (*inside, *spellings)):
            if found := [path for path in known if f"{path}/".startswith(f"{spelling}/")]:
                paths += found
                break
        else:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]}?" if close else "files.csv lists its files."
            raise InputError(f"The inbox has never held {name}, so nothing was changed. {hint}")
    return list(dict.fromkeys(paths))
