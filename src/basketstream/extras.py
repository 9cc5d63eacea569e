"""The libraries that only some features need, each with the extra that installs it."""

from importlib.util import find_spec

from basketstream.errors import BasketstreamError

_MODULES = {
    "avro": ["fastavro"],
    "aws": ["aws_msk_iam_sasl_signer"],
    "pandas": ["pandas"],
    "plot": ["matplotlib"],
    "protobuf": ["grpc_tools", "google.protobuf", "google.type"],
    "serve": ["fastapi", "httptools", "uvicorn"],
    "spark": ["pyspark", "pyarrow"],
}


def require(extra: str, feature: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise BasketstreamError(
            f"{feature} needs the {extra} extra: in the checkout, pip install '.[{extra}]'"
        )
