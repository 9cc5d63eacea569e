import gc
import os

import pytest


@pytest.fixture(scope="session")
def broker():
    """Real Apache Kafka, shared by the whole run. A test that kills it must start it again."""
    from tests.broker import Broker, NoBrokerError

    try:
        unstarted = Broker()
    except NoBrokerError as error:
        (pytest.fail if os.environ.get("CI", "").lower() in ("true", "1") else pytest.skip)(str(error))
    with unstarted as started:
        yield started


@pytest.fixture
def no_collector():
    """What is caught in a reference cycle stays in memory."""
    gc.disable()
    yield
    gc.enable()
