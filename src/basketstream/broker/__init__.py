"""Kafka clients with safe settings, the topics, and failures that name their cause."""

from basketstream.broker.errors import BrokerError, MissingTopicError, UnreachableError

__all__ = ["BrokerError", "MissingTopicError", "UnreachableError"]
