import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from basketstream.columns.texts import Texts, joined

ALIKE = st.lists(st.sampled_from([b"a", b"b", b"\xff", b"12345678"]), max_size=5).map(b"".join)
quickly = settings(derandomize=True, max_examples=50, deadline=None)


@quickly
@given(st.lists(ALIKE, min_size=1, max_size=60))
def test_equal_texts_and_no_others_share_a_number(texts):
    distinct, numbers = Texts.of(texts).distinct()
    assert sorted(distinct) == sorted(set(texts))
    assert [distinct[number] for number in numbers] == texts


@quickly
@given(st.lists(st.tuples(ALIKE, ALIKE), min_size=1, max_size=9))
def test_joining_gives_what_python_does(pairs):
    left, right = map(Texts.of, zip(*pairs, strict=True))
    assert list(joined(len(pairs), b"<", left, b"=", right)) == [b"<%b=%b" % pair for pair in pairs]


def test_none_is_not_an_empty_text():
    assert list(Texts.of([None, b"", b"a", None])) == [None, b"", b"a", None]


def test_a_part_must_lie_within_its_own_text():
    texts = Texts.of([b"1234", b"5678", b"12345678"])
    assert texts.hold(b"12345678", texts.starts).tolist() == [False, False, True]
    assert not texts.take(np.array([0])).all_hold(b"12345", texts.starts[:1])
