import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketstream.columns.items import Vocabulary
from basketstream.errors import InputError
from basketstream.mining.encoder import Encoder, NameTable, encode

# A small alphabet, so that names repeat and share long beginnings.
NAMES = st.one_of(
    st.text("a\x01é", max_size=18), st.text(max_size=3), st.sampled_from(["\0", "a\0", "\ud800"])
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.lists(st.lists(NAMES, max_size=5), max_size=6), max_size=4))
def test_it_gives_the_numbers_that_the_vocabulary_would(batches):
    vocabulary = Vocabulary()
    encoder = Encoder(vocabulary)
    for rows in batches:
        lists = encoder.encode(rows)
        if lists is None:
            assert any("\ud800" in row for row in rows)
            continue
        assert lists.to_tuples() == list(map(tuple, rows))
        assert lists.items.tolist() == vocabulary.encode(rows).items.tolist()
        vocabulary.keep_only([lists.items[::2]])


def test_the_table_grows_and_keeps_its_numbers():
    names = [f"{'x' * (n % 20)}{n}" for n in range(20_000)]
    lists = NameTable().encode([[name] for name in names * 2])
    assert lists.names == names
    assert lists.items.tolist() == [*range(20_000)] * 2


def test_other_items_are_numbers_or_refused():
    assert encode([["a", 7], ["7", 7.0]]).to_tuples() == [("a", "7"), ("7", "7")]
    with pytest.raises(InputError, match="text or a whole number"):
        encode([["a", 0.5]])
