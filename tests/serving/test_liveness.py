import json
from contextlib import closing

import basketstream as bs
from basketstream.broker import clients
from basketstream.daemon.membership import Member
from basketstream.serving import liveness
from tests.broker import free_port, wait_until
from tests.daemon.harness import Shop


def test_tells_a_closed_shop_from_a_stopped_or_stalled_daemon(broker, call, monkeypatch):
    shop = Shop(broker, window=2, min_count=1, commit_interval="0.1s")
    # A transaction's marker takes an offset too, and is no event that waits.
    with closing(clients.producer(shop.connection, transactional_id=shop.input)) as till:
        till.init_transactions()
        till.begin_transaction()
        for _ in range(2):
            till.send(shop.input, json.dumps({"items": ["a", "b"]}).encode())
        till.commit_transaction()

    def becomes(*expected):
        wait_until(lambda: (table.status.daemon, table.status.waiting) == expected)
        return table.status.daemon_problem

    with closing(bs.RuleTable(shop.connection)) as table:
        assert becomes("stopped", None) == "the daemon is not running"
        with shop.running():
            assert becomes("running", 0) is None
        becomes("stopped", 0)
        shop.send([{"items": ["a"]}] * 3)
        problem = becomes("stopped", 3)
        assert problem == "the daemon is not running; events waiting: 3"
        assert problem in call("recommend", "a", "--bootstrap", broker.bootstrap, "--name", shop.name)[2]

        with closing(Member(shop.options())) as idler:
            while not idler.id:
                idler.poll()
            becomes("running", 3)
            monkeypatch.setattr(liveness, "STALLED_AFTER", 0.1)
            assert "committed nothing" in becomes("stalled", 3)


def test_does_not_know_while_kafka_is_away():
    with closing(bs.RuleTable(f"127.0.0.1:{free_port()}", client="bootstrap_timeout_ms=100")) as table:
        wait_until(lambda: "cannot reach Kafka" in table.status.daemon_problem)
        assert (table.status.daemon, table.status.waiting) == ("unknown", None)
