import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketstream.errors import OptionError
from basketstream.events.intake import Intake
from basketstream.events.registry import RegistryUnavailableError
from basketstream.options.daemon import RunOptions
from basketstream.options.intake import IntakeOptions
from tests.broker import wait_until
from tests.daemon.harness import Shop
from tests.events.reading import NINE, encoded, outcomes, record
from tests.events.registry import avro
from tests.events.vendors import settings_of

QUANTITY = {"type": "bytes", "logicalType": "decimal", "precision": 8, "scale": 3}
LINE = {"type": "record", "name": "Line"}
LINE["fields"] = [{"name": "sku", "type": ["null", "string"]}, {"name": "quantity", "type": QUANTITY}]


def order_of(line):
    fields = {
        "id": "long",
        "timestamp": {"type": "long", "logicalType": "timestamp-millis"},
        "signature": "bytes",
        "lines": {"type": "array", "items": line},
    }
    return {"type": "record", "name": "Order", "fields": [{"name": n, "type": t} for n, t in fields.items()]}


ORDER = order_of(LINE)
SALE = {"id": 1, "timestamp": datetime(2027, 1, 2, 9, tzinfo=UTC), "signature": b"\xff"}
SALE["lines"] = [{"sku": sku, "quantity": Decimal(q)} for sku, q in [("a", "0.5"), ("b", "-1"), (None, "1")]]
READ = [{"id": "1", "time": NINE, "items": ["a"]}]
AS_JSON = encoded({"id": 1, "timestamp": NINE, "lines": [{"sku": "a"}]})


def intake_of(registry, **options):
    address = registry and registry.address
    return Intake(IntakeOptions.checked(schema_registry=address, item_field="lines[].sku", **options))


def read(intake, *values):
    return outcomes(intake.read([record(value) for value in values]), len(values))


def test_avro_framed_json_and_plain_json_share_a_topic_and_each_schema_is_fetched_once(registry):
    sale = registry.register(ORDER) + avro(ORDER, SALE)
    framed = registry.register({}, schemaType="JSON") + AS_JSON
    intake = intake_of(registry)
    for _ in range(2):
        assert read(intake, sale, framed, AS_JSON, None, sale) == [READ, READ, READ, "skipped", READ]
    assert len(registry.requests) == 2


def test_framed_json_needs_no_registry_and_avro_asks_for_one():
    reading = intake_of(None).read([record(b"\0\0\0\0\1" + body) for body in (AS_JSON, avro(ORDER, SALE))])
    assert outcomes(reading, 2) == [READ, "unknown_schema"]
    assert "set schema_registry" in reading.refused[0].detail


def test_a_schema_may_refer_to_others(registry):
    registry.entries["/subjects/shop%2Fline/versions/3"] = {"schema": json.dumps(LINE)}
    references = [{"name": "Line", "subject": "shop/line", "version": 3}]
    frame = registry.register(order_of("Line"), references=references)
    assert read(intake_of(registry), frame + avro(ORDER, SALE)) == [READ]


def test_what_the_registry_rules_out_is_refused(registry):
    sale = registry.register(ORDER) + avro(ORDER, SALE)
    others = registry.register("", schemaType="XML"), registry.register({"type": "what"}), b"\0\0\0\1\0"
    found = read(intake_of(registry), sale[:-3], sale + b"\0", *others)
    assert found == ["bad_avro"] * 2 + ["unknown_schema"] * 3


@pytest.mark.parametrize(
    "fault",
    ["hang up", (500, "{}"), (429, ""), (401, ""), (404, "<h1>no route</h1>"), (200, "<h1>log in</h1>")],
)
def test_an_outage_refuses_nothing(registry, fault):
    sale, intake = registry.register(ORDER) + avro(ORDER, SALE), intake_of(registry)
    registry.fault = fault
    with pytest.raises(RegistryUnavailableError, match=registry.address):
        read(intake, sale)
    registry.fault = None
    assert read(intake, sale) == [READ]


def test_the_login_is_sent_and_never_shown(registry, tmp_path):
    (file := tmp_path / "password").write_text("secret\n")
    intake_of(registry, schema_registry_username="key", schema_registry_password_file=file).check()
    assert registry.requests == [("/schemas/ids/1", "Basic a2V5OnNlY3JldA==")]
    with pytest.raises(OptionError) as refusal:
        IntakeOptions.checked(schema_registry="https://key:secret@127.0.0.1")
    assert "secret" not in str(refusal.value)


def test_damaged_avro_has_one_outcome(registry):
    frame, body, intake = registry.register(ORDER), avro(ORDER, SALE), intake_of(registry)

    @settings(max_examples=200, derandomize=True, deadline=None, database=None)
    @given(st.integers(0, len(body)), st.binary(max_size=12), st.integers(0, 4))
    def holds(at, put, cut):
        assert read(intake, frame + body[:at] + put + body[at + cut :], frame + body)[1] == READ

    holds()


def with_extra(kind):
    return ORDER | {"fields": [*ORDER["fields"], {"name": "extra", "type": kind}]}


def record_of(name, *kinds):
    fields = [{"name": f"f{number}", "type": kind} for number, kind in enumerate(kinds)]
    return {"type": "record", "name": name, "fields": fields}


def test_a_recursive_schema_is_read_to_a_limited_depth(registry):
    fixed, enum = {"type": "fixed", "name": "F", "size": 3}, {"type": "enum", "name": "E", "symbols": ["X"]}
    kinds = ["boolean", "float", "double", {"type": "map", "values": "int"}, fixed, enum, ["null", "Node"]]
    every, node = with_extra(record_of("Node", *kinds)), None
    for _ in range(20):
        node = {"f0": True, "f1": 1, "f2": 2, "f3": {"k": -300}, "f4": b"abc", "f5": "X", "f6": node}
    fair = registry.register(every) + avro(every, SALE | {"extra": node})
    chain = registry.register(with_extra(record_of("Node", ["null", "Node"]))) + avro(ORDER, SALE)
    found = read(intake_of(registry), fair, chain + b"\2\0", chain + b"\2" * 10**6 + b"\0")
    assert found == [READ, READ, "bad_avro"]


@pytest.mark.parametrize(
    "empty",
    [
        "null",
        {"type": "null"},
        record_of("R"),
        record_of("R", "null", record_of("S", "null")),
    ],
)
def test_a_few_bytes_cannot_claim_an_endless_array(registry, empty):
    start = registry.register(with_extra({"type": "array", "items": empty})) + avro(ORDER, SALE)
    bodies = [start + avro("long", count) + b"\0" for count in (3, 2**62)]
    assert read(intake_of(registry), *bodies) == [READ, "bad_avro"]


def test_a_quantity_of_a_million_bytes_is_refused(registry):
    raw = order_of(LINE | {"fields": [LINE["fields"][0], {"name": "quantity", "type": "bytes"}]})
    frame = registry.register(ORDER)
    sales = [SALE | {"lines": [{"sku": "a", "quantity": b"\1" * size}]} for size in (3, 10**6)]
    sales.append(sales[0] | {"signature": b"\1" * 10**5})
    assert read(intake_of(registry), *(frame + avro(raw, sale) for sale in sales)) == [READ, "bad_avro", READ]


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ({"type": "long", "logicalType": "timestamp-micros"}, 2**63 - 1),
        ({"type": "int", "logicalType": "date"}, -(2**31)),
        ({"type": "long", "logicalType": "time-micros"}, 24 * 3600 * 10**6),
        ({"type": "string", "logicalType": "uuid"}, ""),
        (QUANTITY | {"scale": 9}, b"\1"),
        (QUANTITY | {"scale": -2}, b"\1"),
        pytest.param(QUANTITY, b"\1" * 10**6, id="a long decimal"),
    ],
)
def test_a_field_that_is_not_mapped_may_hold_anything_even_under_a_mapped_name(registry, kind, value):
    def holding(kind):
        return with_extra({"type": "record", "name": "Extra", "fields": [{"name": "id", "type": kind}]})

    body = avro(holding(kind["type"]), SALE | {"extra": {"id": value}})
    assert read(intake_of(registry), registry.register(holding(kind)) + body) == [READ]


@pytest.mark.parametrize(
    ("kind", "value", "store"),
    [
        ("double", 7.0, "7"),
        ("bytes", b"s1", "7331"),
        (QUANTITY | {"scale": 0}, Decimal(12), "12"),
        (["null", {"type": "int", "logicalType": "date"}], 20820, "2027-01-02"),
        ({"type": "string", "logicalType": "uuid"}, "A" * 32, "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"),
    ],
)
def test_a_mapped_field_is_read_by_its_type(registry, kind, value, store):
    sale = registry.register(with_extra(kind)) + avro(with_extra(kind), SALE | {"extra": value})
    assert read(intake_of(registry, store_field="extra"), sale) == [[READ[0] | {"store": store}]]


def test_a_row_type_that_before_and_after_share_keeps_its_logical_types(registry):
    columns = {"receipt_id": "int", "sold_at": {"type": "int", "logicalType": "date"}, "sku": "string"}
    row = LINE | {"fields": [{"name": name, "type": kind} for name, kind in columns.items()]}
    parts = {"before": ["null", row], "after": ["null", "Line"], "op": "string"}
    change = ORDER | {"fields": [{"name": name, "type": kind} for name, kind in parts.items()]}
    old = {"receipt_id": 1, "sold_at": 20820, "sku": "a"}
    body = avro(change, {"before": old, "after": old | {"sku": "b"}, "op": "u"})
    intake = Intake(RunOptions(**settings_of("debezium"), schema_registry=registry.address))
    line = {"id": "1", "time": NINE - 9 * 3600 * 10**6}
    expected = [line | {"items": [], "removal": True}, line | {"items": ["b"]}]
    assert read(intake, registry.register(change) + body) == [expected]


def test_the_daemon_waits_out_an_outage(broker, registry):
    shop = Shop(broker, window=2, min_count=1, item_field="lines[].sku", schema_registry=registry.address)
    frame, sold = registry.register(ORDER), datetime(2024, 1, 2, tzinfo=UTC)
    registry.fault = (503, "")
    with shop.running():
        shop.send([frame + avro(ORDER, SALE | {"id": number, "timestamp": sold}) for number in range(2)])
        wait_until(lambda: len(registry.requests) >= 2)
        assert shop.windows() == []
        registry.fault = None
        assert shop.wait_for_windows(1)[0]["baskets"] == 2
    assert shop.dead_reasons() == []
