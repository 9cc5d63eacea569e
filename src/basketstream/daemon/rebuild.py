"""Sets the daemon back to a given time, for settings that its stored window cannot serve."""

from contextlib import closing
from secrets import token_hex

from kafka import TopicPartition

from basketstream.broker import clients
from basketstream.broker.errors import explained
from basketstream.broker.groups import describe_group
from basketstream.broker.reading import log_ends
from basketstream.broker.topics import Topics
from basketstream.daemon.checkpoint import KEY, Position, number_of
from basketstream.daemon.end_offsets import sources_of
from basketstream.daemon.outbox import Outbox
from basketstream.daemon.provisioning import prepare_topics
from basketstream.daemon.restore import restore
from basketstream.daemon.status import ShardStatus
from basketstream.daemon.writer import Writer
from basketstream.errors import BasketstreamError
from basketstream.notes import notes
from basketstream.options.daemon import RunOptions


def rebuild(options: RunOptions, since_ms: int) -> int:
    """Drop the stored baskets, and go back to the first records written at or after this time.

    The published rules stand until `run` has caught up. Returns how many offsets lie ahead.
    """
    with (
        explained("rebuild"),
        closing(clients.admin(options)) as admin,
        closing(clients.consumer(options)) as consumer,
    ):
        is_new = set(Topics(options.name).all).isdisjoint(admin.list_topics())
        shards = prepare_topics(admin, options)
        if is_new:
            notes.warning(f"Nothing had run under the name {options.name}, so its topics were created.")
        if members := len(describe_group(admin, Topics(options.name).shards_group, patience=15)["members"]):
            raise BasketstreamError(
                f"stop every instance of {options.name} first: its group still has {members}. "
                "One that was killed counts until its session_timeout has passed"
            )
        ends = log_ends(admin, sources_of(admin, options))
        found = admin.list_partition_offsets(dict.fromkeys(ends, since_ms))
        starts = {
            source: end if found[source].offset < 0 else found[source].offset for source, end in ends.items()
        }
        name = token_hex(8)
        for shard in range(shards):
            with closing(Writer(options, shard)) as writer:
                checkpoint, _, state = restore(
                    admin, consumer, options, shard, shards, ShardStatus(), rebuild=True
                )
                checkpoint.positions, checkpoint.rebuild = _positions(starts, options), name
                outbox = Outbox(Topics(options.name), shard)
                outbox.add_state(state.changes() | {KEY: checkpoint.model_dump_json().encode()})
                if shard == 0:
                    outbox.add_rebuild_note(name)
                writer.commit(outbox, starts if shard == 0 else {})
    return sum(end - starts[source] for source, end in ends.items())


def _positions(starts: dict[TopicPartition, int], options: RunOptions) -> dict[int, Position]:
    return {number_of(source, options): Position(offset=offset) for source, offset in starts.items()}
