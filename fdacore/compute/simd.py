"""Short vectors for numba kernels, where the compiler would not keep a loop in registers.

`load` gives a vector of consecutive array items. It takes + - * & ^ < <= with another vector or a
number on its right. These are LLVM's portable vectors, so they compile for any processor.

numba's disk cache does not notice edits to this file: delete the `.nbi` files after one.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import DTypeLike, NDArray

from fdacore.compute.arrays import Floats

LANES = 32  # In a vector of float32.
DOUBLES = 16  # In a vector of float64.
WORDS = 8  # In a vector of int64.

# How many running sums of float32 vectors fit in the registers. It changes speed, never results.
_FEATURES = codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
SUMS = 4 if "+avx512f" in _FEATURES else 2

# What an intrinsic returns: its signature, and a function that emits its instructions.
Typed = tuple[Any, Callable[..., Any]]


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(Vector)
class _InRegisters(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        item = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, kind.lanes))


_VECTORS = {
    item: Vector(item, lanes)
    for item, lanes in ((types.float32, LANES), (types.float64, DOUBLES), (types.int64, WORDS))
}


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A vector pointer from the first two arguments: an array, and a tuple that indexes it."""
    kind, place = signature.args[:2]
    indices = zip(cgutils.unpack_tuple(builder, values[1]), place, strict=True)
    offsets = [context.cast(builder, index, given, types.intp) for index, given in indices]
    array = context.make_array(kind)(context, builder, values[0])
    item = cgutils.get_item_pointer(context, builder, kind, array, offsets)
    return builder.bitcast(item, context.get_value_type(_VECTORS[kind.dtype]).as_pointer())


def _spread(context: Any, builder: Any, value: Any, given: Any, kind: Vector) -> Any:
    """A vector as it is, or a number in every lane."""
    if isinstance(given, Vector):
        return value
    blank, int32 = context.get_value_type(kind)(None), ir.IntType(32)
    first = builder.insert_element(blank, context.cast(builder, value, given, kind.dtype), int32(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(int32, kind.lanes)(None))


@intrinsic
def load(_: Any, array: Any, place: Any) -> Typed:
    """The vector that starts at `array[place]`. The array is contiguous; no bounds are checked."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _VECTORS[array.dtype](array, place), emit


@intrinsic
def store(_: Any, array: Any, place: Any, vector: Any) -> Typed:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, place, _VECTORS[array.dtype]), emit


@intrinsic
def full(_: Any, number: Any) -> Typed:
    """A vector of float32 with this number in every lane."""
    kind = _VECTORS[types.float32]
    return kind(number), lambda context, builder, _, values: _spread(
        context, builder, values[0], number, kind
    )


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Typed:
    return chosen(mask, chosen, otherwise), lambda _, builder, __, values: builder.select(*values)


@intrinsic
def minimum(_: Any, left: Any, right: Any) -> Typed:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *values), *values)

    return left(left, right), emit


@intrinsic
def lowest(_: Any, vector: Any) -> Typed:
    """The least lane of a vector of float32 that holds no NaN."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [values[0].type])
        name = f"llvm.vector.reduce.fmin.v{LANES}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, values, fastmath=["nnan", "nsz"])

    return types.float32(vector), emit


@intrinsic
def bits(_: Any, vector: Any) -> Typed:
    """An integer with one bit for each lane that is true, or not zero."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        mask = builder.icmp_unsigned("!=", values[0], values[0].type(None))
        return builder.zext(builder.bitcast(mask, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.int64(vector), emit


@intrinsic
def count_bits(_: Any, number: Any) -> Typed:
    return number(number), lambda _, builder, __, values: builder.ctpop(values[0])


def _define(symbol: Any, instruction: Callable[..., Any], compares: bool = False) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Typed:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return instruction(
                builder, values[0], _spread(context, builder, values[1], right, left)
            )

        return (Vector(types.boolean, left.lanes) if compares else left)(left, right), emit

    @overload(symbol)
    def for_vectors(left, right):  # type: ignore[no-untyped-def]  # numba compares annotations.
        return (lambda left, right: apply(left, right)) if isinstance(left, Vector) else None


# "contract" lets a product and a sum fuse into one instruction.
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.and_, ir.IRBuilder.and_)
_define(operator.xor, ir.IRBuilder.xor)
_define(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), compares=True)
_define(operator.le, lambda builder, a, b: builder.fcmp_ordered("<=", a, b), compares=True)


def plain_doubles(array: Floats) -> Floats:
    """Contiguous, writeable float64: any other kind of array would make numba compile again."""
    return np.require(array, np.float64, ["C", "W"])


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line. A vector that straddles two lines takes twice as long."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    return memory[-memory.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def as_panels(rows: Floats, padding: float | Floats = 0.0) -> Floats:
    """Rows as float32 (panel, column, lane), so that a vector holds one column of `LANES` rows."""
    whole, rest = divmod(len(rows), LANES)
    panels = aligned_zeros((whole + bool(rest), rows.shape[1], LANES))
    by_row = panels.transpose(0, 2, 1)
    by_row[:whole] = rows[: whole * LANES].reshape(whole, LANES, rows.shape[1])
    by_row[whole:, :rest] = rows[whole * LANES :]
    by_row[whole:, rest:] = padding
    return panels
