"""Several tables in one file, as sheets or as blocks one below another."""

from collections.abc import Callable
from dataclasses import replace
from itertools import dropwhile, takewhile

import numpy as np

from fdacore.errors import InputError
from fdacore.reading import cells, names
from fdacore.reading.axes import as_numbers
from fdacore.reading.context import Context, located
from fdacore.reading.grid import Grid, survey
from fdacore.reading.parts import Array, Axis, Block, Part, join_blocks
from fdacore.reading.summary import listed
from fdacore.reading.table import Table, table_of
from fdacore.reading.tables import read_table

_MIN_BLOCK_ROWS = 4
_MINOR = 0.25
"""A sheet with under this share of the fullest sheet's numbers holds notes, not curves."""


def read_blocks(table: Table, context: Context) -> list[Part]:
    """The curves of a table, which may be several: a plate reader writes one for each signal."""
    grid = survey(table, context)
    blocks = _blocks(grid)
    if not blocks:
        return read_table(grid, context)
    return read_sections(
        dict.fromkeys(blocks, 1),
        lambda title, record: read_table(survey(blocks[title], record), record),
        "block",
        context,
    )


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
    parts = found[chosen[0]] if len(found) == 1 else _together(found, kind, context)
    if not parts:
        raise InputError(
            f"the {kind}s {listed(chosen)} differ in their curves or axes, so they are "
            "not channels of one sample. Pick one with --channel NAME."
        )
    return parts


def _together(found: dict[str, list[Part]], kind: str, context: Context) -> list[Part]:
    """Sections as a curve each, as channels, or as stretches of one series; else nothing."""
    if any(len(parts) > 1 for parts in found.values()):
        return []
    parts = {title: part for title, (part,) in found.items()}
    blocks = [join_blocks(list(part.blocks)) for part in parts.values()]
    lead, *_ = parts.values()
    if _are_lone_curves(blocks) and not (lead.axis.is_calendar or context.reading.cut):
        named = [replace(b, ids=np.array([title])) for title, b in zip(parts, blocks, strict=True)]
        return [
            replace(part, layout=f"one curve a {kind}", blocks=[block])
            for part, block in zip(parts.values(), named, strict=True)
        ]
    if channels := _as_channels(parts, blocks, kind, context):
        return [channels]
    return list(parts.values()) if context.reading.cut else []


def _blocks(grid: Grid) -> dict[str, Table]:
    """The tables that stand below one another, by title, if there are several."""
    if not _block_starts(grid.text):
        return {}
    batches = grid.table.body(0, [], grid.decimal)
    text = np.vstack([np.transpose([cells.strings(c) for c in batch.columns]) for batch in batches])
    starts = _block_starts(text)
    titles = names.distinct([title or f"block {n}" for n, title in enumerate(starts.values(), 1)])
    tables = (table_of(rows.tolist(), grid.decimal) for rows in np.split(text, list(starts)[1:]))
    return dict(zip(titles, tables, strict=False))


def _block_starts(text: Array) -> dict[int, str]:
    """Each block's first row and title, where a header that names the axis recurs under titles.

    A header that recurs with no title comes from files that were joined, and starts no block.
    """
    n_filled = (text != "").sum(axis=1)
    is_long = 2 * n_filled > n_filled.max()
    for column in text.T[:2]:
        caption = next((c for c in column[is_long][:10] if names.axis_rank(c) > 1), None)
        starts = {}
        for header in np.flatnonzero(is_long & (column == caption)):
            # A row of cycle numbers may stand between the title and the header.
            end = start = header - (header > 0 and is_long[header - 1])
            while start and not is_long[start - 1]:
                start -= 1
            if n_filled[start:end].any():
                starts[int(start)] = _title(text[start:end])
            elif not starts:
                starts[0] = ""
        if len(starts) > 1 and np.diff(list(starts)).min() > _MIN_BLOCK_ROWS:
            return starts
    return {}


def _title(rows: Array) -> str:
    """The first of the lines of one cell with which these rows end."""
    lines = [row[row != ""] for row in rows]
    upward = dropwhile(lambda line: not len(line), reversed(lines))
    return str(["", *(line[0] for line in takewhile(lambda line: len(line) == 1, upward))][-1])


def _are_lone_curves(blocks: list[Block]) -> bool:
    """Whether each table holds one curve, and they are not all the same named curve."""
    ids = {None if block.ids is None else block.ids[0] for block in blocks}
    return all(block.values.shape[:2] == (1, 1) for block in blocks) and (
        None in ids or len(ids) > 1
    )


def _is_near(axis: Axis, lead: Axis) -> bool:
    """Whether two axes lie under a step apart, as the times of a plate's signals do."""
    own, other = as_numbers(axis.values), as_numbers(lead.values)
    if len(own) != len(other) or axis.name != "time" or len(own) < 2:
        return np.array_equal(own, other)
    return bool(np.abs(own - other).max() < np.median(np.abs(np.diff(other))))


def _as_channels(
    parts: dict[str, Part], blocks: list[Block], kind: str, context: Context
) -> Part | None:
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
