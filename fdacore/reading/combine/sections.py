"""Several tables in one file, as sheets or as blocks one below another."""

import re
from dataclasses import replace

import numpy as np

from fdacore.compute.arrays import Floats
from fdacore.errors import InputError, listed
from fdacore.reading import names
from fdacore.reading.combine.cutting import follow_on
from fdacore.reading.combine.readings import in_memory, settled
from fdacore.reading.labels import as_numbers
from fdacore.reading.parts import Axis, Block, Part, join_blocks
from fdacore.reading.summary import Log
from fdacore.settings.reading import Reading


def join_sections(
    found: dict[str, list[Part]], kind: str, is_given: bool, reading: Reading, log: Log
) -> list[Part]:
    """The curves of some sheets or blocks: as channels, as one series, or side by side."""
    parts = [part for own in found.values() for part in own]
    if len(found) == 1 or (reading.cut and follow_on(parts)):
        return parts  # A sheet for each month, say. They are joined once cut.
    found = {
        title: [in_memory(settled(part, (), log), log) for part in own]
        for title, own in found.items()
    }
    found = _continued(found) if kind == "block" else found
    if len(found) == 1:
        return next(iter(found.values()))
    if channels := _as_channels(found, kind, log):
        return [channels]
    is_asked = any(names.find(name, list(found)) is not None for name in reading.channel)
    if not (is_given or is_asked or _are_lone_curves(found)):
        raise InputError(
            f"the {kind}s {listed(list(found))} differ in their curves or axes, so they are not "
            "channels of one sample. Pick one with --channel NAME, or name several to read "
            "the curves of each."
        )
    return [_titled(part, title, kind) for title, parts in found.items() for part in parts]


def _continued(found: dict[str, list[Part]]) -> dict[str, list[Part]]:
    """Blocks of one title and axis, but other curves, as one: a wide plate is written in pieces."""
    joined: dict[str, list[Part]] = {}
    for title, parts in found.items():
        first = re.sub(r" \(\d+\)$", "", re.sub(r"^block \d+$", "block 1", title))
        pieces = [*joined.get(first, ()), *parts]
        blocks = [block for piece in pieces for block in piece.blocks]
        ids = [set(block.ids) for block in blocks if block.ids is not None]
        if (
            first in joined
            and len(ids) == len(pieces) == 2
            and ids[0].isdisjoint(ids[1])
            and blocks[0].columns.keys() == blocks[1].columns.keys()
            and blocks[0].values.shape[1:] == blocks[1].values.shape[1:]
            and _is_near(pieces[1].axis, pieces[0].axis)
        ):
            joined[first] = [replace(pieces[0], curves=[join_blocks(blocks)])]
        else:
            joined[title] = parts
    return joined


def _titled(part: Part, title: str, kind: str) -> Part:
    """The part with its section's title as a column, and as the id of a lone curve."""
    (block,) = part.blocks
    ids = np.array([title]) if len(block.values) == 1 and block.ids is None else block.ids
    columns = block.columns | {kind: np.full(len(block.values), title)}
    return replace(part, curves=[Block(block.values, ids, columns)])


def _are_lone_curves(found: dict[str, list[Part]]) -> bool:
    """Whether each section holds one undated curve, and they are not all the same named curve."""
    parts = [part for parts in found.values() for part in parts]
    blocks = [block for part in parts for block in part.blocks]
    ids = {None if block.ids is None else tuple(block.ids) for block in blocks}
    is_lone = all(block.values.shape[:2] == (1, 1) for block in blocks)
    return is_lone and not parts[0].axis.is_calendar and (None in ids or len(ids) > 1)


def _is_near(axis: Axis, lead: Axis) -> bool:
    """Whether two axes lie under a step apart, as the times of a plate's signals do.

    A run that was stopped may lack the last reading of its later signals.
    """
    own, other = as_numbers(axis.values), as_numbers(lead.values)
    if len(other) - len(own) not in (0, 1) or axis.name != "time" or len(own) < 2:
        return np.array_equal(own, other)
    return bool(np.abs(own - other[: len(own)]).max() < np.median(np.abs(np.diff(other))))


def _as_channels(found: dict[str, list[Part]], kind: str, log: Log) -> Part | None:
    """The sections as channels, if they have the same curves on the same axis."""
    if _are_lone_curves(found) or any(len(parts) > 1 for parts in found.values()):
        return None
    parts = {title: part for title, (part,) in found.items()}
    blocks = {title: block for title, part in parts.items() for block in part.blocks}
    (lead_title, lead), *_ = parts.items()
    first, columns = blocks[lead_title], dict(blocks[lead_title].columns)
    orders = {title: _same_curves(first, block) for title, block in blocks.items()}
    if None in orders.values() or not all(_is_near(p.axis, lead.axis) for p in parts.values()):
        return None
    values: dict[str, Floats] = {}
    for title, part in parts.items():
        block = blocks[title].take(np.array(orders[title]))
        columns |= {name: own for name, own in block.columns.items() if name not in columns}
        if not np.array_equal(part.axis.values, lead.axis.values):
            log.note(f"The {kind}s' times differ by under a step; {lead_title} gives the axis.")
        if any(np.array_equal(block.values, own, equal_nan=True) for own in values.values()):
            log.drop(1, kind, "a copy of the curves of another", title)
        else:
            missing = (0, 0), (0, 0), (0, len(lead.axis.values) - len(part.axis.values))
            values[title] = np.pad(block.values, missing, constant_values=np.nan)
    channels = tuple(
        replace(one, name=title if len(parts[title].channels) == 1 else f"{title} {one.name}")
        for title in values
        for one in parts[title].channels
    )
    joined = Block(np.concatenate(list(values.values()), axis=1), first.ids, columns)
    return replace(lead, curves=[joined], channels=channels)


def _same_curves(lead: Block, block: Block) -> list[int] | None:
    """Where each of the first table's curves stands in another, if all do."""
    if len(lead.values) != len(block.values):
        return None
    if lead.ids is None or block.ids is None:
        return list(range(len(lead.values)))
    wanted, found = (names.distinct([n.casefold() for n in ids]) for ids in (lead.ids, block.ids))
    if set(wanted) == set(found):
        places = {name: place for place, name in enumerate(found)}
        return [places[name] for name in wanted]
    # A few names may have been typed differently.
    return list(range(len(found))) if np.mean(np.equal(wanted, found)) >= 0.5 else None
