import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketstream.columns.items import Vocabulary
from basketstream.index.encoder import Encoder, NameTable

# A small alphabet, so that names repeat and share long beginnings.
NAMES = st.one_of(st.text("a\0\x01é", min_size=1, max_size=18), st.text(min_size=1, max_size=3))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.lists(st.lists(NAMES, max_size=5), max_size=6), max_size=4))
def test_it_gives_the_numbers_that_the_vocabulary_would(batches):
    vocabulary = Vocabulary()
    encoder = Encoder(vocabulary)
    for rows in batches:
        lists = encoder.encode(rows)
        assert lists.to_tuples() == list(map(tuple, rows))
        assert lists.items.tolist() == vocabulary.encode(rows).items.tolist()
        vocabulary.keep_only([lists.items[::2]])


def test_the_table_grows_and_keeps_its_numbers():
    names = [f"{'x' * (n % 20)}{n}" for n in range(20_000)]
    lists = NameTable().encode([[name] for name in names * 2])
    assert lists.names == names
    assert lists.items.tolist() == [*range(20_000)] * 2


def test_a_very_long_name_and_a_very_long_list():
    rows = [["x" * 100_000, "x" * 99_999], [], [str(n % 700) for n in range(5_000)]]
    assert NameTable().encode(rows).to_tuples() == list(map(tuple, rows))


def test_other_collections_and_kinds_of_string_give_plain_names():
    lists = NameTable().encode((("tea", np.str_("jam")), {"jam"}, frozenset()))
    assert lists.to_tuples() == [("tea", "jam"), ("jam",), ()]
    assert set(map(type, lists.names)) == {str}


@pytest.mark.parametrize("odd", [[7], [None], [b"a"], [""], ["\ud800"], [["a"]], "ab", {"a": 1}, None])
def test_anything_else_is_left_to_the_caller_and_spoils_nothing(odd):
    vocabulary = Vocabulary()
    encoder = Encoder(vocabulary)
    assert encoder.encode([[f"sku-{n}" for n in range(300)], odd]) is None
    assert encoder.encode([["tea", "sku-7"]]).to_tuples() == [("tea", "sku-7")]


def test_it_keeps_no_reference_to_what_it_read():
    rows = [["".join(["t", "ea"])]]
    before = sys.getrefcount(rows[0]), sys.getrefcount(rows[0][0])
    names = NameTable().encode(rows).names
    after = sys.getrefcount(rows[0]), sys.getrefcount(rows[0][0])
    own = sys.getrefcount(names[0])  # the list's, and the argument
    assert (after, own) == (before, 2)


def test_refused_lists_leave_no_names_behind():
    encoder = Encoder(Vocabulary())
    for batch in range(20):
        assert encoder.encode([[f"{batch}-{n}" for n in range(300)], [None]]) is None
    assert len(encoder._table.names) <= 300
