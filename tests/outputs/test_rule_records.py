import random

import pytest
from xxhash import xxh3_64_digest

from basketstream.outputs import feed, rule_records
from basketstream.outputs.rule_records import RuleLog, RuleRecords
from tests.serving.publishing import Story, rule


@pytest.mark.parametrize("colliding", [False, True])
def test_a_log_holds_the_latest_record_of_each_rule_and_does_not_grow(colliding, monkeypatch):
    if colliding:
        monkeypatch.setattr(rule_records, "xxh3_128_digest", lambda key: bytes(8) + xxh3_64_digest(key))
    draw, story, log, earlier = random.Random(0), Story(), RuleLog(), []
    for _ in range(150):
        rules = [rule(f"a > b{n}", 10 + (draw.random() < 0.05)) for n in range(40) if draw.random() < 0.97]
        if records := list(feed.records(story.next(*rules))):
            log = log.appended([RuleRecords.decode(*zip(*records, strict=True))])
        earlier.append((log, sorted(rules)))
        assert log.size < 80
        if draw.random() < 0.1:
            assert list(log.present.rules) == sorted(rules)
    assert all(list(log.present.rules) == rules for log, rules in earlier)


@pytest.mark.parametrize(
    "spoil", [lambda value: value[:-90], lambda value: b"x" + value, lambda value: value + b"\n" + value]
)
def test_what_is_no_rule_is_refused(spoil):
    ((key, value),) = feed.records(Story().next(rule("a > b")))
    with pytest.raises(ValueError, match="not a rule"):
        RuleRecords.decode([key, key], [spoil(value), value])
