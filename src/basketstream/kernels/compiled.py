"""How kernels are compiled.

Kernels never allocate. Python hands them arrays with room to spare, and they raise `Full` when it runs
out. That lets Numba leave out reference counting, which is dear for functions that pass many arrays around.
"""

import re
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.event import Listener, register
from numpy.typing import NDArray

from basketstream.notes import notes

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for kernels. Numba compiles a function again for each mix of integer types, so arguments are widened;
# an unsigned index saves the test for counting from the end.
int64: Callable[[Any], int] = cast(Any, np.int64)
uint64: Callable[[Any], int] = cast(Any, np.uint64)

# Numba's private parts are used only here and in intrinsics.py. `_nrt` is its reference counting, and the
# wrappers that are left out would only take time to compile.
_FLAGS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from basketstream\.([\w.]+) import", re.MULTILINE)


class Full(Exception):
    """An array has no room left. What the kernel was writing to must be built again."""


class _FirstRunNotice(Listener):  # type: ignore[misc]
    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"].__module__.startswith("basketstream"):
            self.said = True
            notes.info("Compiling the mining kernels. This takes some seconds, and only the first time.")

    def on_end(self, event: Any) -> None:
        pass


register("numba:compile", _FirstRunNotice())


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk."""
    return _cached(function, nogil=True)


def kernel_with_gil(function: Function) -> Function:
    """A kernel that may read Python's objects."""
    return _cached(function, nogil=False)


def _cached(function: Function, nogil: bool) -> Function:
    function.__qualname__ += f"_{_cache_key(Path(function.__code__.co_filename))}"
    try:
        return cast(Function, numba.njit(nogil=nogil, cache=True, **_FLAGS)(function))
    except RuntimeError:  # no folder can be written: compile at every start
        return cast(Function, numba.njit(nogil=nogil, **_FLAGS)(function))


@cache
def _cache_key(file: Path) -> str:
    """Numba notices a change to a kernel's own file, but not to the functions and constants that it imports.

    So the key covers every file of ours that this one imports, directly or not.
    """
    files, digest = [file], sha256()
    for source in map(Path.read_bytes, files):  # the list grows meanwhile
        digest.update(source)
        for module in _IMPORT.findall(source):
            path = _PACKAGE.joinpath(*module.decode().split("."))
            imported = sorted(path.glob("*.py")) if path.is_dir() else [path.with_suffix(".py")]
            files += [other for other in imported if other not in files]
    return digest.hexdigest()[:8]


def inlined(function: Function) -> Function:
    """Compile a function that only kernels call. It is inlined, since passing many arrays is dear."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_FLAGS)(function))


def not_inlined(function: Function) -> Function:
    """The same, for one that runs long enough to be worth a call. Its loops then have all the registers."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_FLAGS)(function))


def returns_view(function: Function) -> Function:
    """The same, for one that returns part of an array, which it can only do if Numba itself inlines it."""
    return cast(Function, numba.njit(inline="always")(function))


def resized(array: Array, used: int, size: int) -> Array:
    """An array of `size` rows that starts with the first `used` rows of this one."""
    result = np.empty((size, *array.shape[1:]), array.dtype)
    result[:used] = array[:used]
    return result


def with_room(table: Array, used: int, needed: int) -> Array:
    """This table, or if it has fewer than `needed` columns, a wider one that starts with its first `used`."""
    if needed <= table.shape[1]:
        return table
    wider = np.empty((len(table), needed + needed // 2), table.dtype)
    wider[:, :used] = table[:, :used]
    return wider
