"""Time fdacore and a peer in turn, in one process, and print the result as a Markdown table.

A speed module has a function `races()` that yields `Race`s. A peer is imported inside its call.
"""

import contextlib
import io
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from fdacore.compute.threads import n_threads

ROUNDS = 5
PATIENCE = 20.0  # Seconds after which a race starts no further round, once it has had two.


@dataclass(frozen=True)
class Entrant:
    name: str
    run: Callable[[], Any]
    """The whole call that is timed."""
    quality: Callable[[Any], str]
    """Describes what `run` returned, such as "error 1.234"; not timed."""


@dataclass(frozen=True)
class Race:
    step: str
    size: str
    ours: Entrant
    peer: Entrant
    target: float | None = None
    """How many times faster than the peer we mean to be."""


def report(races: Iterable[Race]) -> None:
    print(f"Best of up to {ROUNDS} alternating runs after a warm-up, on {n_threads()} threads.\n")
    print("| step | size | fdacore | quality | peer | its time | its quality | ratio | target |")
    print("|---" * 9 + "|")
    for race in races:
        print("| " + " | ".join([race.step, race.size, *_cells(race)]) + " |", flush=True)


def _cells(race: Race) -> list[str]:
    target = f"{race.target:g}x" if race.target else ""
    try:
        peer_quality = race.peer.quality(_timed(race.peer)[1])
    except ModuleNotFoundError as error:
        return ["", "", race.peer.name, f"skipped: {error.name} is not installed", "", "", target]
    our_quality = race.ours.quality(_timed(race.ours)[1])

    rounds: list[tuple[float, float]] = []
    while len(rounds) < 2 or (len(rounds) < ROUNDS and sum(map(sum, rounds)) < PATIENCE):
        rounds.append((_timed(race.ours)[0], _timed(race.peer)[0]))
    ours, peer = map(min, zip(*rounds, strict=True))
    if race.target and peer / ours < race.target:
        target += " (missed)"
    times = f"{ours:.3g} s", our_quality, race.peer.name, f"{peer:.3g} s", peer_quality
    return [*times, f"{peer / ours:.1f}x", target]


def _timed(entrant: Entrant) -> tuple[float, Any]:
    time.sleep(0.2)  # The last entrant's idle threads spin for a while, and would slow this one.
    with contextlib.redirect_stdout(io.StringIO()):  # Some peers print their progress.
        start = time.perf_counter()
        result = entrant.run()
        return time.perf_counter() - start, result
