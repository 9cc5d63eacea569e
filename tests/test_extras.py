import sys

import pytest

from basketstream.errors import BasketstreamError
from basketstream.extras import require


@pytest.mark.parametrize(
    ("extra", "module"),
    [
        ("avro", "fastavro"),
        ("aws", "aws_msk_iam_sasl_signer"),
        ("pandas", "pandas"),
        ("plot", "matplotlib"),
        ("protobuf", "grpc_tools"),
        ("serve", "uvicorn"),
        ("spark", "pyspark"),
    ],
)
def test_a_missing_library_names_the_extra_that_brings_it(monkeypatch, extra, module):
    require(extra, "this")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(BasketstreamError, match=rf"this needs the {extra} extra: .*'\.\[{extra}\]'"):
        require(extra, "this")
