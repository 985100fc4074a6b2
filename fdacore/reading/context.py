"""What every reader is handed: the options, and a record of what it left out or decided."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from fdacore.errors import InputError
from fdacore.reading.summary import Dropped
from fdacore.settings.reading import Reading


@dataclass
class Context:
    """The options of one read, and its running record."""

    reading: Reading
    notes: dict[str, None] = field(default_factory=dict)
    """Sentences for the summary, each once and in order."""
    unused: dict[str, None] = field(default_factory=dict)
    """Names of columns and variables that are neither signal nor a fact about a curve."""
    learnt: dict[str, Any] = field(default_factory=dict)
    """Options that this input settled, and that a smaller file of its kind might leave open."""
    _counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    _examples: dict[str, str] = field(default_factory=dict)

    def note(self, sentence: str) -> None:
        self.notes[sentence] = None

    def leave_unused(self, name: str) -> None:
        self.unused[name] = None

    def drop(self, count: Any, unit: str, reason: str, example: str = "") -> None:
        """Count things that reach no curve. The first example of each reason is kept."""
        if count:
            self._counts[unit, reason] += int(count)
            self._examples.setdefault(reason, f", such as {example[:60]!r}" if example else "")

    def nested(self, **options: Any) -> "Context":
        """A fresh record for the next file or sheet, in which times are read as so far."""
        settled = {name: self.learnt[name] for name in ("dates", "stamps") if name in self.learnt}
        return Context(self.reading.model_copy(update=settled | options))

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

    def dropped(self) -> tuple[Dropped, ...]:
        return tuple(
            Dropped(count=count, unit=unit, reason=reason + self._examples[reason])
            for (unit, reason), count in self._counts.items()
        )


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a file's or sheet's name in front of any refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except OSError as error:
        raise InputError(f"{place}: it cannot be read ({error.strerror or error}).") from None
