"""A shop's Protobuf schema, and its classes as a producer would have them."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.descriptor_pool import DescriptorPool
from google.type import date_pb2

LINE = """
syntax = "proto3";
package shop;
import "google/protobuf/wrappers.proto";
message Line {
  string sku = 1;
  int32 quantity = 2;
  optional int32 packs = 3;
  google.protobuf.DoubleValue weight = 4;
  bool gift_card = 5;
}
"""
ORDER = """
syntax = "proto3";
package shop;
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/type/date.proto";
import "shop/line.proto";
message Flat { int64 id = 1; repeated Line lines = 2; }
message Till {
  message Drawer { string id = 1; }
  message Order {
    enum Kind { SALE = 0; TRAINING = 1; }
    int64 id = 1;
    google.protobuf.Timestamp timestamp = 2;
    repeated Line lines = 3;
    Kind kind = 4;
    map<string, string> tags = 5;
    google.protobuf.Timestamp cancelled_at = 6;
    google.type.Date day = 7;
    google.protobuf.Struct extra = 8;
    Order replaces = 9;
    oneof place { string shop = 10; string site = 11; }
  }
}
"""
CONNECT = """
syntax = "proto2";
import "confluent/meta.proto";
import "confluent/type/decimal.proto";
message Row {
  message Line {
    optional string sku = 1;
    optional confluent.type.Decimal quantity = 2 [(confluent.field_meta) = { doc: "in kilograms" }];
    optional int32 returned = 3 [default = 0];
  }
  repeated Line lines = 1;
}
"""
FILES = {"shop/line.proto": LINE, "order.proto": ORDER, "connect.proto": CONNECT}


@cache
def _pool():
    """Confluent's own descriptors serve for its imports, so that the product's copies are put to the test."""
    confluent = descriptor_pb2.FileDescriptorSet()
    for module in (meta_pb2, decimal_pb2):
        confluent.file.add().ParseFromString(module.DESCRIPTOR.serialized_pb)
    with TemporaryDirectory() as folder:
        Path(folder, "shop").mkdir()
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        Path(folder, "in").write_bytes(confluent.SerializeToString())
        google = f"-Igoogle/type={Path(date_pb2.__file__).parent}"
        arguments = ["-I.", google, "--descriptor_set_in=in", "--include_imports", "-oout", *FILES]
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *arguments], cwd=folder, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(folder, "out").read_bytes()).file
    pool = DescriptorPool()
    for file in files:
        pool.Add(file)
    return pool


def message(name, **fields):
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(name))(**fields)


def descriptor(file):
    return _pool().FindFileByName(file).serialized_pb
