"""Reads the rules, related and windows topics, and hands out whole windows only.

A transaction can arrive in pieces, and its topics in any order. So a window is handed out once its line is
here, and the record marked `last` of each topic that it changed. Compaction removes old marks, so the first
load does not count on them: it reads to offsets that lie between transactions.
"""

import logging
import time
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from contextlib import closing
from operator import attrgetter
from typing import Any

from kafka import TopicPartition
from kafka.errors import AuthorizationError

from basketstream.broker import BrokerError, MissingTopicError, UnreachableError, clients
from basketstream.broker.errors import explained
from basketstream.broker.internals.fetching import fetch_ahead, fetch_whole_batches, unpack_all
from basketstream.broker.published import foreign
from basketstream.broker.reading import has_reached, positions, stable_ends
from basketstream.broker.topics import Topics, describe, partitions_of
from basketstream.options.connection import ConnectionOptions
from basketstream.serving.changes import Changes, ListChanges, LostPlaceError, RuleChanges
from basketstream.serving.contract import WindowLine
from basketstream.serving.model_views import HISTORY, Window

CHECK_EVERY = 2.0  # seconds between asking the broker where the topics end
MAX_BEHIND = 3600.0  # far below the day for which compaction spares new records and tombstones
NO_PROGRESS = 30.0
_WORTH_FETCHING_AHEAD = 2**21  # bytes; after a smaller fetch, there is seldom more

Offsets = dict[TopicPartition, int]

log = logging.getLogger(__name__)


class Follower:
    """Call `load` once, then `poll` again and again. After any error, start over with a new one."""

    def __init__(
        self,
        options: ConnectionOptions,
        models: Collection[str] | None = None,
        *,
        rules: bool = True,
        lists: bool = True,
    ) -> None:
        self._topics, self._models = Topics(options.name), models
        self._admin = clients.admin(options, request_timeout_ms=10_000)
        try:
            self._consumer = clients.consumer(options)
        except BaseException:
            self._admin.close()
            raise
        fetch_whole_batches(self._consumer)
        self._changes: dict[str, Changes] = {self._topics.rules: RuleChanges(models)} if rules else {}
        self._wants_lists, self._may_read_lists = lists, True
        self._lines: dict[str, deque[Window]] = defaultdict(deque)  # that wait for their changes
        self._waits_since: dict[str, float] = {}
        self.current_at = time.time()  # all that was committed before this moment has been read

    def close(self) -> None:
        with closing(self._admin):
            self._consumer.close()

    def load(self) -> list[Window]:
        """Each model's recent windows. Its first also brings the changes of all earlier ones."""
        self._identity = self._identify()
        if self._topics.related in self._identity:
            self._changes[self._topics.related] = ListChanges(self._models)
        with explained(self._reading):
            history = self._read_settled()
        # Each topic was read up to a window of its own. The table is whole from the latest of those on.
        unsettled = {
            model: max((changes.pass_over(model, waiting) for changes in self._changes.values()), default=0)
            for model, waiting in self._lines.items()
        }
        windows = self._paired()
        while True:
            for window in windows:
                history[window.line.model].append(window)
                unsettled[window.line.model] = unsettled.get(window.line.model, 0) - 1
            if all(count <= 0 for count in unsettled.values()):
                break
            windows = self.poll()
        for changes in self._changes.values():
            for model, settled in changes.take_settled(history).items():
                if model not in history:
                    raise BrokerError(f"{self._topics.windows} has no line for the model {model!r}")
                first = history[model][0]
                history[model][0] = first._replace(
                    **{changes.field: [*settled, *getattr(first, changes.field)]}  # type: ignore[arg-type]
                )
        return [window for windows in history.values() for window in windows]

    def poll(self) -> list[Window]:
        """The windows that have become whole, after a short wait for any."""
        with explained(self._reading):
            for source, batches in self._batches():
                self._take(source, batches)
            if self._has_reached(self._ends):
                self.current_at = self._checked_at
                # Asking takes some requests, so a window that has come goes first, unless they never pause.
                if time.time() - self._checked_at > CHECK_EVERY * (1 + any(self._lines.values())):
                    self._check()
            else:
                self._require_progress()
        if time.time() - self.current_at > MAX_BEHIND:
            raise LostPlaceError(f"{self._topics.rules} may have been compacted past this reader")
        return self._paired()

    @property
    def _reading(self) -> str:
        return f"read {' and '.join(self._changes) or self._topics.windows}"

    def _read_settled(self) -> dict[str, list[Window]]:
        """Read to the topics' ends. Returns the latest of the lines whose changes have all been read."""
        lines = partitions_of(self._admin, self._topics.windows)
        others = [source for topic in self._changes for source in partitions_of(self._admin, topic)]
        self._partitions = [*lines, *others]
        self._consumer.assign(self._partitions)
        self._consumer.seek_to_beginning()
        self._consumer.position(lines[0], timeout_ms=10_000)  # a poll would idle before it looked them up
        # The changes are cut after the first cut of the lines and before the second.
        early, cut, late = self._cut(lines), self._cut(others) if others else {}, self._cut(lines)
        self._checked_at, self._ends, self._heard_at = self.current_at, cut | late, time.time()
        history: dict[str, deque[Window]] = defaultdict(lambda: deque(maxlen=HISTORY))
        while not self._has_reached(self._ends):
            for source, batches in self._batches(50):
                settled = bisect_left(batches, (cut | early)[source], key=attrgetter("offset"))
                if source in cut:
                    self._changes[source.topic].settle(source, batches[:settled])
                else:
                    for window in self._windows(source, batches[:settled]):
                        history[window.line.model].append(window)
                self._take(source, batches[settled:])
            self._require_progress()
        return defaultdict(list, {model: list(windows) for model, windows in history.items()})

    def _identify(self) -> dict[str, tuple[Any, int]]:
        found = {name: describe(self._admin, name) for name in (self._topics.rules, self._topics.windows)}
        try:
            if self._wants_lists:
                found[self._topics.related] = describe(self._admin, self._topics.related)
        except MissingTopicError:
            pass  # a daemon of 0.1.0 has none
        except BrokerError as error:
            if not isinstance(error.__cause__, AuthorizationError):
                raise
            if self._may_read_lists:
                log.warning("recommending from the rules alone: %s", error)
            self._may_read_lists = False
        return {name: (topic.get("topic_id"), len(topic["partitions"])) for name, topic in found.items()}

    def _check(self) -> None:
        self._checked_at = self._heard_at = time.time()
        if changed := self._identify().items() ^ self._identity.items():
            raise LostPlaceError(f"{min(name for name, _ in changed)} was created anew")
        self._ends = self._consumer.end_offsets(self._partitions, timeout_ms=10_000)

    def _cut(self, partitions: list[TopicPartition]) -> Offsets:
        return stable_ends(self._admin, self._consumer, partitions)

    def _has_reached(self, ends: Offsets) -> bool:
        return all(has_reached(self._consumer, partition, end) for partition, end in ends.items())

    def _require_progress(self) -> None:
        if time.time() - self._heard_at > NO_PROGRESS:
            raise UnreachableError(f"could not {self._reading}: the broker sends nothing")

    def _batches(self, wait_ms: int = 200) -> Iterator[tuple[TopicPartition, list[Any]]]:
        before, polled = positions(self._consumer), self._consumer.poll(timeout_ms=wait_ms)
        if sum(len(batch.value) for batches in polled.values() for batch in batches) > _WORTH_FETCHING_AHEAD:
            fetch_ahead(self._consumer)
        yield from polled.items()
        if positions(self._consumer) != before:
            self._heard_at = time.time()

    def _windows(self, source: TopicPartition, batches: list[Any]) -> Iterator[Window]:
        no_rules = () if self._topics.rules in self._changes else None
        for record in unpack_all(batches):
            if record.value:
                try:
                    line = WindowLine.model_validate_json(record.value)
                except ValueError:
                    raise foreign(source, record.offset) from None
                if self._models is None or line.model in self._models:
                    yield Window(line, record.value, no_rules, (), record.timestamp / 1000)

    def _take(self, source: TopicPartition, batches: list[Any]) -> None:
        if source.topic in self._changes:
            self._changes[source.topic].take(source, batches)
        else:
            for window in self._windows(source, batches):
                self._lines[window.line.model].append(window)

    def _paired(self) -> list[Window]:
        whole = []
        for model, waiting in self._lines.items():
            while waiting:
                line = waiting[0].line
                changed = [changes for changes in self._changes.values() if changes.expected(line)]
                if not all(changes.has_window(model) for changes in changed):
                    if self.current_at - self._waits_since.setdefault(model, time.time()) > NO_PROGRESS:
                        raise LostPlaceError(f"the changes of window {line.window} never came")
                    break
                self._waits_since.pop(model, None)
                parts: dict[str, Any] = {changes.field: changes.pop_window(line) for changes in changed}
                whole.append(waiting.popleft()._replace(**parts))
        return whole
