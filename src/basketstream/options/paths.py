"""The small language in which settings point into an event: paths, and conditions on them."""

import re
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

from basketstream.errors import OptionError

Route: TypeAlias = tuple[str | int, ...]  # keys and list positions
Hop: TypeAlias = tuple[Route, ...]  # the routes to one value; the first that exists is taken

_STEP = re.compile(r'(?:"([^"]+)"|([^.\[\]"?]+))(\?)?((?:\[(?:-?\d{1,9})?\])*)(?:\.(?!$)|$)')
_CONDITION = re.compile(r'(!?)((?:"[^"]*"|[^"=!])+)(?:(!?)==?(.*))?')
_OR = " || "
_NOT_SET = frozenset({"", "0", "false", "f", "no", "n", "null"})


@dataclass(frozen=True, slots=True)
class FieldPath:
    """`order.lines[].sku` passes through the list `order.lines`, and ends at `sku` in each entry."""

    lists: tuple[Hop, ...]
    end: Hop

    @staticmethod
    def alternatives(text: str) -> list["FieldPath"]:
        """`a|b` is `a`, or `b` where there is no `a`. Alternatives in the same lists become one path."""
        ends: dict[tuple[Hop, ...], Hop] = {}
        for alternative in re.split(r'\|(?=(?:[^"]*"[^"]*")*[^"]*$)', text):
            *lists, end = _hops(alternative.strip())
            ends[tuple(lists)] = ends.get(tuple(lists), ()) + end
        return [FieldPath(lists, end) for lists, end in ends.items()]

    @property
    def keys(self) -> list[tuple[str, ...]]:
        """Each way to the value, as its keys alone."""
        ways = (sum(routes, ()) for routes in product(*self.lists, self.end))
        return [tuple(step for step in way if isinstance(step, str)) for way in ways]

    def beside(self, key: str) -> "FieldPath":
        """The path to another key of the same object."""
        return FieldPath(self.lists, tuple((*route[:-1], key) for route in self.end))


def _hops(text: str) -> list[Hop]:
    hops: list[list[list[Route]]] = [[]]  # for each step of each hop, the ways to take it
    at = 0
    while at < len(text) or not at:
        step = _STEP.match(text, at)
        if not step:
            raise ValueError(f"{text!r} is not a path, such as order.lines[].sku")
        key: Route = (step[1] or step[2],)
        may_be_left_out = step[3] and step.end() < len(text)  # a final ? says that the value may be missing
        hops[-1].append([key, ()] if may_be_left_out else [key])
        for position in re.findall(r"\[(.*?)\]", step[4]):
            if position:
                hops[-1].append([(int(position),)])
            else:
                hops.append([])
        at = step.end()
    if not hops[-1]:  # `items[]` is `items`
        hops.pop()
    routes = [tuple(filter(None, (sum(ways, ()) for ways in product(*hop)))) for hop in hops]
    if not all(hop and all(isinstance(route[0], str) for route in hop) for hop in routes):
        raise ValueError(f"{text!r} needs a key at its start and after each []")
    return routes


@dataclass(frozen=True, slots=True)
class Condition:
    """`path` is set, `!path` is not, `path=a|b` is one of these values, `path!=a|b` is none of them."""

    field: str
    values: frozenset[str] | None
    negated: bool

    @staticmethod
    def any_of(text: str) -> list["Condition"]:
        """`a || b` holds where either does."""
        return list(map(Condition.parse, text.split(_OR)))

    @staticmethod
    def parse(text: str) -> "Condition":
        if _OR in text:
            raise OptionError(f"{text!r}: || works on events, not on a table's columns")
        parts = _CONDITION.fullmatch(text.strip())
        if not parts or (parts[1] and parts[4] is not None):
            raise ValueError(f"{text!r} is not a condition: write path, !path, path=a|b or path!=a|b")
        values = None if parts[4] is None else frozenset(v.strip().lower() for v in parts[4].split("|"))
        return Condition(parts[2].strip(), values, bool(parts[1] or parts[3]))

    def holds(self, value: object) -> bool:
        """Values compare as text, whatever their case. A missing value and an empty list are `null`."""
        text = "null" if value is None or value == () else str(value).strip().lower()
        return (text not in _NOT_SET if self.values is None else text in self.values) != self.negated
