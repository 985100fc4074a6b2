"""What every reader is handed: the options, and a record of what it left out or decided."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from fdacore.errors import InputError
from fdacore.reading.log import Log
from fdacore.settings.reading import Reading


@dataclass(kw_only=True)
class Context(Log):
    """The options of one read, and its running record."""

    reading: Reading
    unused: dict[str, None] = field(default_factory=dict)
    """Names of columns and variables that are neither signal nor a fact about a curve."""
    learnt: dict[str, Any] = field(default_factory=dict)
    """Options that this input settled, and that a smaller file of its kind might leave open."""

    def leave_unused(self, name: str) -> None:
        self.unused[name] = None

    def nested(self, **options: Any) -> "Context":
        """A fresh record for the next file or sheet, in which times are read as so far."""
        settled = {name: self.learnt[name] for name in ("dates", "stamps") if name in self.learnt}
        return Context(reading=self.reading.model_copy(update=settled | options))

    def absorb(self, other: "Context") -> None:
        """Take over another record, and all that it gathers later as its file is streamed."""
        self.repeat(other)
        other.notes, other.unused, other.learnt = self.notes, self.unused, self.learnt
        other._counts, other._examples = self._counts, self._examples

    def repeat(self, other: "Context") -> None:
        """Add a copy of another record."""
        self.notes.update(other.notes)
        self.unused.update(other.unused)
        self.learnt.update(other.learnt)
        self._counts.update(other._counts)
        for reason, example in other._examples.items():
            self._examples.setdefault(reason, example)


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a file's or sheet's name in front of any refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except OSError as error:
        raise InputError(f"{place}: it cannot be read ({error.strerror or error}).") from None
