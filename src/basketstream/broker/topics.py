"""The topics' names, and looking a topic up."""

from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, TopicPartition, errors

from basketstream.broker.errors import MissingTopicError, explained


@dataclass(frozen=True)
class Topics:
    """The topics that belong to one `name`."""

    name: str

    @property
    def rules(self) -> str:
        return f"{self.name}.rules"

    @property
    def windows(self) -> str:
        return f"{self.name}.windows"

    @property
    def dead(self) -> str:
        return f"{self.name}.dead"

    @property
    def retry(self) -> str:
        return f"{self.name}.retry"

    @property
    def state(self) -> str:
        return f"{self.name}.state"

    @property
    def all(self) -> tuple[str, ...]:
        return self.rules, self.windows, self.dead, self.retry, self.state


def describe(admin: KafkaAdminClient, topic: str) -> dict[str, Any]:
    """The topic's metadata. Ask before reading: a consumer meets a missing topic only with a timeout."""
    with explained(f"look up the topic {topic}"):
        description: dict[str, Any] = admin.describe_topics([topic])[0]
        error = errors.for_code(description["error_code"])
        if error is errors.UnknownTopicOrPartitionError:
            raise MissingTopicError(f"the topic {topic} does not exist")
        if error is not errors.NoError:
            raise error(topic)
    return description


def partitions_of(admin: KafkaAdminClient, topic: str) -> list[TopicPartition]:
    return [TopicPartition(topic, number) for number in range(len(describe(admin, topic)["partitions"]))]
