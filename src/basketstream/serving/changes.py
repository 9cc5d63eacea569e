"""What has been read of the rules topic, or of the related topic, and waits to join its window's line."""

from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from kafka import TopicPartition

from basketstream.broker import UnreachableError
from basketstream.broker.internals.record_format import RecordColumns
from basketstream.broker.published import by_model, by_window, decoded, foreign
from basketstream.columns.related import RelatedList
from basketstream.columns.texts import Texts
from basketstream.outputs import related
from basketstream.outputs.rule_records import RuleLog, RuleRecords
from basketstream.serving.contract import WindowLine
from basketstream.serving.model_views import Window


class LostPlaceError(UnreachableError):
    """What was read no longer leads to the topic's present state. Loading afresh mends it."""


class Changes(ABC):
    """Records from before the load's cut are settled: they fold into one table. Later ones go by window."""

    field: str  # of a `Window`

    def __init__(self, models: Collection[str] | None) -> None:
        self._models = models
        self._settled_through: dict[str, int] = {}
        self._partial: dict[str, list[Any]] = defaultdict(list)
        self._whole: dict[str, deque[tuple[int, list[Any]]]] = defaultdict(deque)

    @abstractmethod
    def expected(self, line: WindowLine) -> int:
        """How many records this window wrote to the topic."""

    @abstractmethod
    def take_settled(self, with_lines: Collection[str]) -> dict[str, Sequence[Any]]:
        """Each model's table. That of a model without lines is left out if it is empty."""

    @abstractmethod
    def _decode(self, keys: Texts, values: Texts) -> Any: ...

    @abstractmethod
    def _fold(self, model: str, part: Any) -> None: ...

    def settle(self, source: TopicPartition, batches: list[Any]) -> None:
        for model, records in self._wanted(source, batches):
            self._fold(model, decoded(self._decode, records, source))
            self._settled_through[model] = _number(source, records)

    def take(self, source: TopicPartition, batches: list[Any]) -> None:
        for model, records in self._wanted(source, batches):
            for piece, ends_window in by_window(records):
                self._partial[model].append(decoded(self._decode, piece, source))
                if ends_window:
                    self._whole[model].append((_number(source, piece), self._partial.pop(model)))

    def pass_over(self, model: str, waiting: Sequence[Window]) -> int:
        """Let those of these windows whose changes are settled wait no more. Returns how many they are."""
        numbers, through = [window.line.window for window in waiting], self._settled_through.get(model)
        count = numbers.index(through) + 1 if through in numbers else 0
        lines = [window.line for window in islice(waiting, count) if self.expected(window.line)]
        self._whole[model].extendleft((line.window, []) for line in reversed(lines))
        return count

    def has_window(self, model: str) -> bool:
        return bool(self._whole[model])

    def pop_window(self, line: WindowLine) -> list[Any]:
        number, parts = self._whole[line.model].popleft()
        if number != line.window or (parts and sum(map(len, parts)) != self.expected(line)):
            raise LostPlaceError(f"some changes of window {line.window} of {line.model!r} were missed")
        return parts

    def _wanted(self, source: TopicPartition, batches: list[Any]) -> Iterator[tuple[str, RecordColumns]]:
        for model, records in by_model(batch.value for batch in batches):
            if model is None:
                raise foreign(source, records.offsets[0])
            if self._models is None or model in self._models:
                yield model, records


class RuleChanges(Changes):
    field = "changes"

    def __init__(self, models: Collection[str] | None) -> None:
        super().__init__(models)
        self._logs: dict[str, RuleLog] = defaultdict(RuleLog)

    def expected(self, line: WindowLine) -> int:
        return line.added + line.updated + line.removed

    def take_settled(self, with_lines: Collection[str]) -> dict[str, Sequence[Any]]:
        logs, self._logs = self._logs, {}
        return {model: log.parts for model, log in logs.items() if model in with_lines or len(log.present)}

    def _decode(self, keys: Texts, values: Texts) -> RuleRecords:
        return RuleRecords.decode(keys, values)

    def _fold(self, model: str, part: RuleRecords) -> None:
        self._logs[model] = self._logs[model].appended([part])


class ListChanges(Changes):
    field = "lists"

    def __init__(self, models: Collection[str] | None) -> None:
        super().__init__(models)
        self._lists: dict[str, dict[str, RelatedList]] = defaultdict(dict)

    def expected(self, line: WindowLine) -> int:
        return line.related or 0

    def take_settled(self, with_lines: Collection[str]) -> dict[str, Sequence[Any]]:
        tables, self._lists = self._lists, {}
        return {model: [lists] for model, lists in tables.items() if lists}

    def _decode(self, keys: Texts, values: Texts) -> dict[str, RelatedList | None]:
        return related.decode(keys, values)

    def _fold(self, model: str, part: dict[str, RelatedList | None]) -> None:
        related.apply(self._lists[model], part)


def _number(source: TopicPartition, records: RecordColumns) -> int:
    """The window of the last of them."""
    try:
        return int(dict(records.headers(-1)).get("window") or b"")
    except ValueError:
        raise foreign(source, records.offsets[-1]) from None
