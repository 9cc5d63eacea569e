"""Three machine instructions that Numba has no function for."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from basketstream.mining.compiled import Array

AHEAD = 8  # how many steps before its use to prefetch something


def _popcount(_typing: Any, word: Any) -> Any:
    """The number of set bits in an int64."""
    return types.int64(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


def _prefetch(_typing: Any, array: Any, _index: Any) -> Any:
    """Start loading `array[index]` into the cache. Any index is harmless."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, args), cgutils.voidptr_t)
        for_reading, keep_cached, is_data = map(cgutils.int32_t, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_cached, is_data])

    return types.void(array, types.int64), generate


def _word_at(_typing: Any, array: Any, _index: Any) -> Any:
    """The eight bytes from `array[index]` on, as an int64."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address = builder.bitcast(_address(context, builder, array, args), ir.IntType(64).as_pointer())
        return builder.load(address, align=1)

    return types.int64(array, types.int64), generate


def _address(context: Any, builder: Any, array: Any, args: Any) -> Any:
    return builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])


popcount: Callable[[int], int] = intrinsic(_popcount)
prefetch: Callable[[Array, int], None] = intrinsic(_prefetch)
word_at: Callable[[Array, int], int] = intrinsic(_word_at)
