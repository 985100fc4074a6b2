"""What was read, in a form fit for JSON and for the terminal. This module imports nothing heavy."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict

from fdacore.errors import InputError, counted, listed
from fdacore.settings.reading import Reading


class Dropped(BaseModel):
    """Rows, cells or points of the input that are in no curve, and why."""

    model_config = ConfigDict(frozen=True)

    count: int
    unit: str
    reason: str

    def line(self) -> str:
        return f"Left out {counted(self.count, self.unit)}: {self.reason}."


class Summary(BaseModel):
    """How the input was read."""

    model_config = ConfigDict(frozen=True)

    files: tuple[str, ...]
    layout: str
    n_curves: int
    n_points: int
    axis: str
    axis_range: tuple[str, str]
    axis_units: str = ""
    channels: tuple[str, ...] = ()
    n_missing: int = 0
    n_empty_curves: int = 0
    set_aside: tuple[str, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    notes: tuple[str, ...] = ()
    spec: str = ""
    """How the first file of tables was read, as TOML."""
    for_new_files: Reading = Reading()
    """The options for later files of this kind: no label or target is needed, none can become
    signal, and what this input settled (its date order, say) stays settled."""

    def lines(self) -> list[str]:
        """The summary as plain sentences."""
        source = self.files[0] if len(self.files) == 1 else counted(len(self.files), "file")
        span = f"{self.axis_range[0]} to {self.axis_range[1]} {self.axis_units}".strip()
        lines = [
            f"Read {counted(self.n_curves, 'curve')} of {counted(self.n_points, 'point')} "
            f"from {source} ({self.layout}).",
            f"The axis is {self.axis}, from {span}{' (--axis names it)' * (self.axis == 'x')}.",
        ]
        if self.channels:
            lines.append(f"Channels: {listed(self.channels)}.")
        n_series = self.n_curves * max(len(self.channels), 1)
        n_values = n_series * self.n_points - self.n_missing
        if n_values < self.n_missing:
            lines.append(
                f"The curves are sparse: {counted(n_values, 'value')} in all,"
                f" {n_values / n_series:,.1f} a curve{' in each channel' * bool(self.channels)}."
            )
        else:
            lines.append(f"Missing values: {self.n_missing:,}.")
        if self.n_empty_curves:
            lines.append(f"Curves with no values at all: {self.n_empty_curves:,}.")
        if self.set_aside:
            lines.append(f"Set aside, not signal: {listed(self.set_aside)}.")
        lines += [dropped.line() for dropped in self.dropped]
        return [*lines, *self.notes]


@dataclass
class Log:
    """Notes and counts for the summary. Nothing that is written here steers a read."""

    notes: dict[str, None] = field(default_factory=dict)
    """Sentences, each once and in order."""
    unused: dict[str, None] = field(default_factory=dict)
    """Names of columns and variables that are neither signal nor a fact about a curve."""
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    _examples: dict[str, str] = field(default_factory=dict)

    def note(self, sentence: str) -> None:
        self.notes[sentence] = None

    def leave_unused(self, name: str) -> None:
        self.unused[name] = None

    def drop(self, count: Any, unit: str, reason: str, example: str = "") -> None:
        """Count things that reach no curve. The first example of each reason is kept."""
        if count:
            self.counts[unit, reason] += int(count)
            self._examples.setdefault(reason, f", such as {example[:60]!r}" if example else "")

    def add(self, other: "Log") -> None:
        self.notes |= other.notes
        self.unused |= other.unused
        self.counts.update(other.counts)
        self._examples = other._examples | self._examples

    def dropped(self) -> tuple[Dropped, ...]:
        return tuple(
            Dropped(count=count, unit=unit, reason=reason + self._examples[reason])
            for (unit, reason), count in self.counts.items()
        )


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a file's or sheet's name in front of any refusal."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}" if place else str(error)) from None
    except OSError as error:
        raise InputError(f"{place}: it cannot be read ({error.strerror or error}).") from None
