import random
import tracemalloc

import numpy as np
import pytest
from xxhash import xxh3_64_digest

from basketstream.outputs import rule_records
from basketstream.outputs.rule_records import RuleLog, RuleRecords
from tests.outputs.records import records_of
from tests.serving.publishing import Story, rule


@pytest.mark.parametrize("colliding", [False, True])
def test_a_log_holds_the_latest_record_of_each_rule_and_does_not_grow(colliding, monkeypatch):
    if colliding:
        monkeypatch.setattr(rule_records, "xxh3_128_digest", lambda key: bytes(8) + xxh3_64_digest(key))
    draw, story, log, earlier = random.Random(0), Story(), RuleLog(), []
    for _ in range(150):
        rules = [rule(f"a > b{n}", 10 + (draw.random() < 0.05)) for n in range(40) if draw.random() < 0.97]
        if records := list(records_of(story.next(*rules))):
            log = log.appended([RuleRecords.decode(*zip(*records, strict=True))])
        earlier.append((log, sorted(rules)))
        assert log.size < 80
        if draw.random() < 0.1:
            assert list(log.present.rules) == sorted(rules)
    assert all(list(log.present.rules) == rules for log, rules in earlier)


def test_an_update_gives_what_its_records_decode_to():
    story = Story()
    story.next(rule("a b > c"), rule("a > b"))
    update = story.next(rule("a > b", 11), rule("b > a"), rule("b > not a"), rule("a > b c"))
    direct, decoded = RuleRecords.of(update), RuleRecords.decode(*zip(*records_of(update), strict=True))
    assert direct.rules.at(np.arange(5)) == decoded.rules.at(np.arange(5))
    for column in "kinds", "windows", "keys":
        assert getattr(direct, column).tolist() == getattr(decoded, column).tolist()
    assert len(np.unique(decoded.keys, axis=0)) == 5


def test_one_long_name_among_many_short_ones_takes_little_memory():
    update = Story().next(*(rule(f"a > b{n}") for n in range(2000)), rule(f"a > {'b' * 100_000}"))
    keys, values = zip(*records_of(update), strict=True)
    tracemalloc.start()
    try:
        assert list(RuleRecords.decode(keys, values).rules) == list(update.added)
        assert tracemalloc.get_traced_memory()[1] < 10**8
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda key, value: (key, value[:-90]),
        lambda key, value: (key, b"x" + value),
        lambda key, value: (key, value[:-1]),
        lambda key, value: (key, value.replace(b'"a"', b'"another"')),
        lambda key, value: (key, value.replace(b":10,", b':"10",')),
        lambda key, value: (key, value.replace(b":10,", b":10.5,")),
        lambda key, value: (key[:-1], None),
        lambda key, value: (key.replace(b'"a"', b""), None),
        lambda key, value: (key.replace(b'"b"', b'"b'), None),
        lambda key, value: (b'{"model":"all","item":"a"}', None),
    ],
)
def test_what_is_no_rule_is_refused(spoil):
    (record,) = records_of(Story().next(rule("a > b")))
    for records in [spoil(*record)], [spoil(*record), record], [record, spoil(*record)]:
        with pytest.raises(ValueError, match="not a rule"):
            RuleRecords.decode(*zip(*records, strict=True))
