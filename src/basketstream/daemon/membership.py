"""Which shards are this instance's. A consumer group deals out the state topic's partitions.

The group decides only who should work. Safety never rests on it: that is the writer's fence.
"""

import time
from collections.abc import Iterable

from kafka import ConsumerRebalanceListener, KafkaAdminClient, TopicPartition
from kafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor
from kafka.structs import MemberState

from basketstream.broker import clients
from basketstream.broker.errors import UnreachableError
from basketstream.broker.groups import describe_group
from basketstream.broker.topics import Topics
from basketstream.daemon.watchdog import discard
from basketstream.options.daemon import RunOptions


def owner_of(admin: KafkaAdminClient, name: str, shard: int) -> str | None:
    """The member that has the shard, as the group's coordinator sees it now."""
    group = describe_group(admin, Topics(name).shards_group)
    for member in group["members"] if group["group_state"] == "Stable" else ():
        for topic in member["member_assignment"]["assigned_partitions"]:
            if shard in topic["partitions"]:
                return str(member["member_id"])
    return None


class Member(ConsumerRebalanceListener):  # type: ignore[misc]
    """After any error, close it and make another."""

    def __init__(self, options: RunOptions) -> None:
        session = int(options.session_timeout.total_seconds() * 1000)
        self.id = ""
        self.shards: frozenset[int] | None = None  # unknown until it has joined; kept during a rebalance
        self._patience = 2 * session / 1000 + 20
        self._stable_at = time.monotonic()
        self._consumer = clients.consumer(
            options,
            group_id=Topics(options.name).shards_group,
            partition_assignment_strategy=[StickyPartitionAssignor],  # eager; a newcomer takes only its share
            auto_offset_reset="latest",
            session_timeout_ms=session,
            heartbeat_interval_ms=min(session // 4, 500),
            max_poll_interval_ms=session + 10_000,
        )
        try:
            state = Topics(options.name).state
            self._consumer.subscribe([state], listener=self)
            # Joining before the topic's metadata has come sets off a rejoin that never ends.
            self._consumer.end_offsets([TopicPartition(state, 0)], timeout_ms=10_000)
        except BaseException:
            self.close()
            raise

    def poll(self) -> None:
        """Call it back to back: a join that ends between two polls is thrown away."""
        self._consumer.poll(timeout_ms=100 if self.id else 500)
        metadata = self._consumer.group_metadata()
        stable = metadata.state is MemberState.STABLE
        self.id = metadata.member_id if stable else ""
        if stable:
            self._stable_at = time.monotonic()
        elif time.monotonic() - self._stable_at > self._patience:
            raise UnreachableError(f"could not join the group within {self._patience:.0f} s")

    def close(self) -> None:
        discard(self._consumer)

    # These run on the client's I/O thread, where they must not block.

    def on_partitions_assigned(self, assigned: Iterable[TopicPartition]) -> None:
        self._consumer.pause(*assigned)  # the partitions are only tokens
        self.shards = frozenset(partition.partition for partition in assigned)

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        pass  # work goes on through a rebalance, since most shards come back

    def on_partitions_lost(self, lost: Iterable[TopicPartition]) -> None:
        pass  # the same: if a successor has come, the fence has already stopped this instance
