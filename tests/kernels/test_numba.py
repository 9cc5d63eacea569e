"""What the kernels need from Numba beyond its documented API. If these pass, its version bound can rise."""

import numba
import numpy as np
import pytest
from numba.core.errors import NumbaError

from basketstream.kernels.compiled import inlined, int64, kernel
from basketstream.kernels.intrinsics import VECTOR_SIZE, copy_vector, popcount, prefetch, prefetch_at, word_at


def test_compiled_code_counts_no_references_and_so_cannot_allocate():
    def allocate(size):
        return len(np.zeros(size))

    assert numba.njit(allocate)(3) == 3
    with pytest.raises(NumbaError):
        kernel(allocate)(3)


def test_an_inlined_function_has_no_entry_for_python():
    @inlined
    def first(array):
        return array[0]

    first.compile("int64(int64[::1])")
    (code,) = first.inspect_llvm().values()
    assert "alwaysinline" in code
    assert "cpython" not in code
    assert "cfunc" not in code


def use_intrinsics(words, source, target):
    prefetch(words, 10**9)
    prefetch_at(0)
    copy_vector(target, 1, source, 2, 7, 100)
    return popcount(words[0]), word_at(int64(words.ctypes.data) + 8)


def test_each_intrinsic_does_what_numpy_would():
    source, target = np.arange(VECTOR_SIZE + 2, dtype=np.int32), np.zeros(VECTOR_SIZE + 2, np.uint32)
    assert kernel(use_intrinsics)(np.array([-2, 12345]), source, target) == (63, 12345)
    assert target.tolist() == [0, *((source[2:] & 7) + 100), 0]
