import threading
from contextlib import ExitStack, closing, contextmanager

import pytest

from basketstream import cli
from basketstream.options.serving import ServerOptions
from basketstream.serving import follower, liveness, rule_table
from basketstream.serving.server import Server
from tests.serving.publishing import Publisher


@pytest.fixture
def publisher(broker):
    with closing(Publisher(broker)) as publisher:
        yield publisher


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(follower, "CHECK_EVERY", 0.1)
    monkeypatch.setattr(liveness, "CHECK_EVERY", 0.2)
    monkeypatch.setattr("basketstream.broker.reading.COMMIT_WAIT", 0.5)
    monkeypatch.setattr(rule_table, "RETRY_AFTER", 0.05)


@pytest.fixture
def call(capsys):
    def call(*arguments):
        with pytest.raises(SystemExit) as ended:
            cli.main(list(arguments))
        return ended.value.code, *capsys.readouterr()

    return call


@contextmanager
def serving(table, **settings):
    """Serves a table on a free port, and gives its address."""
    with closing(Server(ServerOptions(port=0, **settings))) as server:
        thread = threading.Thread(target=server.run, args=(table,))
        thread.start()
        try:
            yield server.url
        finally:
            server.stop()
            thread.join()


@pytest.fixture
def served():
    with ExitStack() as stack:
        yield lambda table, **settings: stack.enter_context(serving(table, **settings))
