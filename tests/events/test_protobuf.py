import sys
import tempfile
from base64 import b64encode
from types import SimpleNamespace
from uuid import UUID

import pytest
from confluent_kafka.schema_registry import header_schema_id_serializer
from confluent_kafka.schema_registry.serde import SchemaId
from confluent_kafka.serialization import MessageField, SerializationContext
from hypothesis import given, settings
from hypothesis import strategies as st

from basketstream.events.dead_letters import dead_letter, retry_record
from basketstream.events.registry import RegistryUnavailableError
from tests.events import protos
from tests.events.reading import NINE, outcomes, record
from tests.events.registry import avro
from tests.events.test_avro import AS_JSON, ORDER, READ, SALE, intake_of, read

TILL_ORDER = b"\4\2\2"  # two message indexes: the file's second message, and the second one inside that
GUID = UUID(int=2**127 + 7)
A = {"sku": "a", "quantity": 1}


def register(registry, schema=protos.ORDER, line=protos.LINE, name="shop/line.proto"):
    registry.entries["/subjects/line/versions/1"] = {"schema": line, "schemaType": "PROTOBUF"}
    references = [{"name": name, "subject": "line", "version": 1}]
    return registry.register(schema, schemaType="PROTOBUF", references=references)


def serialized(file):
    return b64encode(protos.descriptor(file)).decode()


def order(**fields):
    fields = {"id": 1, "timestamp": {"seconds": NINE // 10**6}, "lines": [A]} | fields
    return protos.message("shop.Till.Order", **fields).SerializeToString()


def read_orders(registry, *orders, **options):
    start = register(registry) + TILL_ORDER
    return read(intake_of(registry, **options), *(start + body for body in orders))


def test_a_schema_and_its_imports_may_each_be_text_or_a_descriptor(registry):
    for schema in (protos.ORDER, serialized("order.proto")):
        for line in (protos.LINE, serialized("shop/line.proto")):
            assert read(intake_of(registry), register(registry, schema, line) + TILL_ORDER + order()) == [
                READ
            ]
    assert all("format=serialized" in path for path, _ in registry.requests[-2:])


def test_message_indexes_choose_the_message(registry):
    frame, flat = register(registry), protos.message("shop.Flat", id=1, lines=[A]).SerializeToString()
    wrong = [b"\2\4", b"\2\1", b"\1", b"\6\2\2\0", b"\xfe\xff\xff\xff\x0f"]  # the fourth is a map's entry
    found = read(
        intake_of(registry), *(frame + indexes + flat for indexes in [b"\0", b"\2\0", *wrong]), frame
    )
    assert found == [[READ[0] | {"time": 10**6}]] * 2 + ["bad_protobuf"] * 6


@pytest.mark.parametrize(
    ("field", "none", "some", "bought"),
    [
        ("quantity", 0, 2, ["some"]),  # 0 and unset are the same bytes
        ("packs", 0, 2, ["some", "unset"]),
        ("weight", {"value": 0}, {"value": 0.5}, ["some", "unset"]),
    ],
)
def test_a_quantity_of_0_is_no_purchase_though_it_is_not_on_the_wire(registry, field, none, some, bought):
    lines = [{"sku": "none", field: none}, {"sku": "some", field: some}, {"sku": "unset"}, {field: some}]
    found = read_orders(registry, order(lines=lines), quantity_field=f"lines[].{field}")
    assert found == [[READ[0] | {"items": bought}]]


def test_conditions_see_the_first_value_of_an_enum_and_false(registry):
    gift = A | {"sku": "gift", "gift_card": True}
    orders = order(lines=[A, gift]), order(kind="TRAINING"), order(kind=7), order(id=0)
    found = read_orders(registry, *orders, filter=["kind=SALE", "lines[].giftCard=false"])
    assert found == [READ, "skipped", "skipped", [READ[0] | {"id": "0"}]]


def test_an_unset_message_or_member_of_a_oneof_is_missing(registry):
    orders = order(shop="s"), order(site="w"), order(timestamp=None), order(cancelled_at={"seconds": 1})
    found = read_orders(registry, *orders, store_field="shop | site", void_field=["cancelled_at"])
    changes = [{"store": "s"}, {"store": "w"}, {"time": 10**6}, {"items": [], "void": True}]
    assert found == [[READ[0] | change] for change in changes]


@pytest.mark.parametrize(
    ("options", "fields", "expected"),
    [
        (
            {"time_zone": "Asia/Tokyo"},
            {"timestamp": {"seconds": NINE // 10**6, "nanos": 5999}},
            {"time": NINE + 5},
        ),
        ({"time_field": "timestamp.seconds"}, {"cancelled_at": {"seconds": 2**62}}, {}),
        ({"time_field": "day"}, {"day": {"year": 2027, "month": 1, "day": 2}}, {"time": NINE - 324 * 10**8}),
        ({"store_field": "tags.store"}, {"tags": {"store": "s1", "till": "3"}}, {"store": "s1"}),
        ({"store_field": "extra.at.store"}, {"extra": {"at": {"store": 7}}}, {"store": "7"}),
        ({"id_field": ["replaces.id"]}, {"replaces": {"id": 2**62 + 1}}, {"id": str(2**62 + 1)}),
    ],
)
def test_well_known_types_maps_and_nested_messages(registry, options, fields, expected):
    assert read_orders(registry, order(**fields), **options) == [[READ[0] | expected]]


def test_confluents_own_imports_and_the_defaults_of_proto2(registry):
    amounts = {"half": b"\x01\xf4", "none": b"", "back": b"\xfe\x0c"}
    lines = [{"sku": sku, "quantity": {"value": value, "scale": 3}} for sku, value in amounts.items()]
    huge = [{"sku": "a", "quantity": {"value": b"\1" * 10**6}}]
    for schema in (protos.CONNECT, serialized("connect.proto")):
        start = registry.register(schema, schemaType="PROTOBUF") + b"\0"
        rows = [start + protos.message("Row", lines=some).SerializeToString() for some in (lines, huge)]
        found = read(intake_of(registry, filter=["lines[].returned=0"]), *rows)
        assert found == [[{"items": ["half"], "time": 10**6}], "bad_protobuf"]


def test_damaged_protobuf_has_one_outcome(registry):
    frame, body, intake = register(registry), TILL_ORDER + order(), intake_of(registry)
    deep = b""
    for _ in range(120):
        deep = b"\x4a" + bytes([len(deep) & 127 | 128, len(deep) >> 7]) + deep  # as `replaces`
    assert read(intake, frame + body[:-1], frame + body + deep) == ["bad_protobuf"] * 2

    @settings(max_examples=100, derandomize=True, deadline=None, database=None)
    @given(st.integers(0, len(body)), st.binary(max_size=12), st.integers(0, 4))
    def holds(at, put, cut):
        assert read(intake, frame + body[:at] + put + body[at + cut :], frame + body)[1] == READ

    holds()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"name": "other.proto"}, "shop/line.proto: File not found"),
        ({"name": "a=b"}, "a file named 'a=b'"),
        ({"line": "message Line {"}, "shop/line.proto:1:"),
        ({"schema": "AAAA"}, "neither .proto text nor a descriptor"),
    ],
)
def test_a_schema_that_is_not_valid_is_named_with_its_fault_and_fetched_once(registry, fault, cause):
    records, intake = [record(register(registry, **fault) + TILL_ORDER + order())], intake_of(registry)
    for _ in range(2):
        ((_, reason, detail),) = intake.read(records).refused
        assert reason == "unknown_schema" and "schema 2 is not valid Protobuf" in detail and cause in detail
    assert len(registry.requests) == 3


def test_without_the_extra_the_dead_letter_names_it(registry, monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc_tools", None)
    (refusal,) = intake_of(registry).read([record(register(registry) + b"\0")]).refused
    assert "pip install '.[protobuf]'" in refusal.detail


def test_without_a_temporary_folder_the_events_wait(registry, monkeypatch, tmp_path):
    body = order()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(RegistryUnavailableError, match="gone"):
        read_orders(registry, body)


def headed(header, value):
    return record(value, headers=[("trace", None), ("__value_schema_id", header)])


def by_guid(registry, frame):
    registry.entries[f"/schemas/guids/{GUID}"] = registry.entries[f"/schemas/ids/{int.from_bytes(frame)}"]
    context = SerializationContext("topic", MessageField.VALUE, headers={})
    header_schema_id_serializer(b"", context, SchemaId("AVRO", guid=str(GUID)))
    return context.headers["__value_schema_id"]


def test_a_header_may_hold_the_id_or_the_guid(registry):
    for frame, indexes, body in [
        (registry.register(ORDER), b"", avro(ORDER, SALE | {"id": 0})),  # it starts as a frame does
        (registry.register({}, schemaType="JSON"), b"", AS_JSON.replace(b"1,", b"0,")),
        (register(registry), TILL_ORDER, order(id=0)),
    ]:
        records = [headed(name + indexes, body) for name in (frame, by_guid(registry, frame))]
        records += [record(frame + indexes + body), headed(frame, None), headed(None, AS_JSON)]
        found = outcomes(intake_of(registry).read(records), 5)
        assert found == [[READ[0] | {"id": "0"}]] * 3 + ["skipped", READ]


def test_a_message_of_defaults_has_no_bytes_and_is_no_tombstone(registry):
    reading = intake_of(registry).read([headed(register(registry) + b"\0", b"")])
    assert outcomes(reading, 1) == [[{"id": "0", "items": [], "time": 10**6}]]


def test_json_with_a_header_needs_no_registry():
    assert outcomes(intake_of(None).read([headed(b"\1" + GUID.bytes, AS_JSON)]), 1) == [READ]


def test_a_header_that_names_no_schema_is_refused(registry):
    records = [headed(header, AS_JSON) for header in (b"7", b"\0\0", b"\1" * 16, b"\1" + GUID.bytes)]
    assert outcomes(intake_of(registry).read(records), 4) == ["unknown_schema"] * 4


def test_a_registry_without_guids_is_told_from_a_dead_one(registry):
    records, intake = [headed(b"\1" + GUID.bytes, AS_JSON)], intake_of(registry)
    registry.fault = (404, "<h1>no route</h1>")
    with pytest.raises(RegistryUnavailableError):
        intake.read(records)
    registry.fault, registry.knows_guids = None, False
    assert outcomes(intake.read(records), 1) == ["unknown_schema"]


def test_a_dead_letter_keeps_the_header_for_its_retry(registry):
    sent = headed(by_guid(registry, registry.register(ORDER)), avro(ORDER, SALE))
    refused = SimpleNamespace(**vars(sent), key=None, topic="t", partition=0, offset=0)
    key, value, headers = dead_letter(refused, "late", "")
    _, value, headers = retry_record(SimpleNamespace(key=key, value=value, headers=headers))
    assert outcomes(intake_of(registry).read([record(value, headers=headers)], own=True), 1) == [READ]
