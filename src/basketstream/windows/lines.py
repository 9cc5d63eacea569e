"""A receipt's lines, where later events can delete or refund some of them.

A basket is a set of items, which is too little for that: of two lines of milk, one may be deleted. So such a
receipt also keeps `Events.lines`, and an item stays in its basket while some quantity of it is left.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

from pydantic_core import from_json, to_json

from basketstream.events.batch import NO_LINE_ID

Line: TypeAlias = tuple[str, int, float]  # item, line id, quantity

_ROUNDING = 1e-9  # what may be left of 0.1 + 0.2 - 0.3


class ReceiptLines:
    def __init__(self) -> None:
        self._quantities: defaultdict[tuple[str, int], float] = defaultdict(float)

    @property
    def items(self) -> set[str]:
        return {item for item, _ in self._quantities}

    def add(self, lines: Iterable[Line]) -> None:
        """A line with an id counts once however often it comes, also where backfill brought it without."""
        for item, line_id, quantity in lines:
            if line_id != NO_LINE_ID:
                self._quantities.pop((item, NO_LINE_ID), None)
                self._quantities.pop((item, line_id), None)
            self._quantities[item, line_id] += quantity

    def delete(self, lines: Iterable[Line]) -> None:
        for item, line_id, quantity in lines:
            if line_id != NO_LINE_ID and (item, line_id) in self._quantities:
                del self._quantities[item, line_id]
                continue
            if (left := self._quantities.pop((item, NO_LINE_ID), 0) - quantity) > _ROUNDING:
                self._quantities[item, NO_LINE_ID] = left

    def refund(self, lines: Iterable[Line]) -> None:
        """Drop the items that are refunded in full. The rest stay as sold, so this can be done again."""
        left: defaultdict[str, float] = defaultdict(float)
        for (item, _), quantity in self._quantities.items():
            left[item] += quantity
        for item, _, quantity in lines:
            left[item] -= quantity
        for line in [line for line in self._quantities if left[line[0]] <= _ROUNDING]:
            del self._quantities[line]

    def encode(self) -> str:
        return to_json([(*line, quantity) for line, quantity in self._quantities.items()]).decode()


def decode(lines: str) -> list[Line]:
    decoded: list[Line] = from_json(lines)
    return decoded
