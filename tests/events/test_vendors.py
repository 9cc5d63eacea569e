from basketstream.events.intake import Intake
from basketstream.options.daemon import RunOptions
from tests.events.reading import NINE, outcomes, record
from tests.events.vendors import DEBEZIUM, GA4, SEGMENT, SHOPIFY, SQUARE, settings_of

SALE = {"id": "1001", "time": NINE, "store": "7", "items": ["milk", "bread"]}
VOID = SALE | {"items": [], "void": True}
SECOND = 10**6


def read(vendor, *events):
    reading = Intake(RunOptions.checked(**settings_of(vendor))).read([record(event) for event in events])
    assert not reading.absent
    return outcomes(reading, len(events))


def without(event, *keys):
    return {key: value for key, value in event.items() if key not in keys}


def test_square():
    unpaid = without(SQUARE, "closed_at") | {"state": "OPEN"}
    returned = without(SQUARE, "line_items") | {"returns": [{"source_order_id": "1000"}]}
    version = {"version": NINE + SECOND}
    found = read("square", SQUARE, SQUARE | {"state": "CANCELED"}, unpaid, returned)
    assert found == [[SALE | version], [VOID | version], "skipped", "skipped"]


def test_shopify():
    cancelled = SHOPIFY | dict.fromkeys(["cancelled_at", "updated_at"], "2027-01-02T05:00:00-05:00")
    version = {"version": NINE + 300 * SECOND}
    assert read("shopify", SHOPIFY, cancelled, SHOPIFY | {"location_id": None}, SHOPIFY | {"test": True}) == [
        [SALE | version],
        [VOID | {"version": NINE + 3600 * SECOND}],
        [without(SALE, "store") | version],
        "skipped",
    ]


def test_ga4():
    cart, purchase = GA4["events"]
    later = {"name": "purchase", "timestamp_micros": NINE + 5}
    later["params"] = {"transaction_id": "1002", "items": [{"item_id": "tea"}]}
    two, none = GA4 | {"events": [purchase, cart, later]}, GA4 | {"events": [cart]}
    sale = without(SALE, "store")
    assert read("ga4", two, without(GA4, "timestamp_micros"), none, {"client_id": "1"}) == [
        [sale, {"id": "1002", "time": NINE + 5, "items": ["tea"]}],
        [sale | {"time": record(None).timestamp * 1000}],
        "skipped",
        "no_items",
    ]


def test_segment():
    others = SEGMENT | {"event": "Order Refunded"}, {"type": "identify", "traits": {}}
    found = read("segment", SEGMENT, SEGMENT | {"event": "Order Cancelled"}, *others)
    assert found == [[SALE], [VOID], "skipped", "skipped"]


def test_debezium():
    wrapped = {"schema": {"type": "struct", "fields": []}, "payload": DEBEZIUM | {"op": "r"}}
    returned = DEBEZIUM | {"after": DEBEZIUM["after"] | {"quantity": "-1.000"}}
    deleted = DEBEZIUM | {"op": "d", "before": DEBEZIUM["after"], "after": None}
    line = [SALE | {"items": ["milk"]}]
    found = read("debezium", DEBEZIUM, wrapped, returned, deleted, None)
    assert found == [line, line, [SALE | {"items": []}], "skipped", "skipped"]
