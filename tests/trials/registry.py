"""Avro, JSON Schema and Protobuf through a real registry: `python -m tests.trials.registry`.

confluent-kafka's serializers write the same sales in each format. Each must give plain JSON's feed.
"""

import json
import subprocess
import tarfile
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from confluent_kafka import Producer
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

from tests.broker import Broker, free_port
from tests.daemon.harness import Shop, command, trade
from tests.events import protos
from tests.trials.servers import running

APICURIO = "io.apicurio:apicurio-registry-app:2.3.1.Final:tar.gz:all"
OPTIONS = {"window": "20m", "slide": "5m", "min_count": 5, "item_field": "lines[].sku"}
HEADER = "__value_schema_id"


def avro_record(name, **fields):
    listed = [{"name": field, "type": kind} for field, kind in fields.items()]
    return json.dumps({"type": "record", "name": name, "fields": listed})


@contextmanager
def apicurio():
    with TemporaryDirectory() as folder:
        fetch = [
            "mvn",
            "-B",
            "-q",
            "dependency:copy",
            f"-Dartifact={APICURIO}",
            f"-DoutputDirectory={folder}",
        ]
        subprocess.run(fetch, cwd=folder, check=True)
        with tarfile.open(next(Path(folder).glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
        port, jar = free_port(), next(Path(folder).glob("*-runner.jar"))
        settings = ["http.host=127.0.0.1", f"http.port={port}", "oidc.tenant-enabled=false"]
        java = ["java", "-Xmx512m", *(f"-Dquarkus.{setting}" for setting in settings), "-jar", jar]
        address = f"http://127.0.0.1:{port}/apis/ccompat/v6"
        with running(java, f"{address}/subjects"):
            yield address


def sales():
    """Each has a line of quantity 0, which proto3 leaves off the wire, and which must not count."""
    for number, sale in enumerate(trade(2000, seconds=3600)):
        lines = [{"sku": item, "quantity": 1} for item in sale["items"]] + [{"sku": "none", "quantity": 0}]
        yield {"id": number, "timestamp": sale["timestamp"], "lines": lines}


def id_in_header(payload, context, schema_id):
    """confluent-kafka's own header serializer needs a GUID, which this registry does not give."""
    context.headers.append((HEADER, schema_id.id_to_bytes()))
    return payload


def serializers(client, settings):
    """For each format, a function from a sale and its context to bytes."""

    def referring(schema, kind, name, other):
        subject = f"{kind}-line"
        client.register_schema(subject, Schema(other, kind))
        return Schema(schema, kind, [SchemaReference(name, subject, 1)])

    def dated(sale):
        return sale | {"timestamp": datetime.fromisoformat(sale["timestamp"])}

    micros, lines = {"type": "long", "logicalType": "timestamp-micros"}, {"type": "array", "items": "Line"}
    order = avro_record("Order", id="long", timestamp=micros, lines=lines)
    order = referring(order, "AVRO", "Line", avro_record("Line", sku="string", quantity="int"))
    avro = AvroSerializer(client, order, conf=settings)
    anything = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Order", "type": "object"}
    json_schema = JSONSerializer(json.dumps(anything), client, conf=settings)
    protobuf = ProtobufSerializer(type(protos.message("shop.Till.Order")), client, settings)

    # Python's serializer registers a descriptor. Java's registers text, as is done here by hand.
    text = referring(protos.ORDER, "PROTOBUF", "shop/line.proto", protos.LINE)
    text_id = client.register_schema("order-as-text", text)

    def name_the_text(payload, context, schema_id):
        schema_id.id = text_id
        frame = settings.get("schema.id.serializer", lambda *_: schema_id.id_to_bytes() + payload)
        return frame(payload, context, schema_id)

    by_text = ProtobufSerializer(
        type(protos.message("shop.Till.Order")), client, settings | {"schema.id.serializer": name_the_text}
    )
    return {
        "Avro": lambda sale, context: avro(dated(sale), context),
        "JSON Schema": json_schema,
        "Protobuf": lambda sale, context: protobuf(protos.message("shop.Till.Order", **dated(sale)), context),
        "Protobuf as text": lambda sale, context: by_text(
            protos.message("shop.Till.Order", **dated(sale)), context
        ),
    }


def produce(shop, serialize):
    producer = Producer({"bootstrap.servers": shop.broker.bootstrap, "enable.idempotence": True})
    for sale in sales():
        context = SerializationContext(shop.input, MessageField.VALUE, headers=[])
        producer.produce(shop.input, serialize(sale, context), headers=context.headers)
    assert producer.flush(60) == 0


def basketstream(name, shop, **options):
    done = subprocess.run(command(name, shop.defaults | options), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def check_dead_letters(broker, address, serialize):
    """What the registry lacks stops nothing, and a record with its schema in a header can be retried."""
    shop = Shop(broker, **OPTIONS | {"window": "2h"}, schema_registry=address, max_refused=1)
    shop.send([b"\0\0\0\1\0{}"])
    shop.send([b"{}"], headers=[(HEADER, b"\1" * 17)])
    produce(shop, serialize)
    basketstream("run", shop, until_end=True, item_field="goods")
    assert shop.dead_reasons() == ["unknown_schema"] * 2 + ["no_items"] * 2000
    retry = command("retry", {"bootstrap": broker.bootstrap, "name": shop.name, "reason": "no_items"})
    subprocess.run(retry, check=True, capture_output=True)
    basketstream("run", shop, until_end=True)
    assert shop.windows()[-1]["baskets"] == 2000


def main():
    with Broker() as broker, apicurio() as address:
        plain = Shop(broker, **OPTIONS)
        plain.send(sales())
        plain.run_to_end()
        expected = plain.feed()
        assert plain.windows()[-1]["rules"] and "none" not in str(expected)
        client, by_topic = SchemaRegistryClient({"url": address}), {"subject.name.strategy.type": "TOPIC"}
        for place, settings in {"value": {}, "header": {"schema.id.serializer": id_in_header}}.items():
            formats = serializers(client, by_topic | settings)
            for name, serialize in formats.items():
                shop = Shop(broker, **OPTIONS, schema_registry=address)
                produce(shop, serialize)
                basketstream("check", shop)
                basketstream("run", shop, until_end=True)
                assert shop.dead_reasons() == [] and shop.feed() == expected, name
                print(f"{name}, with the id in the {place}: the same {len(expected['all'])} windows")
        check_dead_letters(broker, address, formats["Protobuf"])
    print("PASS: every format gives the feed of plain JSON, and dead letters can be retried")


if __name__ == "__main__":
    main()
