import json
from typing import NamedTuple

import pytest

from basketstream import cli


class Result(NamedTuple):
    status: int
    rows: list
    said: str


@pytest.fixture
def call(capsys):
    """Run a command, on a shop's topics if one comes first."""

    def call(*arguments):
        if not isinstance(arguments[0], str):
            shop, *arguments = arguments
            arguments += ["--bootstrap", shop.broker.bootstrap, "--name", shop.name]
            if arguments[0] not in ("dead-letters", "retry"):
                arguments += ["--input", shop.input]
        capsys.readouterr()
        with pytest.raises(SystemExit) as end:
            cli.main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return Result(end.value.code, list(map(json.loads, out.splitlines())), err)

    return call
