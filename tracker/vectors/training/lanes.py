"""A run of 32 float32s that numba keeps in vector registers, on any processor.

numba vectorises only an innermost loop over an array, so a sum over several rows would go through
memory once for each row. With these, the loop over rows can be the inner one.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from tracker.arrays import CACHE_LINE_BYTES, Floats, aligned_empty

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    """The type by which numba knows the run."""


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def padded(matrix: Floats) -> Floats:
    """A copy whose rows start on cache lines and are filled up with zeros to whole runs."""
    rows, dim = matrix.shape
    width = -(-dim // LANES) * LANES
    copy = aligned_empty(rows, width, np.float32)
    copy[:, :dim], copy[:, dim:] = matrix, 0
    return copy


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(typing: Any, array: Any, start: Any) -> Any:
    """array[start : start + LANES]"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, array: Any, start: Any, values: Any) -> Any:
    """array[start : start + LANES] = values"""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _lanes), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Ask the processor to start loading array[start : start + LANES]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        byte = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [byte, _INT, _INT, _INT])
        function = builder.module.declare_intrinsic("llvm.prefetch", fnty=kind)
        first = builder.bitcast(_address(context, builder, signature, arguments), byte)
        for offset in range(0, 4 * LANES, CACHE_LINE_BYTES):
            # For reading, into every cache, as data.
            builder.call(function, [builder.gep(first, [_INT(offset)]), _INT(0), _INT(3), _INT(1)])

    return types.void(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def spread(typing: Any, value: Any) -> Any:
    """One value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))

    return _lanes(types.float32), emit


@intrinsic  # type: ignore[untyped-decorator]
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[:2], flags=["fast"])
        return builder.fadd(product, arguments[2], flags=["fast"])

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic  # type: ignore[untyped-decorator]
def total(typing: Any, values: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        single = ir.FloatType()
        kind = ir.FunctionType(single, [single, _VECTOR])
        add = builder.module.declare_intrinsic(f"llvm.vector.reduce.fadd.v{LANES}f32", fnty=kind)
        return builder.call(add, [single(0), arguments[0]], fastmath=["fast"])

    return types.float32(_lanes), emit
