"""`check`."""

from collections import Counter
from contextlib import closing
from typing import Any

from pydantic import Field

from basketstream.cli.messages import say
from basketstream.errors import BasketstreamError
from basketstream.options.daemon import RunOptions
from basketstream.options.output import OutputOptions
from basketstream.options.windows import micros


class CheckOptions(RunOptions, OutputOptions):
    sample: int = Field(1000, ge=1, description="How many of the newest events to try.")
    show: int = Field(10, ge=0, description="How many of them to print.")


def check(options: CheckOptions) -> None:
    """Try the settings of `run` on the newest events.

    It tests the connection, the topics and transactions, shows how the events would be read and how many
    rules to expect, and writes nothing.
    """
    from basketstream.cli.output import write_rows
    from basketstream.events.future import without_future
    from basketstream.events.intake import Intake
    from basketstream.events.mapping_check import MappingStats
    from basketstream.tools import check
    from basketstream.tools.forecast import forecast

    intake = Intake(options, options.segment_by)
    say("ok: the settings are valid")
    for doubt in options.doubts():
        say(f"note: {doubt}")
    partitions = _check_topics(options)
    if options.schema_registry:
        intake.check()
        say(f"ok: the Schema Registry at {options.schema_registry} answers")

    records = check.newest(options, partitions, options.sample)
    if not records:
        say(f"note: {options.input} is empty, so the mapping is untested")
        return
    reading = without_future(intake.read(records), micros(options.max_skew))
    rows = check.rows(records, reading, bool(options.segment_by))
    write_rows(rows[max(len(rows) - options.show, 0) :], options.format)
    outcomes = Counter(row["outcome"] for row in rows).most_common()
    say(f"The newest {len(records):,} records: {', '.join(f'{count:,} {name}' for name, count in outcomes)}.")
    stats = MappingStats()
    stats.count(reading)
    if fault := stats.fault(options) or stats.doubt(options):
        raise BasketstreamError(f"the settings do not fit the input: {fault}")
    for detail, count in Counter(refusal.detail for refusal in reading.refused).most_common(5):
        say(f"note: {count:,} would be dead letters: {detail}")
    for doubt in check.doubts(reading, options):
        say(f"note: {doubt}")
    for line in forecast(reading.events, options):
        say(line)


def _check_topics(options: RunOptions) -> list[Any]:
    """Returns the input's partitions."""
    from basketstream.broker import clients
    from basketstream.broker.topics import input_partitions
    from basketstream.tools.readiness import findings

    with closing(clients.admin(options)) as admin:
        say(f"ok: connected to Kafka at {options.bootstrap}")
        partitions = input_partitions(admin, options.input)
        say(f"ok: {options.input} exists (partitions: {len(partitions)})")
        for finding in findings(admin, options):
            say(finding)
    return partitions
