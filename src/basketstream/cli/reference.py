"""Writes docs/options.md from the commands' options: `make docs`."""

import re
from collections import defaultdict
from typing import NamedTuple

from pydantic.fields import FieldInfo
from typer.models import ArgumentInfo, OptionInfo

from basketstream.cli import COMMANDS, command
from basketstream.cli.flags import default_text, flag_name, groups, options_of, own_parameters, placeholder
from basketstream.options.loading import shape

_INTRODUCTION = """\
<!-- Written by `make docs` from the option models. Edit those, not this page. -->

# Options

An option has one name everywhere. Each of these overrides the ones below it:

| where | one value | a list | a switch |
|---|---|---|---|
| flag | `--min-count 5` | `--ignore bag --ignore fuel` | `--lines`, `--no-lines` |
| variable | `BASKETSTREAM_MIN_COUNT=5` | `BASKETSTREAM_IGNORE='["bag", "fuel"]'` | `BASKETSTREAM_LINES=1` |
| TOML | `min_count = 5` | `ignore = ["bag", "fuel"]` | `lines = true` |

Python takes the TOML names as keywords, and reads neither variables nor files.

`--config FILE`, or `BASKETSTREAM_CONFIG`, names the TOML file. One file serves every command: each takes the
keys that it knows, and a key that no command knows is an error. So is a variable whose name nearly matches an
option's. An empty variable counts as unset, as does the `BASKETSTREAM_PORT=tcp://...` that Kubernetes sets
for a service of this name. Secrets have no flag.

Results go to stdout and messages to stderr. The exit code is 0 on success, 2 for a wrong call, 130 after
Ctrl-C, and 1 otherwise.

## Commands

The flags in this table say what one call is to do, so they have no variable and no key.

| command | arguments | flags | does |
|---|---|---|---|
"""


class _Group(NamedTuple):
    title: str
    rows: tuple[str, ...]


def reference() -> str:
    users: dict[_Group, list[str]] = defaultdict(list)
    for name in COMMANDS:
        for title, fields in groups(options_of(command(name))).items():
            users[_Group(title, tuple(_row(*option) for option in fields.items()))].append(f"`{name}`")
    sections = [
        f"## {group.title}\n\nFor {', '.join(names)}.\n\n"
        "| option | value | default | meaning |\n|---|---|---|---|\n" + "".join(group.rows)
        for group, names in users.items()
    ]
    return "\n".join([_INTRODUCTION + "".join(map(_command_row, COMMANDS)), *sections])


def _command_row(name: str) -> str:
    function = command(name)
    arguments = " ".join(f"`{info.metavar}`" for info in own_parameters(function, ArgumentInfo).values())
    flags = ", ".join(f"`{flag_name(flag)}`" for flag in own_parameters(function, OptionInfo))
    return f"| `{name}` | {arguments} | {flags} | {(function.__doc__ or '').splitlines()[0]} |\n"


def _row(name: str, field: FieldInfo) -> str:
    kind, value = shape(field), placeholder(field).lower().replace("|", ", ")
    if kind == "value":
        value = re.sub(r"\bn$", "whole number", value)
    else:
        value = "key=value pairs" if kind == "table" else kind
    default = default_text(field)
    cells = [
        f"`{name}`",
        value,
        default and f"`{default}`",
        re.sub(r"[|<*]", r"\\\g<0>", field.description or ""),
    ]
    return f"| {' | '.join(cells)} |\n"


if __name__ == "__main__":
    print(reference(), end="")
