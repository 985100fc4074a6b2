"""The running record of what a read left out or decided."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from fdacore.reading.summary import Dropped


@dataclass
class Log:
    """Notes and counts for the summary. Nothing that is written here steers a read."""

    notes: dict[str, None] = field(default_factory=dict)
    """Sentences, each once and in order."""
    _counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    _examples: dict[str, str] = field(default_factory=dict)

    def note(self, sentence: str) -> None:
        self.notes[sentence] = None

    def drop(self, count: Any, unit: str, reason: str, example: str = "") -> None:
        """Count things that reach no curve. The first example of each reason is kept."""
        if count:
            self._counts[unit, reason] += int(count)
            self._examples.setdefault(reason, f", such as {example[:60]!r}" if example else "")

    def dropped(self) -> tuple[Dropped, ...]:
        return tuple(
            Dropped(count=count, unit=unit, reason=reason + self._examples[reason])
            for (unit, reason), count in self._counts.items()
        )
