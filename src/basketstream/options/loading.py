"""Options from their three sources: flags override variables, which override the TOML file."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import SecretStr
from pydantic.fields import FieldInfo

from basketstream.errors import OptionError
from basketstream.options.base import Options
from basketstream.spelling import did_you_mean

PREFIX = "BASKETSTREAM_"

SomeOptions = TypeVar("SomeOptions", bound=Options)
Shape = Literal["value", "switch", "list", "table", "secret"]


def load(
    model: type[SomeOptions],
    flags: Mapping[str, Any],
    config: Path | None,
    every_option: Callable[[], Collection[str]],
) -> SomeOptions:
    """Build one command's options. The file and the variables may also hold those of other commands."""
    from_file = read_toml(config) if config else {}
    from_variables = {
        name.removeprefix(PREFIX).lower(): value
        for name, value in os.environ.items()
        if name.startswith(PREFIX) and value and name != f"{PREFIX}CONFIG"
    }
    if from_variables.get("port", "").startswith("tcp://"):  # what Kubernetes sets for a service of our name
        del from_variables["port"]
    fields = model.model_fields
    for key in sorted(from_file.keys() - fields):
        if key in every_option():
            continue
        if isinstance(from_file[key], dict):
            raise OptionError(f"{config}: the file has no sections, so leave out the line [{key}]")
        raise OptionError(f"{config}: unknown option {key!r}{did_you_mean(key, every_option())}")
    for key in sorted(from_variables.keys() - fields):
        # Kubernetes sets variables with this prefix too, so only a near miss counts as a mistake.
        if key not in every_option() and (near := get_close_matches(key, every_option(), 1, 0.8)):
            raise OptionError(f"unknown variable {variable(key)}; did you mean {variable(near[0])}?")

    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for name, field in fields.items():
        layers = []
        if name in from_file:
            layers.append(from_file[name])
            origins[name] = str(config)
        if name in from_variables:
            layers.append(_from_text(name, field, from_variables[name]))
            origins[name] = variable(name)
        if name in flags:
            layers.append(_pairs(name, flags[name]) if shape(field) == "table" else flags[name])
            origins.pop(name, None)
        if layers and all(isinstance(layer, dict) for layer in layers):
            values[name] = {key: value for layer in layers for key, value in layer.items()}
        elif layers:
            values[name] = layers[-1]
    try:
        return model.checked(**values)
    except OptionError as error:
        named = set(re.findall(r"\w+", str(error)))
        places = "".join(f" ({name} is set in {origins[name]})" for name in origins if name in named)
        raise OptionError(f"{error}{places}") from None


def variable(name: str) -> str:
    return PREFIX + name.upper()


def alternatives(annotation: Any) -> Iterator[Any]:
    """The types that an annotation allows, other than None."""
    if get_origin(annotation) is Annotated:
        yield from alternatives(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from alternatives(member)
    elif annotation is not NoneType:
        yield annotation


def shape(field: FieldInfo) -> Shape:
    """How an option is spelled as a flag or a variable."""
    types = {get_origin(type_) or type_ for type_ in alternatives(field.annotation)}
    if types == {bool}:
        return "switch"
    if SecretStr in types:
        return "secret"
    if types & {dict, Mapping}:
        return "table"
    return "list" if types & {tuple, list, set, frozenset, Sequence} else "value"


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise OptionError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise OptionError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise OptionError(f"{path}: not valid TOML: {error}") from None


def _from_text(name: str, field: FieldInfo, text: str) -> Any:
    """A variable holds one value, or several as JSON."""
    if shape(field) not in ("list", "table"):
        return text
    if not text.lstrip().startswith(("[", "{")):
        return [text] if shape(field) == "list" else _pairs(name, [text])
    try:
        return json.loads(text)
    except ValueError as error:
        raise OptionError(f"{variable(name)}: not valid JSON: {error}") from None


def _pairs(name: str, entries: Sequence[str]) -> dict[str, str]:
    if not all("=" in entry for entry in entries):
        raise OptionError(f"{name}: write each entry as KEY=VALUE")
    return dict(entry.split("=", 1) for entry in entries)
