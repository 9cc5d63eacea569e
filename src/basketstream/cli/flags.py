"""Turns the fields of a command's options into flags."""

import inspect
from collections.abc import Callable, Collection
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic import ByteSize
from pydantic.fields import FieldInfo
from typer.models import OptionInfo, ParameterInfo

from basketstream.options.base import REPEATS, Options
from basketstream.options.loading import alternatives, load, shape, variable
from basketstream.options.windows import spell

Command = Callable[..., None]

File = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="CSV, TSV, JSON Lines, Parquet, xlsx or .dat, perhaps gzipped. - is standard input.",
    ),
]
_CONFIG = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        envvar=variable("config"),
        show_envvar=False,
        help="Options in TOML. BASKETSTREAM_* variables override it, and flags override both.",
    ),
]
_PLACEHOLDERS = {int: "N", float: "NUMBER", Path: "FILE", ByteSize: "SIZE", timedelta: "DURATION"}
# The title of each group of options that many commands share, the most needed first.
_TITLES = {
    "Input": "Input topic",
    "Connection": "Connection",
    "Stream": "Windows",
    "Mining": "Mining",
    "Feed": "Change feed",
    "Output": "Output",
    "Result": "Listing",
    "Daemon": "Daemon",
    "Mapping": "Fields",
    "Time": "Times",
    "Receipt": "Receipts",
    "Segment": "Segments",
    "File": "Files",
    "Catalog": "Catalog",
    "Product": "Stock and prices",
    "Intake": "Schemas and refusals",
}


def options_of(command: Command) -> type[Options]:
    """The type of a command's `options` parameter."""
    model: type[Options] = inspect.get_annotations(command, eval_str=True).get("options", Options)
    return model


def flags_of(command: Command) -> list[str]:
    options = [name for name, field in options_of(command).model_fields.items() if shape(field) != "secret"]
    return list(map(flag_name, [*own_parameters(command, OptionInfo), *options]))


def own_parameters(command: Command, kind: type[ParameterInfo]) -> dict[str, ParameterInfo]:
    """The command's arguments, or those of its flags that are no options."""
    annotations = inspect.get_annotations(command, eval_str=True)
    return {
        name: info
        for name, annotation in annotations.items()
        for info in get_args(annotation)
        if isinstance(info, kind)
    }


def with_flags(command: Command, every_option: Callable[[], Collection[str]]) -> Command:
    """The same command for Typer: its `options` parameter becomes one flag for each field."""
    model = options_of(command)
    parameters = dict(inspect.signature(command, eval_str=True).parameters)
    if parameters.pop("options", None) is None:
        return command
    # A secret gets no flag, since every user of the machine can read a command line.
    flags = {
        name: _flag(name, field, title)
        for title, fields in groups(model).items()
        for name, field in fields.items()
        if shape(field) != "secret"
    }

    def run(config: Path | None, **given: Any) -> None:
        values = {name: value for name in flags if (value := given.pop(name)) not in (None, [], ())}
        command(**given, options=load(model, values, config, every_option))

    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in {"config": _CONFIG, **flags}.items()
    ]
    every = [*parameters.values(), *added]
    run.__signature__ = inspect.Signature(every)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in every}
    run.__doc__ = command.__doc__
    return run


def groups(model: type[Options]) -> dict[str, dict[str, FieldInfo]]:
    """The fields under the title of the class that first defines each. A command's own groups come first."""
    found: dict[str, dict[str, FieldInfo]] = {}
    for group in reversed(model.__mro__):
        for name in inspect.get_annotations(group):
            if name in model.model_fields and not any(name in fields for fields in found.values()):
                found.setdefault(group.__name__.removesuffix("Options"), {})[name] = model.model_fields[name]
    own = {name: fields for name, fields in found.items() if name not in _TITLES}
    return own | {title: found[name] for name, title in _TITLES.items() if name in found}


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def placeholder(field: FieldInfo) -> str:
    """What stands for the value in help."""
    if shape(field) == "table":
        return "KEY=VALUE"
    first, *others = alternatives(field.annotation)
    if get_origin(first) is Literal and not others:
        return "|".join(map(str, get_args(first)))
    return "|".join(dict.fromkeys(_PLACEHOLDERS.get(kind, "TEXT") for kind in (first, *others)))


def default_text(field: FieldInfo) -> str:
    """The default as a user would type it. Empty where there is none."""
    default = field.default
    if field.is_required() or field.default_factory or default is None or default is False:
        return ""
    if isinstance(default, ByteSize):
        return default.human_readable().replace(".0", "")
    if isinstance(default, timedelta):
        return spell(default)
    if isinstance(default, tuple | list | dict):
        return ", ".join(map(str, default))
    return "on" if default is True else str(default)


def _flag(name: str, field: FieldInfo, title: str) -> Any:
    """Flags stay text: pydantic alone converts and checks them."""
    spelling, kind = flag_name(name), shape(field)
    repeats = kind in ("list", "table") or REPEATS in field.metadata
    notes = [field.description or "", "Repeat for more." if repeats else ""]
    if default := default_text(field):
        notes.append(f"Default: {default}.")
    option = typer.Option(
        f"{spelling}/--no-{spelling[2:]}" if kind == "switch" else spelling,
        *([f"-{name}"] if len(name) == 1 else []),
        help=" ".join(filter(None, notes)),
        metavar=None if kind == "switch" else placeholder(field),
        show_default=False,
        rich_help_panel=title,
    )
    value: Any = bool if kind == "switch" else list[str] if repeats else str
    return Annotated[value | None, option]
