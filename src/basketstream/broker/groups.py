"""Looking a consumer group up."""

import time
from typing import Any

from kafka import KafkaAdminClient
from kafka.errors import CoordinatorLoadInProgressError, CoordinatorNotAvailableError


def describe_group(admin: KafkaAdminClient, group: str, patience: float = 0) -> dict[str, Any]:
    """`patience` is the seconds to wait for a coordinator, which a new cluster starts only when asked."""
    deadline = time.monotonic() + patience
    while True:
        try:
            description: dict[str, Any] = admin.describe_groups([group])[group]
            return description
        except (CoordinatorNotAvailableError, CoordinatorLoadInProgressError):
            if time.monotonic() >= deadline:
                raise
            time.sleep(0.2)
