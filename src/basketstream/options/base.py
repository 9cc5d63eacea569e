"""What all groups of options share."""

import re
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from basketstream.errors import OptionError

REPEATS = "repeats"  # marks an option that is one text, but whose flag may be given several times


class Options(BaseModel):
    """A group of options. Commands combine groups by inheriting from them."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False, hide_input_in_errors=True
    )

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """Build the options, or say in plain words which are wrong."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise OptionError("; ".join(map(_describe, error.errors()))) from None


def as_a_fraction(value: Any) -> str:
    """The end of a message about a value that may have been meant as a percentage."""
    number = re.fullmatch(r"(\d+(?:\.\d+)?) *(%?)", str(value))
    if not number or not (number[2] or 1 < float(number[1]) <= 100):
        return ""
    return f"; for {float(number[1]):g}%, give {float(number[1]) / 100:g}"


def _describe(problem: Any) -> str:
    place = ".".join(map(str, problem["loc"]))
    return f"{place}: {_cause(problem)}" if place else _cause(problem)


def _cause(problem: Any) -> str:
    """Only what was given for a number is quoted, since other values may be secrets."""
    given, limits = problem["input"], problem.get("ctx", {})
    match problem["type"]:
        case "extra_forbidden":
            return "unknown option"
        case "float_parsing":
            return f"{given!r} is not a number such as 0.5{as_a_fraction(given)}"
        case "int_parsing" | "int_from_float":
            return f"{given!r} is not a whole number such as 1000"
        case "less_than_equal":
            return f"must be at most {limits['le']:g}{as_a_fraction(given) if limits['le'] == 1 else ''}"
        case "greater_than_equal":
            return f"must be at least {limits['ge']:g}"
    return str(problem["msg"]).removeprefix("Value error, ").replace("Input should be", "must be")
