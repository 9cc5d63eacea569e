import json
import re
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from unittest.mock import patch

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic_core import to_json

from basketstream.columns.items import ItemLists
from basketstream.columns.measures import USUAL
from basketstream.columns.rules import COUNTS, Rule, Rules
from basketstream.outputs import encoding, feed
from basketstream.outputs.rule_records import RuleLog, RuleRecords
from basketstream.outputs.update import Update
from tests.outputs.records import records_of

BREAD = Rule(("bread",), ("milk",), False, 40, 50, 100, 400)
JAM = Rule(("jam",), ("tea",), False, 5, 9, 9, 400)
DAY = datetime(2027, 1, 1, 9, tzinfo=UTC), datetime(2027, 1, 2, 9, tzinfo=UTC)


def update(added=(), removed=(), **in_force):
    return Update(
        "all",
        12,
        *DAY,
        Rules.of(added),
        Rules.of([]),
        Rules.of(removed),
        400,
        31,
        [("milk", 100)],
        **in_force,
    )


def test_the_lines_of_a_window():
    assert list(encoding.lines(update([BREAD], [JAM]))) == [
        '{"type":"added","model":"all","window":12,"antecedent":["bread"],"consequent":["milk"],'
        '"negative":false,"count":40,"antecedent_count":50,"consequent_count":100,"baskets":400,'
        '"support":0.1,"confidence":0.8,"lift":3.2,"interest":0.55}',
        '{"type":"removed","model":"all","window":12,"antecedent":["jam"],"consequent":["tea"],"negative":false}',
        '{"type":"window","model":"all","window":12,"start":"2027-01-01T09:00:00Z","end":"2027-01-02T09:00:00Z",'
        '"baskets":400,"rules":31,"added":1,"updated":0,"removed":1}',
    ]


def test_a_removed_rule_is_a_tombstone_under_its_key():
    ((key, value),) = records_of(update([JAM]))
    assert key == b'{"model":"all","antecedent":["jam"],"consequent":["tea"],"negative":false}'
    assert list(records_of(update(removed=[JAM]))) == [(key, None)]
    assert list(RuleRecords.decode([key], [value]).rules) == [JAM]


def test_the_window_line_says_what_is_in_force_and_lists_popular_items():
    in_force = {"min_counts": [3, 5, 9], "max_basket": 50, "left_out": 2, "over_budget": True}
    line = json.loads(feed.window_line(update(**in_force), popular=True))
    assert line.items() >= in_force.items() and line["popular"] == [{"item": "milk", "count": 100}]


def test_the_bytes_do_not_depend_on_the_order_of_rules_or_items():
    sides = [("é", "Z", "a"), ("Z",), ("Z", "b")]
    forth = [Rule(side, ("y",), False, 1, 1, 1, 1) for side in sides]
    back = [Rule(side[::-1], ("y",), False, 1, 1, 1, 1) for side in sides[::-1]]
    lines = list(encoding.lines(update(forth)))
    assert lines == list(encoding.lines(update(back)))
    assert [json.loads(line)["antecedent"] for line in lines[:-1]] == [["Z"], ["Z", "a", "é"], ["Z", "b"]]


def test_item_names_stay_text():
    name = 'a"\\,\n\x1b[2J\x9b\u2028%s{}'
    line, _ = encoding.lines(update([Rule((name,), ("y",), False, 1, 1, 1, 1)]))
    assert line.isprintable()
    assert json.loads(line)["antecedent"] == [name]


PIECES = [
    '"',
    "\\",
    ",",
    '","',
    "]",
    '],"consequent":[',
    "\n",
    "\0",
    "\x7f",
    "\u2028",
    "é",
    "🍞",
    "%s",
    "u0022",
    "a",
]
names = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
sides = st.sets(names, min_size=1, max_size=3).map(lambda items: tuple(sorted(items)))
counts = st.sampled_from([0, 1, 3, 7, 10, 10**5, 10**9, 2**31 - 1])
rule_sets = st.lists(
    st.builds(Rule, sides, sides, st.booleans(), counts, counts, counts, counts),
    max_size=7,
    unique_by=lambda rule: (rule.antecedent, rule.consequent, rule.negative),
)


def plain_json(fields):
    text = to_json(fields, inf_nan_mode="null").decode()
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text).encode()


@settings(derandomize=True, max_examples=60, deadline=None)
@given(names, rule_sets, rule_sets)
def test_any_names_and_numbers_give_the_bytes_of_plain_json_and_come_back(model, added, removed):
    expected = []
    for kind, rules in ("added", added), ("removed", removed):
        for rule in sorted(rules):
            identity = {name: getattr(rule, name) for name in ("antecedent", "consequent", "negative")}
            numbers = {name: getattr(rule, name) for name in (*COUNTS, *USUAL)}
            value = plain_json({"type": kind, "model": model, "window": 12} | identity | numbers)
            expected.append((plain_json({"model": model} | identity), value if kind == "added" else None))
    with patch.object(encoding, "RULES_AT_ONCE", 3):
        assert list(records_of(replace(update(added, removed), model=model))) == expected
    read = RuleRecords.decode([key for key, _ in expected], [value for _, value in expected])
    gone = [Rule(rule.antecedent, rule.consequent, rule.negative, 0, 0, 0, 0) for rule in sorted(removed)]
    assert read.rules.at(np.arange(len(read))) == sorted(added) + gone
    assert read.windows.tolist() == [12] * len(added) + [0] * len(removed)


def test_a_large_window_is_encoded_and_read_back_in_little_memory(monkeypatch):
    size = 40_000
    monkeypatch.setattr(encoding, "RULES_AT_ONCE", 500)
    rows, names = np.arange(size), [f"A PRODUCT WITH A NAME AS LONG AS THIS {n}" for n in range(400)]
    left = np.stack([rows % 100, 100 + rows // 100 % 100, 200 + rows // 10_000], 1).astype(np.int32)
    right = ItemLists(np.arange(size + 1), np.full(size, 399, np.int32), names)
    rules = Rules(ItemLists(3 * right.offsets, left.ravel(), names), right, rows < 0, *[rows + 1] * 4)
    large, log = replace(update(), added=rules), RuleLog()
    tracemalloc.start()
    try:
        assert sum(1 for _ in records_of(large)) == size
        assert tracemalloc.get_traced_memory()[1] < 85 * size  # beside the 65 bytes of a rule's columns
        records = records_of(large)
        while some := list(islice(records, 1000)):
            log = log.appended([RuleRecords.decode(*zip(*some, strict=True))])
        assert len(log.present) == size
        assert tracemalloc.get_traced_memory()[1] < 300 * size
    finally:
        tracemalloc.stop()
