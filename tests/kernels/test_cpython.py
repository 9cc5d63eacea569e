"""What `kernels/cpython.py` and the encoder assume of CPython's objects."""

import ctypes

import pytest

from basketstream.kernels import cpython

utf8 = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyUnicode_AsUTF8AndSize", ctypes.pythonapi)
)


def test_a_list_points_to_its_items_from_where_the_kernel_reads():
    basket = ["tea", "milk"]
    items = ctypes.c_void_p.from_address(id(basket) + cpython._LIST_ITEMS).value
    assert list((ctypes.c_void_p * 2).from_address(items)) == list(map(id, basket))


def test_plain_text_begins_within_a_word_of_what_is_prefetched():
    assert 0 <= id(name := "semi-skimmed milk") + cpython._STRING_TEXT - utf8(name, None) <= 8


@pytest.mark.parametrize("letter", ["a", "é", "茶", "🍵"])
def test_text_is_aligned_so_that_reading_its_last_word_crosses_no_page(letter):
    assert {utf8(letter * length, None) % 8 for length in range(2, 600)} == {0}
