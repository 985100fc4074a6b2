"""Several tables in one file, as sheets or as blocks one below another."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fdacore.errors import InputError, listed
from fdacore.reading import names
from fdacore.reading.axes import as_numbers
from fdacore.reading.context import Context, located
from fdacore.reading.cutting import follow_on
from fdacore.reading.parts import Axis, Block, Part, join_blocks

_MINOR = 0.25
"""A sheet with under this share of the fullest sheet's numbers holds notes, not curves."""


def read_sections(
    sizes: dict[str, int], read: Callable[[str, Context], list[Part]], kind: str, context: Context
) -> list[Part]:
    """The curves of some sheets or blocks, given how many numbers each has and how to read one."""
    titles = list(sizes)
    # --channel may name sections, or columns within them.
    asked = {
        name: names.find(name, titles)
        for name in context.reading.channel
        if not name.isdigit() or name in titles
    }
    columns = tuple(name for name in context.reading.channel if asked.get(name) is None)
    chosen = [titles[place] for place in asked.values() if place is not None]
    chosen = chosen or [title for title in titles if sizes[title] >= _MINOR * max(sizes.values())]
    found = {}
    for title in chosen:
        record = context.nested(channel=columns)
        with located(f"{kind} {title!r}" + (f" (of {listed(titles)})" if len(titles) > 1 else "")):
            found[title] = [replace(part, blocks=list(part.blocks)) for part in read(title, record)]
        context.repeat(record)
    for title in titles:
        context.drop(title not in found, kind, "not chosen, or with few numbers", title)
    if len(found) == 1:
        return found[chosen[0]]
    if channels := _as_channels(found, kind, context):
        return [channels]
    if context.reading.cut and follow_on(parts := [p for own in found.values() for p in own]):
        return parts  # A sheet for each month, say. They are joined once cut.
    is_asked = len(asked) > len(columns)
    if not (is_asked or _are_lone_curves(found)):
        raise InputError(
            f"the {kind}s {listed(chosen)} differ in their curves or axes, so they are not "
            "channels of one sample. Pick one with --channel NAME, or name several to read "
            "the curves of each."
        )
    context.learnt["channel"] = columns
    return [_titled(part, title, kind) for title, parts in found.items() for part in parts]


def _titled(part: Part, title: str, kind: str) -> Part:
    """The part with its section's title as a column, and as the id of a lone curve."""
    block = join_blocks(list(part.blocks))
    ids = np.array([title]) if len(block.values) == 1 and block.ids is None else block.ids
    columns = block.columns | {kind: np.full(len(block.values), title)}
    return replace(
        part, blocks=[Block(block.values, ids, columns)], is_text=part.is_text | {kind: True}
    )


def _are_lone_curves(found: dict[str, list[Part]]) -> bool:
    """Whether each section holds one undated curve, and they are not all the same named curve."""
    parts = [part for parts in found.values() for part in parts]
    blocks = [block for part in parts for block in part.blocks]
    ids = {None if block.ids is None else tuple(block.ids) for block in blocks}
    is_lone = all(block.values.shape[:2] == (1, 1) for block in blocks)
    return is_lone and not parts[0].axis.is_calendar and (None in ids or len(ids) > 1)


def _is_near(axis: Axis, lead: Axis) -> bool:
    """Whether two axes lie under a step apart, as the times of a plate's signals do."""
    own, other = as_numbers(axis.values), as_numbers(lead.values)
    if len(own) != len(other) or axis.name != "time" or len(own) < 2:
        return np.array_equal(own, other)
    return bool(np.abs(own - other).max() < np.median(np.abs(np.diff(other))))


def _as_channels(found: dict[str, list[Part]], kind: str, context: Context) -> Part | None:
    """The sections as channels, if they have the same curves on the same axis."""
    if _are_lone_curves(found) or any(len(parts) > 1 for parts in found.values()):
        return None
    parts = {title: part for title, (part,) in found.items()}
    blocks = [join_blocks(list(part.blocks)) for part in parts.values()]
    (lead_title, lead), *_ = parts.items()
    values = []
    for part, block in zip(parts.values(), blocks, strict=True):
        order = _same_curves(blocks[0], block)
        if order is None or not _is_near(part.axis, lead.axis):
            return None
        if not np.array_equal(part.axis.values, lead.axis.values):
            context.note(f"The {kind}s' times differ by under a step; {lead_title} gives the axis.")
        values.append(block.values[order])
    channels = tuple(
        title if len(part.channels) == 1 else f"{title} {channel}"
        for title, part in parts.items()
        for channel in part.channels
    )
    joined = replace(blocks[0], values=np.concatenate(values, axis=1))
    return replace(lead, blocks=[joined], channels=channels, attrs={}, readings=None)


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
