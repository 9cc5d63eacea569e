"""Whether the daemon runs, which an old window alone cannot tell: the shops may just be closed.

The daemon's instances are the members of one consumer group, and it commits its place in the input to
another. So Kafka knows, and the published topics need no heartbeat.
"""

import threading
import time
from contextlib import closing
from typing import Literal, NamedTuple, TypeAlias

from kafka import KafkaAdminClient, TopicPartition, errors

from basketstream.broker import UnreachableError, clients
from basketstream.broker.groups import describe_group
from basketstream.broker.reading import log_ends
from basketstream.broker.topics import Topics
from basketstream.options.connection import ConnectionOptions

# In seconds.
CHECK_EVERY = 5.0
STALLED_AFTER = 300.0  # with events waiting and no commit; a restore or a large window takes less
_OUTDATED_AFTER = 30.0
_REFUSAL_STANDS = 300.0  # brokers log each one

DaemonState: TypeAlias = Literal["running", "stalled", "stopped", "unknown"]


class Liveness(NamedTuple):
    daemon: DaemonState
    waiting: int | None = None  # records of the input that it has not committed
    daemon_problem: str | None = None  # for a person, unless it is running


_NO_ANSWER = Liveness("unknown", None, "Kafka has not said whether the daemon runs")


class DaemonWatch:
    def __init__(self, options: ConnectionOptions) -> None:
        self._options, self._topics = options, Topics(options.name)
        self._found, self._valid_until = _NO_ANSWER, 0.0
        self._commits: dict[TopicPartition, int] = {}
        self._progress_at = time.monotonic()
        self.tried = threading.Event()

    @property
    def liveness(self) -> Liveness:
        return self._found if time.monotonic() < self._valid_until else _NO_ANSWER

    def watch(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                with closing(clients.admin(self._options, request_timeout_ms=10_000)) as admin:
                    while not self._hold(self._check(admin), CHECK_EVERY, stopping):
                        pass
            except errors.AuthorizationError:
                groups = f"{self._topics.name} and {self._topics.shards_group}"
                lack = f"to tell whether the daemon runs, this reader needs Describe on the groups {groups}"
                self._hold(Liveness("unknown", None, lack), _REFUSAL_STANDS, stopping)
            except Exception as error:  # whatever it was, the watch must go on
                problem = f"{_NO_ANSWER.daemon_problem}: {error}"
                self._hold(Liveness("unknown", None, problem), CHECK_EVERY, stopping)

    def _hold(self, found: Liveness, seconds: float, stopping: threading.Event) -> bool:
        """Let this stand until the next check. Returns whether to stop."""
        self._found, self._valid_until = found, time.monotonic() + seconds + _OUTDATED_AFTER
        self.tried.set()
        return stopping.wait(seconds)

    def _check(self, admin: KafkaAdminClient) -> Liveness:
        has_members, earlier = self._has_members(admin), self._commits
        waiting = self._waiting(admin)
        if not (has_members and waiting) or self._commits != earlier:
            self._progress_at = time.monotonic()
        backlog = f"; events waiting: {waiting:,}" if waiting else ""
        if not has_members:
            return Liveness("stopped", waiting, f"the daemon is not running{backlog}")
        if (idle := time.monotonic() - self._progress_at) > STALLED_AFTER:
            problem = f"the daemon has committed nothing for {idle // 60:.0f} minutes{backlog}"
            return Liveness("stalled", waiting, problem)
        return Liveness("running", waiting)

    def _has_members(self, admin: KafkaAdminClient) -> bool:
        group = describe_group(admin, self._topics.shards_group)
        error = group["error"] or ""  # the client keeps it only as text
        if errors.GroupAuthorizationFailedError.__name__ in error:
            raise errors.GroupAuthorizationFailedError
        if error and errors.GroupIdNotFoundError.__name__ not in error:
            raise UnreachableError(error)
        return bool(group["members"])

    def _waiting(self, admin: KafkaAdminClient) -> int | None:
        """Only the commits name the input. Kafka leaves out those of topics that the ACLs hide."""
        try:
            (commits,) = admin.list_group_offsets(self._topics.name).values()
        except errors.AuthorizationError:
            return None
        self._commits = {
            source: commit.offset for source, commit in commits.items() if source.topic != self._topics.retry
        }
        if len({source.topic for source in self._commits}) != 1:  # a former input's linger for a week
            return None
        ends = log_ends(admin, self._commits)
        return sum(max(ends[source] - offset, 0) for source, offset in self._commits.items())
