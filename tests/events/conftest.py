import pytest

from tests.events.registry import MockRegistry


@pytest.fixture
def registry():
    with MockRegistry() as registry:
        yield registry
