"""Each vendor's events under the settings in config/: how one is read, and what baskets several leave."""

import pytest

import basketstream as bs
from basketstream.events.intake import Intake
from basketstream.options.daemon import RunOptions
from tests.daemon.harness import START, Shop
from tests.events.reading import NINE, outcomes, record
from tests.events.vendors import DEBEZIUM, GA4, SEGMENT, SHOPIFY, SQUARE, settings_of

SALE = {"id": "1001", "time": NINE, "store": "7", "items": ["milk", "bread"]}
VOID = SALE | {"items": [], "void": True}
SECOND = 10**6


def read(vendor, *events, **settings):
    reading = Intake(RunOptions.checked(**settings_of(vendor) | settings)).read(
        [record(event) for event in events]
    )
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
    others = SEGMENT | {"event": "Checkout Started"}, {"type": "identify", "traits": {}}
    found = read("segment", SEGMENT, SEGMENT | {"event": "Order Cancelled"}, *others)
    assert found == [[SALE], [VOID], "skipped", "skipped"]


def test_debezium():
    wrapped = {"schema": {"type": "struct", "fields": []}, "payload": DEBEZIUM | {"op": "r"}}
    returned = DEBEZIUM | {"after": DEBEZIUM["after"] | {"quantity": "-1.000"}}
    deleted = DEBEZIUM | {"op": "d", "before": DEBEZIUM["after"], "after": None}
    line = [SALE | {"items": ["milk"]}]
    found = read("debezium", DEBEZIUM, wrapped, returned, deleted, None)
    assert found == [line, line, [SALE | {"items": []}], [SALE | {"items": [], "removal": True}], "skipped"]


def basket(vendor, *events):
    """The items that are left of these events, going by the pairs that they form."""
    rules = bs.mine(list(events), **settings_of(vendor), min_count=1, min_confidence=0)
    assert {rule.baskets for rule in rules} == {1}
    return sorted({item for rule in rules for item in rule.antecedent})


def change(before, after, **columns):
    def row(line):
        return line and DEBEZIUM["after"] | {"line_id": line[0], "sku": line[1]} | columns

    return {"before": row(before), "after": row(after), "op": "c" if not before else "u" if after else "d"}


@pytest.mark.parametrize(
    ("sold_at", "zone", "hours_before_nine"),
    [
        (20820, "UTC", 9),
        (20820, "Europe/Paris", 10),
        (NINE // 1000, "Europe/Paris", 1),
        (NINE, "America/New_York", -5),
        ("2027-01-02T09:00:00Z", "Europe/Paris", 0),
    ],
)
def test_debezium_dates_and_local_times(sold_at, zone, hours_before_nine):
    ((line,),) = read("debezium", change(None, (1, "milk"), sold_at=sold_at), time_zone=zone)
    assert line["time"] == NINE - hours_before_nine * 3600 * SECOND


def test_debezium_baskets_follow_the_table():
    rows = [change(None, line) for line in enumerate(["milk", "bread", "milk", "jam"])]
    assert basket("debezium", *rows, change((3, "jam"), None)) == ["bread", "milk"]
    assert basket("debezium", *rows, change((3, "jam"), (3, "tea"))) == ["bread", "milk", "tea"]
    assert basket("debezium", *rows, *[change((0, "milk"), None)] * 2) == ["bread", "jam", "milk"]
    assert basket("debezium", *rows, *rows, change((1, "bread"), None)) == ["jam", "milk"]

    def updated(**columns):
        return rows[3] | {"op": "u", "before": rows[3]["after"], "after": rows[3]["after"] | columns}

    assert basket("debezium", *rows, updated(quantity=0)) == ["bread", "milk"]
    assert basket("debezium", *rows, updated(sold_at=NINE - SECOND)) == ["bread", "jam", "milk"]


@pytest.mark.parametrize(
    "before",
    [
        None,
        {"line_id": 1},
        {"line_id": 1, "receipt_id": 0, "sold_at": 0, "sku": ""},
        {"receipt_id": 1, "sku": "a"},
    ],
)
def test_a_change_without_its_old_row_is_refused_with_the_remedy(before):
    intake = Intake(RunOptions(**settings_of("debezium"), time_zone="America/New_York"))
    reading = intake.read([record(change((1, "a"), new) | {"before": before}) for new in (None, (1, "b"))])
    assert outcomes(reading, 2) == ["bad_field"] * 2
    assert all("REPLICA IDENTITY" in refusal.detail for refusal in reading.refused)


def test_debezium_lines_are_deleted_and_changed_after_a_restart(broker):
    shop = Shop(broker, partitions=2, window="7d", slide="1h", min_count=1, **settings_of("debezium"))

    def run(*changes):
        shop.send(change(before, after, sold_at=START * 1000) for before, after in changes)
        shop.run_to_end()
        *_, (line, table) = shop.tables()
        return line["baskets"], sorted({item for antecedent, _ in table for item in antecedent})

    lines = list(enumerate(["milk", "bread", "milk", "jam"]))
    assert run(*((None, line) for line in lines)) == (1, ["bread", "jam", "milk"])
    assert run((lines[0], None), (lines[3], (3, "tea"))) == (1, ["bread", "milk", "tea"])
    assert run((lines[1], None), (lines[2], None), ((3, "tea"), None)) == (0, [])
    assert shop.dead_reasons() == []


def square_line(item, quantity=1):
    return {"catalog_object_id": item, "quantity": str(quantity)}


def test_square_orders_as_the_api_returns_them():
    assert read("square", {"order": SQUARE}) == read("square", SQUARE)


def test_a_square_order_counts_once_from_when_it_is_paid():
    tenders = [{"created_at": SQUARE["closed_at"]}]
    paid = without(SQUARE, "closed_at") | {"state": "OPEN", "tenders": tenders}
    paid["net_amount_due_money"] = {"amount": 0, "currency": "USD"}
    others = paid | {"net_amount_due_money": {"amount": 350}}, paid | {"state": "DRAFT"}
    assert read("square", paid, *others) == [*read("square", SQUARE), "skipped", "skipped"]
    shipped = paid | {"state": "COMPLETED"} | dict.fromkeys(["closed_at", "updated_at"], "2027-01-09")
    assert basket("square", paid, shipped) == ["bread", "milk"]


def test_square_returns_and_exchanges_leave_their_source_order():
    sale = SQUARE | {"line_items": [square_line("milk", 2), square_line("bread"), square_line("jam")]}
    lines = [square_line("milk"), square_line("jam")]
    back = without(SQUARE, "line_items") | {"id": "1002", "location_id": "8", "closed_at": "2027-01-05"}
    back["returns"] = [{"source_order_id": "1001", "return_line_items": lines}]
    money = back | {"returns": [{"source_order_id": "1001"}, {"return_line_items": lines}]}
    assert basket("square", sale, back, back, sale | {"updated_at": "2027-01-06"}) == ["bread", "milk"]
    assert basket("square", sale, money) == ["bread", "jam", "milk"]
    (exchange,) = read("square", back | {"line_items": [square_line("tea")]})
    assert [(event["id"], event["items"]) for event in exchange] == [("1001", []), ("1002", ["tea"])]


def test_segment_updates_refunds_and_older_names():
    def call(event, day, *products):
        properties = {"order_id": "1001", "products": [{"product_id": item} for item in products]}
        return {"event": event, "timestamp": f"2027-01-0{day}T09:00:00Z", "properties": properties}

    assert read("segment", SEGMENT | {"event": "Completed Order"}) == [[SALE]]
    updated = call("Order Updated", 4, "milk", "bread", "tea")
    assert basket("segment", SEGMENT, updated) == ["bread", "milk", "tea"]
    assert basket("segment", SEGMENT, updated, call("Order Refunded", 5, "milk")) == ["bread", "tea"]
    assert basket("segment", SEGMENT, call("Order Refunded", 5, "milk")) == ["bread", "milk"]  # one of two
    whole = SEGMENT | {"event": "Order Refunded", "properties": {"order_id": "1001"}}
    assert read("segment", SEGMENT, whole) == [[SALE], [without(VOID, "store")]]


def test_ga4_item_names_and_refunds():
    def event(name, day, *items, id="1001"):
        params = {"transaction_id": id} | ({"items": list(items)} if items else {})
        return {"name": name, "timestamp_micros": NINE + day * 86_400 * SECOND, "params": params}

    items = [{"item_id": "milk", "item_name": "Milk"}, {"item_name": "Bread"}, {"item_id": "jam"}]
    sale, other = event("purchase", 0, *items), event("purchase", 0, *items, id="1002")
    assert basket("ga4", {"events": [sale]}) == ["Bread", "jam", "milk"]
    refunds = [event("refund", 3, items[2]), event("refund", 3, id="1002")]
    assert basket("ga4", {"events": [sale, other]}, {"events": refunds}) == ["Bread", "milk"]


@pytest.mark.parametrize("setting", [{"refund_filter": "type=refund"}, {"filter": "type=sale || type=swap"}])
def test_a_table_refuses_the_settings_that_only_events_can_follow(tmp_path, setting):
    (file := tmp_path / "lines.csv").write_text("id,item,type\n1,milk,sale\n1,jam,sale\n1,jam,refund\n")
    with pytest.raises(bs.BasketstreamError, match="not on a table's columns"):
        bs.mine(file, min_count=1, **setting)
