"""What all groups of options share."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from basketstream.errors import OptionError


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


def _describe(problem: Any) -> str:
    cause = "unknown option" if problem["type"] == "extra_forbidden" else problem["msg"]
    place = ".".join(map(str, problem["loc"]))
    return f"{place}{': ' if place else ''}{cause.removeprefix('Value error, ')}"
