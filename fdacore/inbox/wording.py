"""What a pass did, in words. This module imports nothing heavy."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fdacore.errors import counted, listed
from fdacore.inbox.status import has_many_novel

Facts = Mapping[str, Any]
"""A `status`, with what the flow adds to it."""


class Outcome(NamedTuple):
    """A pass in a list of passes."""

    word: str
    phrase: str


def outcome(facts: Facts) -> Outcome:
    """The one thing about a pass that matters most."""
    new, again = facts["new"], facts["again"]
    if facts["drift"]:
        return Outcome("Drift", f"drift in {facts['drift'][0][0]}")
    if facts.get("trained"):
        return Outcome("Trained", f"trained version {facts['version']}")
    if facts["newly_failed"]:
        return Outcome("BadFiles", f"cannot use {listed(facts['newly_failed'], 2)}")
    if new["files"]:
        sources = new["first"][0][0] if new["files"] == 1 else counted(new["files"], "file")
        return Outcome("Assigned", f"{counted(new['curves'], 'curve')} of {sources}")
    if again["files"]:
        curves = counted(again["curves"], "curve")
        return Outcome("Assigned", f"{curves} again under version {facts['version']}")
    if facts.get("done"):
        return Outcome("Completed", "")
    if facts["in_use"]:
        return Outcome("Waiting", f"{facts['in_use'][0]} is open in another program")
    if count := facts["waiting"]["count"]:
        return Outcome("Waiting", f"{counted(count, 'file')} waiting")
    return Outcome("Idle", "nothing new")


def status_in_words(facts: Facts) -> Iterator[str]:
    yield from facts.get("done", ())
    if facts["version"] is None:
        yield f"There is no model yet. The files hold {counted(facts['kept_curves'], 'curve')}."
    else:
        yield f"The current model is version {facts['version']}."
        yield from _assignments(facts)
    for source, reason in facts["drift"]:
        yield f"Drift in {source}: {reason}."
    for state in ("waiting", "failed"):
        if count := facts[state]["count"]:
            yield f"{counted(count, 'file')} {state}:"
            yield from _listing([f"{file}: {why}" for file, why in facts[state]["first"]], count)
    for name in facts["in_use"]:
        yield (
            f"{name} is out of date, since another program has it open. Close it, and the next"
            " pass writes it."
        )
    yield f"Results: {facts['out']}"


def training_in_words(
    version: int, summary: Iterable[str], options: str, left_out: Mapping[str, int]
) -> Iterator[str]:
    """`summary` is that of a run, and `left_out` counts each file's curves."""
    yield f"Trained model version {version}."
    yield f"Saved settings: {options or 'none, so all are at their defaults'}."
    if left_out:
        yield "Left out of training, since their axis, channels or units are unlike the others':"
        yield from (f"  {path}: {counted(count, 'curve')}" for path, count in left_out.items())
    yield from summary
    yield ""


def forgetting_in_words(taken: Mapping[str, int]) -> Iterator[str]:
    yield f"Forgot the curves of {counted(len(taken), 'file')}:"
    yield from (f"  {path}: {counted(count, 'curve')}" for path, count in taken.items())
    yield "A model keeps what it has learnt from them. `fdacore retrain` trains one without them."


def _assignments(facts: Facts) -> Iterator[str]:
    new, again = facts["new"], facts["again"]
    if again["files"]:
        yield (
            f"Assigned {_amount(again)} again: {again['moved']:,} changed cluster,"
            f" {again['novel']:,} novel, {again['unusable']:,} unusable."
        )
        yield from _files(again)
    if new["files"]:
        yield f"Assigned {_amount(new)}: {new['novel']:,} novel, {new['unusable']:,} unusable."
        yield from _files(new)
        if has_many_novel(new["novel"], new["curves"]):
            share = new["novel"] / new["curves"]
            yield f"{share:.0%} of the new curves are novel, where about 1% is usual."
    if not (new["files"] or again["files"]):
        yield "No curve needed assigning." if facts.get("done") else "No new curves to assign."


def _amount(assigned: Facts) -> str:
    return f"{counted(assigned['curves'], 'curve')} of {counted(assigned['files'], 'file')}"


def _files(assigned: Facts) -> Iterator[str]:
    lines = [
        f"{source}: {counted(curves, 'curve')}. {caveat}".rstrip()
        for source, curves, caveat in assigned["first"]
    ]
    yield from _listing(lines, assigned["files"])
    if count := assigned["partly_used"]:
        yield f"{counted(count, 'file')} could be used only in part."


def _listing(lines: Sequence[str], count: int) -> Iterator[str]:
    yield from (f"  {line}" for line in lines)
    if count > len(lines):
        yield f"  files.csv lists the other {count - len(lines):,}."
