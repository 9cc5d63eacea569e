"""Real Apache Kafka for the tests, the benchmarks and `make broker`."""

from tests.broker.harness import Broker, NoBrokerError, free_port, wait_until

__all__ = ["Broker", "NoBrokerError", "free_port", "wait_until"]
