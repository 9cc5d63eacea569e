import json
from datetime import UTC, datetime

from basketstream.columns.rules import Rule, Rules
from basketstream.outputs import feed
from basketstream.outputs.update import Update

BREAD = Rule(("bread",), ("milk",), False, 40, 50, 100, 400)
JAM = Rule(("jam",), ("tea",), False, 5, 9, 9, 400)
DAY = datetime(2027, 1, 1, 9, tzinfo=UTC), datetime(2027, 1, 2, 9, tzinfo=UTC)


def update(added=(), removed=(), stale=False):
    return Update(
        "all", 12, *DAY, Rules.of(added), Rules.of([]), Rules.of(removed), 400, 31, stale, [("milk", 100)]
    )


def test_the_lines_of_a_window():
    assert feed.lines(update([BREAD], [JAM])) == [
        '{"type":"added","model":"all","window":12,"antecedent":["bread"],"consequent":["milk"],'
        '"negative":false,"count":40,"antecedent_count":50,"consequent_count":100,"baskets":400,'
        '"support":0.1,"confidence":0.8,"lift":3.2,"interest":0.55}',
        '{"type":"removed","model":"all","window":12,"antecedent":["jam"],"consequent":["tea"],"negative":false}',
        '{"type":"window","model":"all","window":12,"start":"2027-01-01T09:00:00Z","end":"2027-01-02T09:00:00Z",'
        '"baskets":400,"rules":31,"added":1,"updated":0,"removed":1}',
    ]


def test_a_removed_rule_is_a_tombstone_under_its_key():
    ((key, value),) = feed.records(update([JAM]))
    assert key == b'{"model":"all","antecedent":["jam"],"consequent":["tea"],"negative":false}'
    assert feed.records(update(removed=[JAM])) == [(key, None)]
    assert list(feed.read_rules([value])) == [JAM]


def test_the_window_line_can_say_stale_and_list_popular_items():
    line = json.loads(feed.window_line(update(stale=True), popular=True))
    assert (line["stale"], line["popular"]) == (True, [{"item": "milk", "count": 100}])


def test_the_bytes_do_not_depend_on_the_order_of_rules_or_items():
    sides = [("é", "Z", "a"), ("Z",), ("Z", "b")]
    forth = [Rule(side, ("y",), False, 1, 1, 1, 1) for side in sides]
    back = [Rule(side[::-1], ("y",), False, 1, 1, 1, 1) for side in sides[::-1]]
    lines = feed.lines(update(forth))
    assert lines == feed.lines(update(back))
    assert [json.loads(line)["antecedent"] for line in lines[:-1]] == [["Z"], ["Z", "a", "é"], ["Z", "b"]]


def test_item_names_stay_text():
    name = 'a"\\,\n\x1b[2J\x9b\u2028%s{}'
    line, _ = feed.lines(update([Rule((name,), ("y",), False, 1, 1, 1, 1)]))
    assert line.isprintable()
    assert json.loads(line)["antecedent"] == [name]
