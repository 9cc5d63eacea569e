"""The topics' names, and looking a topic up or creating it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kafka import KafkaAdminClient, TopicPartition, errors

from basketstream.broker.errors import MissingTopicError, explained
from basketstream.spelling import did_you_mean


@dataclass(frozen=True)
class Topics:
    """The topics that belong to one `name`."""

    name: str

    @property
    def rules(self) -> str:
        return f"{self.name}.rules"

    @property
    def related(self) -> str:
        return f"{self.name}.related"

    @property
    def news(self) -> str:
        return f"{self.name}.news"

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
    def shards_group(self) -> str:
        """The consumer group of the daemon's instances."""
        return f"{self.name}.shards"

    @property
    def all(self) -> tuple[str, ...]:
        return self.rules, self.related, self.news, self.windows, self.dead, self.retry, self.state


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


def topic_id(description: Mapping[str, Any]) -> str:
    """It changes when the topic is deleted and created again."""
    return str(description.get("topic_id"))


def partitions_of(admin: KafkaAdminClient, topic: str) -> list[TopicPartition]:
    return [TopicPartition(topic, number) for number in range(len(describe(admin, topic)["partitions"]))]


def input_partitions(admin: KafkaAdminClient, topic: str) -> list[TopicPartition]:
    """The same for the topic of baskets, with advice if it is missing."""
    try:
        return partitions_of(admin, topic)
    except MissingTopicError as error:
        with explained("list the topics"):
            hint = did_you_mean(topic, admin.list_topics())
        advice = "; name the topic of baskets in input, or create it, as `basketstream feed` can"
        raise MissingTopicError(f"{error}{hint or advice}") from None


def create(admin: KafkaAdminClient, topic: str, partitions: int, settings: Mapping[str, Any]) -> bool:
    """Create a topic and wait for it. Returns False if someone else was first."""
    configs = {key: str(value) for key, value in settings.items()}
    with explained(f"create the topic {topic}"):
        layout = {topic: {"num_partitions": partitions, "configs": configs}}
        outcome = admin.create_topics(layout, raise_errors=False)["topics"][0]
        error = errors.for_code(outcome["error_code"])
        if error not in (errors.NoError, errors.TopicAlreadyExistsError):
            raise error(outcome["error_message"])
        admin.wait_for_topics([topic], timeout_ms=30_000)
    return error is errors.NoError
