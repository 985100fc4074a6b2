"""The compiled loops of the indices: ranks by binary search, whole-curve order by bit sets."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

from fdacore.arrays import Floats, Ints

_WORDS = 8
BLOCK = 64 * _WORDS  # Reference curves in one bit set.
_SET = ir.VectorType(ir.IntType(64), _WORDS)
_BATCH = 512  # Curves whose searches advance together, so that none waits for memory.


@njit(nogil=True, cache=True)
def rank(values: Floats, columns: Floats, tolerance: float, below: Ints, not_above: Ints) -> None:
    """Count the reference values below, and not above, each value.

    `columns` holds each grid point's sorted values and then infinity. Counts are (point, curve).
    """
    n = columns.shape[1] - 1
    targets = np.empty(_BATCH)
    for start in range(0, len(values), _BATCH):
        size = min(_BATCH, len(values) - start)
        for point in range(len(columns)):
            column = columns[point]
            for side in range(2):
                counts = (not_above if side else below)[point, start : start + size]
                if side:  # Mostly at most one value is tied, and no second search is needed.
                    tied = False
                    for curve in range(size):
                        top = values[start + curve, point] + tolerance
                        count = below[point, start + curve]
                        count += np.uint32(column[count] <= top)
                        counts[curve] = count
                        tied |= column[count] <= top
                    if not tied:
                        break
                for curve in range(size):
                    value = values[start + curve, point]
                    targets[curve] = (
                        np.nextafter(value + tolerance, np.inf) if side else value - tolerance
                    )
                    counts[curve] = 0
                left = n + 1
                while left > 1:
                    half = np.uint32(left // 2)
                    for curve in range(size):
                        probe = column[np.uint32(counts[curve] + half - 1)]
                        counts[curve] += half * np.uint32(probe < targets[curve])
                    left -= half


@njit(nogil=True, cache=True)
def average_ranks(below: Ints, not_above: Ints, weights: Floats, n: int, means: Floats) -> None:
    """Add up, with weights: the two counts, and twice the pairs wholly on one side of the curve."""
    for point in range(len(weights)):
        weight = weights[point]
        for curve in range(below.shape[1]):
            under, over = float(below[point, curve]), n - float(not_above[point, curve])
            means[0, curve] += weight * under
            means[1, curve] += weight * (n - over)
            means[2, curve] += weight * (under * (under - 1) + over * (over - 1))


def _set_address(context: Any, builder: Any, kind: Any, array: Any, row: Any) -> Any:
    view = context.make_array(kind)(context, builder, array)
    address = cgutils.get_item_pointer(context, builder, kind, view, [row, row.type(0)])
    return builder.bitcast(address, _SET.as_pointer())


@intrinsic
def _intersect(_, sets, target, source, table, entry, flip):  # type: ignore[no-untyped-def]
    """`sets[target] = sets[source] & (table[entry] ^ flip)`; true if any member is left."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def at(array: int, row: int) -> Any:
            return _set_address(context, builder, signature.args[array], values[array], values[row])

        flips = _SET(None)
        for word in range(_WORDS):
            flips = builder.insert_element(flips, values[5], ir.IntType(32)(word))
        allowed = builder.xor(builder.load(at(3, 4), align=8), flips)
        members = builder.and_(builder.load(at(0, 2), align=8), allowed)
        builder.store(members, at(0, 1), align=8)
        filled = builder.bitcast(
            builder.icmp_unsigned("!=", members, _SET(None)), ir.IntType(_WORDS)
        )
        return builder.icmp_unsigned("!=", filled, filled.type(0))

    return types.boolean(sets, types.intp, types.intp, table, types.intp, types.int64), generate


@intrinsic
def _count_bits(_, bits):  # type: ignore[no-untyped-def]
    return bits(bits), lambda context, builder, signature, values: builder.ctpop(values[0])


@njit(nogil=True, cache=True)
def count_dominating(
    ranks: Ints, wanted: Any, order: Ints, points: Ints, block: int, flip: int, counts: Ints
) -> None:
    """Count one block's curves that are among the lowest `ranks` at every point (or at none)."""
    n = order.shape[1]
    size = min(BLOCK, n - block * BLOCK)
    table = np.zeros((BLOCK + 1, _WORDS), np.int64)
    members = np.empty(BLOCK + 1, np.uint32)
    entries = np.zeros(n + 1, np.uint16)
    active = wanted.copy()
    sets = np.zeros((len(active), _WORDS), np.int64)
    for curve in range(len(active)):
        for word in range(_WORDS):
            bits = min(max(size - 64 * word, 0), 64)
            sets[curve, word] = -1 if bits == 64 else (1 << bits) - 1
    alive = len(active)
    for point in points:
        seen = 0
        for place in range(n):
            members[seen] = order[point, place] % BLOCK
            seen += order[point, place] // BLOCK == block
            entries[place + 1] = seen
        for entry in range(size):
            for word in range(_WORDS):
                table[entry + 1, word] = table[entry, word]
            table[entry + 1, members[entry] // 64] |= 1 << (members[entry] % 64)
        kept = 0
        for slot in range(alive):
            curve = active[slot]
            active[kept] = curve
            kept += _intersect(sets, kept, slot, table, entries[ranks[point, curve]], flip)
        alive = kept
        if not alive:
            break
    for slot in range(alive):
        for word in range(_WORDS):
            counts[active[slot]] += _count_bits(sets[slot, word])
