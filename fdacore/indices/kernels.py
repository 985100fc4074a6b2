"""The compiled loops of the indices: ranks by tree search, whole-curve order by bit sets.

Ranks are laid out (point, curve). Indexing with unsigned numbers spares numba a test of the sign.
"""

import numpy as np
from numba import njit

from fdacore.compute.arrays import Floats, Ints
from fdacore.compute.jit import kernel
from fdacore.compute.simd import DOUBLES, WORDS, bits, count_bits, load, store

BLOCK = 64 * WORDS  # Reference curves in one bit set.


@kernel()
def rank(
    values: Floats, trees: Floats, levels: Ints, tolerance: float, below: Ints, not_above: Ints
) -> None:
    """Count the reference values below each value, and those not above it."""
    line = np.empty(len(values))
    for point in range(len(trees)):
        for curve in range(len(values)):
            line[curve] = values[curve, point]
        _descend(trees[point], levels, line, -tolerance, np.bool_(False), below[point])
        # Mostly nothing is tied but the curve itself, and one search is enough.
        has_ties = False
        for curve in range(len(values)):
            count, top = np.uintp(below[point, curve]), line[curve] + tolerance
            count += np.uintp(trees[point, count] <= top)
            not_above[point, curve] = count
            has_ties |= trees[point, count] <= top
        if has_ties:
            _descend(trees[point], levels, line, tolerance, np.bool_(True), not_above[point])


@njit(nogil=True)
def _descend(
    tree: Floats, levels: Ints, line: Floats, shift: float, or_equal: np.bool_, counts: Ints
) -> None:
    """All searches take each step together, so that none waits for the memory that it reads."""
    for curve in range(len(line)):
        counts[curve] = 0
    for start in levels:
        for curve in range(len(line)):
            first, target = counts[curve] * DOUBLES, line[curve] + shift
            node = load(tree, (start + first,))
            counts[curve] = first + count_bits(
                bits(node <= target) if or_equal else bits(node < target)
            )


@kernel()
def average_ranks(below: Ints, not_above: Ints, weights: Floats, n: int, means: Floats) -> None:
    """Add up, with weights: the two counts, and twice the pairs wholly on one side of the curve."""
    for point in range(len(weights)):
        weight = weights[point]
        for curve in range(below.shape[1]):
            under, over = float(below[point, curve]), n - float(not_above[point, curve])
            means[0, curve] += weight * under
            means[1, curve] += weight * (n - over)
            means[2, curve] += weight * (under * (under - 1) + over * (over - 1))


@kernel()
def split_by_block(order: Ints, numbers: Ints, places: Ints, members: Ints) -> None:
    """Deal each point's sort order out to the blocks: which member comes next, and where."""
    for point in range(len(order)):
        dealt = np.zeros(len(places), np.uintp)
        for place in range(order.shape[1]):
            block, member = divmod(numbers[order[point, place]], BLOCK)
            places[block, point, dealt[block]] = place
            members[block, point, dealt[block]] = member
            dealt[block] += np.uintp(1)


@kernel()
def narrow_sets(
    sets: Ints,
    curves: Ints,
    ranks: Ints,
    points: Ints,
    places: Ints,
    members: Ints,
    table: Ints,
    n: int,
) -> int:
    """At each point, intersect each curve's set with the table's entry for that curve's rank.

    Entry e of the table is entry 0 with the block's e lowest members flipped. A curve whose set
    empties is dropped; the others move to the front of `sets` and `curves`. Returns their number.
    """
    alive, flags = len(curves), np.empty(n // 32 + 1, np.int64)
    singles = np.zeros((BLOCK, WORDS), np.int64)
    for member in range(BLOCK):
        singles[member, member // 64] = 1 << member % 64
    for point in points:
        # A word of `flags` marks which of 32 places are this block's, and counts those before.
        for word in range(len(flags)):
            flags[word] = 0
        running = load(table, (0, 0))
        for entry in range(len(table) - 1):
            running = running ^ load(singles, (members[point, entry], 0))
            store(table, (entry + 1, 0), running)
            flags[places[point, entry] >> 5] |= 1 << (places[point, entry] & 31)
        before = 0
        for word in range(len(flags)):
            flags[word], before = flags[word] | before << 32, before + count_bits(flags[word])

        kept = 0
        for slot in range(alive):
            curve = curves[slot]
            place = ranks[point, curve]
            marks = flags[np.uintp(place >> 5)]
            entry = (marks >> 32) + count_bits(marks & ((1 << (place & 31)) - 1))
            left = load(sets, (slot, 0)) & load(table, (entry, 0))
            store(sets, (kept, 0), left)
            curves[np.uintp(kept)] = curve
            kept += bits(left) != 0
        alive = kept
        if not alive:
            break
    return alive


@kernel()
def add_sizes(counts: Ints, curves: Ints, sets: Ints) -> None:
    """Add the number of members of each curve's set to its count."""
    for slot in range(len(curves)):
        for word in range(WORDS):
            counts[curves[slot]] += count_bits(sets[slot, word])
