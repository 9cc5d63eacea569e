"""Read Python's lists and strings from a kernel, through CPython's stable C API.

An object is its address, as `id` gives it. The kernel must hold the GIL. A call that fails returns NULL or -1
and leaves an exception, which must be cleared.
"""

from collections.abc import Callable
from typing import cast

from numba import types

from basketstream.kernels.compiled import inlined
from basketstream.kernels.intrinsics import prefetch_at, word_at

NULL = 0
_LIST_ITEMS, _STRING_TEXT = 24, 48  # where these lie in their objects; used only to prefetch


def _api(name: str, result: types.Type, arguments: int) -> Callable[..., int]:
    return cast(Callable[..., int], types.ExternalFunction(name, result(*[types.intp] * arguments)))


list_size = _api("PyList_Size", types.intp, 1)
list_item = _api("PyList_GetItem", types.intp, 2)
# The address of a string's bytes, given where to write how many there are. They are aligned to a word.
utf8 = _api("PyUnicode_AsUTF8AndSize", types.intp, 2)
clear_error = _api("PyErr_Clear", types.void, 0)
_list_append = _api("PyList_Append", types.intc, 2)
_new_string = _api("PyUnicode_FromStringAndSize", types.intp, 2)
_release = _api("Py_DecRef", types.void, 1)


@inlined
def append_string(one_list: int, text: int, size: int) -> None:
    string = _new_string(text, size)
    failed = string == NULL or _list_append(one_list, string) != 0
    _release(string)
    if failed:
        raise MemoryError


@inlined
def prefetch_items(one_list: int) -> None:
    first = word_at(one_list + _LIST_ITEMS)
    prefetch_at(first)
    prefetch_at(first + 64)


@inlined
def prefetch_string(string: int) -> None:
    prefetch_at(string)
    prefetch_at(string + _STRING_TEXT)
