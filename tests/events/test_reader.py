import numpy as np
import pytest

from basketstream.errors import OptionError
from basketstream.events.batch import Events
from basketstream.events.intake import Intake
from basketstream.events.reader import EventReader
from basketstream.events.writer import plain_events, plain_reader
from basketstream.options.intake import IntakeOptions
from basketstream.options.mapping import MappingOptions
from tests.events.reading import NINE, encoded, outcomes, read, read_one, record


def test_a_plain_event_gives_its_four_fields_and_nothing_else():
    event = {
        "id": "r-1",
        "timestamp": "2027-01-02T09:00:00Z",
        "store": "s12",
        "items": ["milk"],
        "card": "4111",
    }
    assert read_one(event) == {"id": "r-1", "time": NINE, "store": "s12", "items": ["milk"]}


def test_an_item_is_text():
    items = [7, "7", 7.0, "007", 12345678901234567890123, "NA", "NaN", "null"]
    assert read_one({"items": items})["items"] == [
        "7",
        "7",
        "7",
        "007",
        "12345678901234567890123",
        *items[5:],
    ]


def test_names_lose_their_padding_and_have_one_spelling_of_accents():
    event = {"items": ["café", " cafe\u0301 ", " ", "", None], "store": " s1", "id": " "}
    reading = EventReader(MappingOptions()).read([encoded(event)])
    assert outcomes(reading, 1) == [[{"items": ["café", "café"], "store": "s1"}]]
    assert reading.events.baskets.names == ["café"]
    assert read_one({"items": ["a\u00a0b", "\ufeffa\u202fb ", "a b\0\0"]}) == {"items": ["a b"] * 3}


def test_the_record_time_serves_an_event_without_its_own():
    events = [{"items": ["a"]}, {"items": ["a"], "timestamp": NINE}, {"items": ["a"], "timestamp": None}]
    reading = EventReader(MappingOptions()).read(list(map(encoded, events)), [5, 6, 7])
    assert reading.events.times.tolist() == [5, NINE, 7]


def test_an_event_without_a_time_in_a_record_without_one_is_refused():
    records = [record({"items": ["a"]} | own, timestamp=-1) for own in ({}, {"timestamp": NINE})]
    assert outcomes(Intake(IntakeOptions()).read(records), 2) == [
        "bad_time",
        [{"items": ["a"], "time": NINE}],
    ]


def test_a_nested_field_that_may_be_missing_is_not_mistaken_for_its_parent():
    assert read_one({"items": ["a"], "shop": {"name": "x"}}, store_field="shop.id?") == {"items": ["a"]}


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (b"", "not_json"),
        (b"SECRET", "not_json"),
        (b'{"items": ["SECRET"]', "not_json"),
        (b'{"items": ["SECRET"]},{"items": ["b"]}', "not_json"),
        (b'{"items": ["SECRET\xff"]}', "not_json"),
        (b'{"items": ["\\ud800"]}', "not_json"),
        pytest.param(b'{"items":' + b"[" * 100_000, "not_json", id="deep"),
        (["SECRET"], "not_json"),
        ({"SECRET": 1}, "no_items"),
        ({"items": None}, "no_items"),
        ({"items": "SECRET,b"}, "bad_items"),
        ({"items": {"SECRET": 1}}, "bad_items"),
        ({"items": [{"sku": "SECRET"}]}, "bad_items"),
        ({"items": ["a", True]}, "bad_items"),
        ({"items": ["a", float("nan")]}, "bad_items"),
        ({"items": ["a"] * 10_001}, "too_many_items"),
        ({"items": ["SECRET" * 200]}, "name_too_long"),
        ({"items": ["a"], "note": "SECRET" * 200_000}, "too_large"),
        ({"items": ["a"], "timestamp": "SECRET"}, "bad_time"),
        ({"items": ["a"], "timestamp": "01/02/2027 09:00"}, "bad_time"),
        ({"items": ["a"], "timestamp": 1e300}, "bad_time"),
        ({"items": ["a"], "timestamp": ["SECRET"]}, "bad_time"),
        ({"items": ["a"], "id": {"SECRET": 1}}, "bad_field"),
        ({"items": ["a"], "id": float("nan")}, "bad_field"),
        ({"items": ["a"], "store": "SECRET" * 200}, "bad_field"),
        ({"void": True}, "bad_field"),
    ],
)
def test_a_bad_event_is_refused_by_name_without_its_content_or_its_neighbours(event, reason):
    good = encoded({"items": ["x"]})
    reading = EventReader(MappingOptions()).read([good, encoded(event), good])
    assert outcomes(reading, 3) == [[{"items": ["x"]}], reason, [{"items": ["x"]}]]
    assert "SECRET" not in reading.refused[0].detail
    assert reading.events.baskets.names == ["x"]


def test_two_halves_of_an_event_do_not_join():
    assert read(b'{"items": ["a"', b'"b"]}') == ["not_json", "not_json"]


def test_events_at_the_limits_pass():
    assert len(read_one({"items": list(range(10_000))})["items"]) == 10_000
    assert read_one({"items": ["é" * 1000]})["items"] == ["é" * 1000]


def test_a_tombstone_is_skipped_and_an_event_without_purchases_is_empty():
    assert read(None, {"items": []}) == ["skipped", [{"items": []}]]


@pytest.mark.parametrize("mark", [True, 1, "true", "Y", "2027-01-02T09:00:00Z", {"by": "till"}])
def test_a_void_needs_no_items_and_keeps_none(mark):
    void = [{"id": "1", "items": [], "void": True}]
    events = [{"id": 1, "void": mark} | rest for rest in ({}, {"items": ["a"]}, {"items": 3})]
    assert read(*events) == [void] * 3


@pytest.mark.parametrize("mark", [False, None, 0, 0.0, "", "false", "N", "0", []])
def test_a_mark_that_is_not_set_voids_nothing(mark):
    assert read_one({"id": 1, "void": mark, "items": ["a"]}) == {"id": "1", "items": ["a"]}


def test_paths_reach_into_objects_and_lists():
    parcels = [{"lines": [{"p": {"sku": "a"}}, {"p": {}}]}, {}, {"lines": [{"p": {"sku": 2}}]}]
    event = {
        "order": {"no": 5, "parcels": parcels},
        "shop.id": "s1",
        "payments": [{"at": NINE}, {"at": 0}],
        "where": {"region": "north"},
    }
    assert read_one(
        event,
        id_field="order.no",
        item_field="order.parcels[].lines[].p.sku",
        store_field='"shop.id"',
        time_field="payments[0].at",
        segment_by="where.region",
    ) == {"id": "5", "items": ["a", "2"], "store": "s1", "time": NINE, "segment": "north"}


def test_segment_by_store_follows_store_field():
    assert read_one({"items": ["a"], "shop": 4}, store_field="shop", segment_by="store")["segment"] == "4"


@pytest.mark.parametrize("options", [{}, {"quantity_field": "lines[].quantity"}])
def test_returns_are_not_purchases(options):
    quantities = {"a": 1, "b": 0, "c": -1, "d": "0.25", "e": "-2.0", "f": None}
    lines = [{"sku": sku, "quantity": quantity} for sku, quantity in quantities.items()] + [{"sku": "g"}]
    bad = [{"sku": "a", "quantity": "two"}]
    found = read({"lines": lines}, {"lines": bad}, item_field="lines[].sku", **options)
    assert found == [[{"items": ["a", "d", "f", "g"]}], "bad_field"]


def test_the_parts_of_an_id_cannot_run_together():
    parts = [{"till": 1, "no": 23}, {"till": 12, "no": 3}, {"till": "1", "no": "23"}, {}, {"till": 1}]
    first, second, third, none, half = read(*(p | {"items": ["a"]} for p in parts), id_field=["till", "no"])
    assert first == third != second
    assert (none, half) == ([{"items": ["a"]}], "bad_field")


@pytest.mark.parametrize(
    ("conditions", "kept"),
    [
        ("kind=sale", "ac"),
        ("kind = SALE | refund", "abc"),
        ("kind!=sale", "bd"),
        ("kind=null", "d"),
        ("training", "c"),
        ("training=true", "c"),
        (["kind=sale", "!training"], "a"),
        ("till=7", "ab"),
        ("kind=refund || training", "bc"),
    ],
)
def test_a_filter_skips_other_events(conditions, kept):
    events = [
        {"items": ["a"], "kind": "sale", "training": False, "till": 7},
        {"items": ["b"], "kind": "refund", "till": "7"},
        {"items": ["c"], "kind": "Sale", "training": True},
        {"items": ["d"]},
    ]
    found = read(*events, filter=conditions)
    assert "".join(outcome[0]["items"][0] for outcome in found if outcome != "skipped") == kept


def test_what_the_filter_skips_may_have_any_shape():
    assert read({"kind": "ping", "items": 3, "timestamp": "soon", "id": []}, filter="kind=sale") == [
        "skipped"
    ]


def test_a_filter_inside_the_lines_leaves_out_lines():
    lines = [{"sku": "a", "type": "item"}, {"sku": {}, "type": "fee", "quantity": "n/a"}, {"sku": "b"}]
    assert read_one({"l": lines}, item_field="l[].sku", filter="l[].type=item") == {"items": ["a"]}


def test_an_event_of_one_item_is_refused_without_lines_since_it_would_replace_its_basket():
    events = [{"id": 1, "sku": "a"}, {"id": 1, "sku": "b", "quantity": -1}, {"id": 1, "sku": ["c", "d"]}]
    assert [o[0]["items"] for o in read(*events, item_field="sku", lines=True)] == [["a"], [], ["c", "d"]]
    reading = EventReader(MappingOptions(item_field="sku")).read([encoded(events[0])])
    assert "set lines" in reading.refused[0].detail


def test_versions_are_numbers_or_times_and_a_missing_one_loses_unless_it_voids():
    rests = [{"v": 2}, {"v": "10"}, {"v": "2027-01-02T09:00:00Z"}, {}, {"void": True}, {"v": "new"}]
    *found, bad = read(*({"id": 1, "timestamp": NINE, "items": ["a"]} | r for r in rests), version_field="v")
    two, ten, timed, missing, void = (outcome[0]["version"] for outcome in found)
    assert (two, ten, timed, bad) == (2, 10, NINE, "bad_field")
    assert missing < 0 and void > timed


def test_a_named_field_that_no_event_has_is_reported_unless_it_is_optional():
    options = MappingOptions(id_field="no", time_field="at?", item_field="l[].skew", version_field="v")
    reading = EventReader(options, "region").read([encoded({"v": 1, "l": [{"sku": "a"}]})])
    assert reading.absent == {"id_field", "item_field", "segment_by"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"item_field": "a..b"}, "item_field: 'a..b' is not a path"),
        ({"item_field": "a[x]"}, "is not a path"),
        ({"item_field": "a[][]b"}, "is not a path"),
        ({"item_field": "a[][]"}, "needs a key"),
        ({"item_field": "a[].b", "quantity_field": "c[].d"}, "does not pass through"),
        ({"item_field": "a[].b", "store_field": "a[].s"}, r"write \[0\] for the first"),
        ({"item_field": "a[].b|c[].d"}, "same lists"),
        ({"debezium": True}, "needs lines"),
        ({"refund_item_field": "a[].b"}, "need refund_filter"),
        ({"refund_filter": "refund", "lines": True}, "whole orders"),
        ({"filter": "=sale"}, "is not a condition"),
        ({"time_zone": "Mars/Olympus"}, "not a time zone"),
    ],
)
def test_a_mapping_that_cannot_work_is_refused_at_once(options, message):
    with pytest.raises(OptionError, match=message):
        read(**options)


def test_written_events_read_back_the_same():
    events = [
        {"id": "a\nb", "timestamp": NINE + 1, "items": ['"', "x\u2028\\"], "a": {"r": "n"}, "v": 3},
        {"timestamp": "1969-12-31T23:59:59.5Z", "store": "s", "items": []},
        {"id": 2, "timestamp": NINE, "void": True},
    ]
    options = MappingOptions(version_field="v")
    first = EventReader(options, "a.r").read(list(map(encoded, events)))
    second = plain_reader(options, "a.r").read(plain_events(first.events, "a.r"))
    assert outcomes(second, 3) == outcomes(first, 3)


@pytest.mark.parametrize("distinct", [True, False])
def test_batches_with_other_columns_and_item_numbers_join(distinct):
    reader = EventReader(MappingOptions())
    first = reader.read([encoded({"items": ["a", "b"], "id": 1})], [5])
    second = reader.read([encoded({"items": ["b"], "store": "s"}), encoded({"id": 1, "void": True})], [6, 7])
    joined = Events.concat([first.events, reader.read([]).events, second.events], distinct)
    assert joined.baskets.to_tuples() == [("a", "b"), ("b",), ()]
    assert (joined.ids.tolist(), joined.stores.tolist()) == (["1", None, "1"], [None, "s", None])
    assert np.array_equal(joined.slice(1, 3).voids, [False, True])
