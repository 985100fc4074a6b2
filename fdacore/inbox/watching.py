"""Which files in an inbox are new, and whether they are whole. No file is opened here."""

import os
import stat
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fdacore.reading.files import is_ignored
from fdacore.storage.disk import printable

SETTLE_SECONDS = 5.0


@dataclass(frozen=True)
class Entry:
    path: Path
    stamp: str
    """Size and times. The change time moves even where a copy keeps the modification time."""
    changed: float

    @classmethod
    def of(cls, path: Path) -> "Entry | None":
        """None for what is gone, or is no regular file."""
        try:
            status = path.stat()
        except PermissionError:
            return cls(path, "unreadable", 0.0)
        except OSError:
            return None
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        return cls(path, stamp, status.st_ctime) if stat.S_ISREG(status.st_mode) else None

    def is_unchanged(self) -> bool:
        return self == Entry.of(self.path)


def list_inbox(inbox: Path) -> dict[str, Entry]:
    """Its files by relative path. A folder that cannot be listed is an entry, so that it fails."""
    entries = []

    def unlisted(error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            entries.append(Entry(Path(error.filename), "unreadable", 0.0))

    for folder, folders, names in os.walk(inbox, onerror=unlisted):
        folders[:] = [name for name in folders if not is_ignored(Path(name, "file"))]
        wanted = (Path(folder, name) for name in names if not is_ignored(Path(name)))
        entries.extend(filter(None, map(Entry.of, wanted)))
    named = {printable(entry.path.relative_to(inbox).as_posix()): entry for entry in entries}
    return dict(sorted(named.items()))


def unsettled(entries: Mapping[str, Entry], seconds: float) -> set[str]:
    """Those still being written: open for writing, or changing before they are `seconds` old."""
    if not entries:
        return set()
    age = time.time() - max(entry.changed for entry in entries.values())
    # A file server's clock may run ahead of this machine's.
    time.sleep(min(max(seconds - age, 0), seconds))
    being_written = _open_for_writing()
    return {
        name
        for name, entry in entries.items()
        if entry.stamp != "unreadable"
        and (entry.path.resolve() in being_written or not entry.is_unchanged())
    }


def _open_for_writing() -> set[Path]:
    """As far as Linux shows it: by this user's programs on this machine."""
    paths = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            for link in (process / "fd").iterdir():
                with suppress(OSError):
                    if link.lstat().st_mode & stat.S_IWUSR:
                        paths.add(link.readlink())
    return paths
