"""The compiled nearest-row search: screen in float32, then settle the short list in float64.

A candidate's score is |c|^2 - 2 x.c, its squared distance less |x|^2. The vector code is written
in LLVM's portable types, which compile to whatever registers the processor has.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import njit, types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from fdacore.arrays import Floats, Ints

LANES = 32  # Candidates in a panel, scored together.
_TILE = 6  # Rows scored together.
_BLOCK = 4 * _TILE  # Rows that share a panel while it is in the fastest cache.
# A whole tile's sums fit in registers only with AVX-512. The result is the same either way.
_AT_ONCE = _TILE if binding.get_host_cpu_features().get("avx512f") else _TILE // 2
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def _address(context: Any, builder: Any, kind: Any, array: Any, *place: Any) -> Any:
    view = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, view, place)


def _load(builder: Any, address: Any) -> Any:
    return builder.load(address, typ=_VECTOR, align=4)


def _store(builder: Any, vector: Any, address: Any) -> None:
    builder.store(vector, builder.bitcast(address, _VECTOR.as_pointer()), align=4)


def _splat(builder: Any, value: Any) -> Any:
    single = builder.insert_element(_VECTOR(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), LANES)(None))


@intrinsic
def _score_tile(_, block, first, panels, panel, scores, minima):  # type: ignore[no-untyped-def]
    """Score a tile of rows against one panel, and keep each row's lowest score in each lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def at(argument: int, *place: Any) -> Any:
            return _address(context, builder, signature.args[argument], values[argument], *place)

        first, panel, zero = values[1], values[3], cgutils.intp_t(0)
        shape = context.make_array(signature.args[0])(context, builder, values[0]).shape
        width = builder.extract_value(shape, 1)
        for start in range(0, _TILE, _AT_ONCE):
            rows = [builder.add(first, first.type(start + row)) for row in range(_AT_ONCE)]
            norms = _load(builder, at(2, panel, width, zero))
            sums = [cgutils.alloca_once_value(builder, norms) for _ in rows]
            with cgutils.for_range(builder, width) as loop:
                column = _load(builder, at(2, panel, loop.index, zero))
                for row, total in zip(rows, sums, strict=True):
                    value = _splat(builder, builder.load(at(0, row, loop.index)))
                    term = builder.fmul(value, column, flags=["contract"])
                    builder.store(
                        builder.fadd(builder.load(total), term, flags=["contract"]), total
                    )
            for row, total in zip(rows, sums, strict=True):
                score, lowest = builder.load(total), _load(builder, at(5, row, zero))
                lower = builder.select(builder.fcmp_ordered("<", score, lowest), score, lowest)
                _store(builder, score, at(4, row, builder.mul(panel, panel.type(LANES))))
                _store(builder, lower, at(5, row, zero))

    return types.void(block, types.intp, panels, types.intp, scores, minima), generate


@intrinsic
def _lanes_within(_, scores, row, start, limit):  # type: ignore[no-untyped-def]
    """One bit for each of `scores[row, start : start + LANES]` that is not above `limit`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = _load(builder, _address(context, builder, signature.args[0], *values[:3]))
        within = builder.fcmp_unordered("<=", lanes, _splat(builder, values[3]))
        return builder.zext(builder.bitcast(within, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(scores, types.intp, types.intp, types.float32), generate


@intrinsic
def _lowest_lane(_, minima, row):  # type: ignore[no-untyped-def]
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature.args[0], *values, cgutils.intp_t(0))
        kind, name = ir.FunctionType(ir.FloatType(), [_VECTOR]), "llvm.vector.reduce.fmin"
        lowest = cgutils.get_or_insert_function(builder.module, kind, f"{name}.v{LANES}f32")
        return builder.call(lowest, [_load(builder, address)], fastmath=["nnan", "nsz"])

    return types.float32(minima, types.intp), generate


@intrinsic
def _count_bits(_, bits):  # type: ignore[no-untyped-def]
    return bits(bits), lambda context, builder, signature, values: builder.ctpop(values[0])


@njit(nogil=True, cache=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def search(
    rows: Floats,
    candidates: Floats,
    centre: Floats,
    scale: float,
    panels: Floats,
    indices: Ints,
    distances: Floats,
) -> None:
    """Fill each row of `indices` and `distances` with that row's nearest candidates, in order."""
    width, count = rows.shape[1], indices.shape[1]
    block = np.zeros((_BLOCK, width), np.float32)
    scores = np.empty((_BLOCK, len(panels) * LANES), np.float32)
    minima = np.empty((_BLOCK, LANES), np.float32)
    norms = np.empty(_BLOCK)
    short_list = np.empty(len(panels) * LANES, np.uint32)
    # Twice the worst rounding error of a float32 score, as a share of |x|^2 + distance^2.
    rounding = 12 * (width + 4) * 2.0**-24

    for start in range(0, len(rows), _BLOCK):
        size = min(_BLOCK, len(rows) - start)
        for row in range(size):
            norm = 0.0
            for feature in range(width):
                value = (rows[start + row, feature] - centre[feature]) * scale
                block[row, feature] = value
                norm += value * value
            norms[row] = norm
            for lane in range(LANES):
                minima[row, lane] = np.inf
        for panel in range(len(panels)):
            for first in range(0, size, _TILE):
                _score_tile(block, first, panels, panel, scores, minima)

        for row in range(size):
            # At least `count` candidates score no more than the count-th lowest lane minimum.
            bound = np.float32(np.inf)
            if count == 1:
                bound = _lowest_lane(minima, row)
            else:
                for lane in range(LANES):
                    lowest = minima[row, lane]
                    enough = _count_bits(_lanes_within(minima, row, 0, lowest)) >= count
                    bound = min(bound, lowest if enough else bound)
            limit = bound + rounding * (2 * norms[row] + bound) + 1e-30
            if not norms[row] < 1e30:  # Too far out for float32.
                limit = np.inf

            listed = 0
            for first in range(0, scores.shape[1], LANES):
                lanes = _lanes_within(scores, row, first, np.float32(limit))
                while lanes:
                    short_list[listed] = first + trailing_zeros(lanes)
                    listed += 1
                    lanes &= lanes - 1

            here = start + row
            for seen in range(listed):
                candidate = short_list[seen]
                if candidate >= len(candidates):  # The last panel's padding.
                    break
                distance = 0.0
                for feature in range(width):
                    gap = (rows[here, feature] - candidates[candidate, feature]) * scale
                    distance += gap * gap
                place = min(seen, count)
                while place > 0 and distance < distances[here, place - 1]:
                    if place < count:
                        distances[here, place] = distances[here, place - 1]
                        indices[here, place] = indices[here, place - 1]
                    place -= 1
                if place < count:
                    distances[here, place], indices[here, place] = distance, candidate
