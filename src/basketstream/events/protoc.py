"""A registry's Protobuf schemas, compiled to descriptors by protoc."""

import re
import subprocess
import sys
from base64 import b64decode
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError
from google.type import date_pb2

from basketstream.events.registry import RegistryUnavailableError

_ROOT = "registered-schema.proto"
# What a schema may import without a reference. grpc_tools adds google/protobuf itself.
_BUILT_IN = [f"-I{Path(__file__).with_name('protos')}", f"-Igoogle/type={Path(date_pb2.__file__).parent}"]


def compiled(schema: str, imports: Mapping[str, str]) -> list[FileDescriptorProto]:
    """The schema's file, last, after all that it imports. Raises ValueError if it is not valid.

    Registries give a schema as .proto text or as a descriptor in base64.
    """
    try:
        with TemporaryDirectory() as folder:
            return _compile({**imports, _ROOT: schema}, Path(folder))
    except DecodeError:
        raise ValueError("it is neither .proto text nor a descriptor") from None
    except (OSError, subprocess.SubprocessError) as error:  # no verdict on the schema, so its events wait
        raise RegistryUnavailableError(f"cannot compile a Protobuf schema: {error}") from None


def _compile(schemas: Mapping[str, str], folder: Path) -> list[FileDescriptorProto]:
    descriptors, texts = FileDescriptorSet(), []
    for number, (name, schema) in enumerate(schemas.items()):
        if re.fullmatch(r"[A-Za-z0-9+/]+=*", schema):
            descriptors.file.append(FileDescriptorProto.FromString(b64decode(schema)))
            descriptors.file[-1].name = name
        elif re.search("[:;=]", name):
            raise ValueError(f"protoc cannot import a file named {name!r}")
        else:  # under a number, since the name comes from outside
            (folder / str(number)).write_text(schema, "utf-8")
            texts.append(f"-I{name}={number}")
    (folder / "in").write_bytes(descriptors.SerializeToString())
    arguments = [*texts, *_BUILT_IN, "--descriptor_set_in=in", "--include_imports", "-oout", _ROOT]
    command = [sys.executable, "-P", "-m", "grpc_tools.protoc", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=60)
    if done.returncode == 1:
        faults = re.findall(r"^(?!.*warning:)\S+:[ \d].*", done.stderr, re.IGNORECASE | re.MULTILINE)
        named = (re.sub(r"^\d+(?=:)", lambda file: list(schemas)[int(file[0])], fault) for fault in faults)
        raise ValueError(" ".join(named)[:200])
    done.check_returncode()
    return list(FileDescriptorSet.FromString((folder / "out").read_bytes()).file)
