"""Three machine instructions that Numba has no function for."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from basketstream.mining.compiled import Array, int64, step

AHEAD = 8  # how many steps before its use to prefetch something


def _popcount(_typing: Any, word: Any) -> Any:
    """The number of set bits in an int64."""
    return types.int64(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


def _prefetch_at(_typing: Any, _address: Any) -> Any:
    """Start loading an address into the cache. Any address is harmless."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> None:
        for_reading, keep_cached, is_data = map(cgutils.int32_t, (0, 3, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(
            function, [builder.inttoptr(args[0], cgutils.voidptr_t), for_reading, keep_cached, is_data]
        )

    return types.void(types.int64), generate


def _word_at(_typing: Any, _address: Any) -> Any:
    """The eight bytes at an address, as an int64."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], ir.IntType(64).as_pointer()), align=1)

    return types.int64(types.int64), generate


popcount: Callable[[int], int] = intrinsic(_popcount)
prefetch_at: Callable[[int], None] = intrinsic(_prefetch_at)
word_at: Callable[[int], int] = intrinsic(_word_at)


@step
def prefetch(array: Array, index: int) -> None:
    prefetch_at(int64(array.ctypes.data) + array.itemsize * int64(index))
