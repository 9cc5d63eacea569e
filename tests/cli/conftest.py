import json
from typing import NamedTuple

import pytest

from basketstream.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def rows(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.split("\n") if line]


@pytest.fixture
def cli(capsys):
    """Runs a command in this process."""

    def cli(*arguments):
        with pytest.raises(SystemExit) as exit:
            main(list(map(str, arguments)))
        return Result(exit.value.code, *capsys.readouterr())

    return cli
