"""Machine instructions that Numba has no function for."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from basketstream.kernels.compiled import Array

VECTOR_SIZE = 16  # values that `copy_vector` copies at once
AHEAD = 8  # how many steps before its use to prefetch something


def _popcount(_typing: Any, word: Any) -> Any:
    """The number of set bits in an int64."""
    return types.int64(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


def _prefetch(_typing: Any, array: Any, _index: Any) -> Any:
    """Start loading `array[index]` into the cache. Any index is harmless."""
    return types.void(array, types.int64), lambda context, builder, _signature, args: _emit_prefetch(
        builder, builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t)
    )


def _prefetch_at(_typing: Any, _address: Any) -> Any:
    """The same, for any address."""
    return types.void(types.int64), lambda _context, builder, _signature, args: _emit_prefetch(
        builder, builder.inttoptr(args[0], cgutils.voidptr_t)
    )


def _word_at(_typing: Any, _address: Any) -> Any:
    """The eight bytes at an address, as an int64."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], ir.IntType(64).as_pointer()), align=1)

    return types.int64(types.int64), generate


def _copy_vector(_typing: Any, target: Any, _to: Any, source: Any, _at: Any, _mask: Any, _add: Any) -> Any:
    """`target[to:][:VECTOR_SIZE] = (source[at:][:VECTOR_SIZE] & mask) + add`, for 32-bit arrays."""
    vector = ir.VectorType(cgutils.int32_t, VECTOR_SIZE)

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        def place(*array_and_index: Any) -> Any:
            return builder.bitcast(_address(context, builder, *array_and_index), vector.as_pointer())

        def repeated(value: Any) -> Any:
            narrow = builder.trunc(value, vector.element)
            first = builder.insert_element(vector(None), narrow, vector.element(0))
            return builder.shuffle_vector(first, first, vector(None))

        values = builder.and_(builder.load(place(source, *args[2:4]), align=4), repeated(args[4]))
        builder.store(builder.add(values, repeated(args[5])), place(target, *args[:2]), align=4)

    return types.void(target, types.int64, source, *[types.int64] * 3), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def _emit_prefetch(builder: Any, pointer: Any) -> None:
    for_reading, keep_cached, is_data = map(cgutils.int32_t, (0, 3, 1))
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [pointer, for_reading, keep_cached, is_data])


copy_vector: Callable[[Array, int, Array, int, int, int], None] = intrinsic(_copy_vector)
popcount: Callable[[int], int] = intrinsic(_popcount)
prefetch: Callable[[Array, int], None] = intrinsic(_prefetch)
prefetch_at: Callable[[int], None] = intrinsic(_prefetch_at)
word_at: Callable[[int], int] = intrinsic(_word_at)
