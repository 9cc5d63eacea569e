"""The daemon as a process: signals, failover, outages, health and secrets."""

import gc
import logging
import os
import signal
import threading

import pytest

from basketstream import cli
from tests.broker import free_port, wait_until
from tests.daemon.harness import Shop
from tests.trials.faults import fault_run

PAIR = [{"items": ["a", "b"]}] * 2


def test_a_short_fault_run_gives_the_undisturbed_feed(broker):
    faults = ["kill inside a commit", "kill during a restore", "pause", "leave", "broker restart"]
    landed = fault_run(broker, [*faults, "kill after a commit"], seed=7, baskets=12_000)
    assert sum(times for what, times in landed.items() if what.startswith("kills that landed")) >= 3


def test_a_paused_owner_loses_to_the_standby_and_publishes_nothing_when_it_wakes(broker):
    shop = Shop(broker, window=2, min_count=1, session_timeout="2s")
    with shop.start() as owner:
        owner.wait_for("restored")
        shop.send(PAIR)
        owner.wait_for("committed")
        with shop.running() as standby:
            assert standby.metrics.registry.get_sample_value("basketstream_shards") == 0
            shop.wait_for_windows(1)
            owner.signal(signal.SIGSTOP)
            shop.send(PAIR)
            shop.wait_for_windows(2)
            owner.signal(signal.SIGCONT)
            owner.wait_for("standing by")
            shop.send(PAIR)
            shop.wait_for_windows(3)
        shop.send(PAIR)
        shop.wait_for_windows(4)
        assert owner.stop() == 0
    assert [line["window"] for line in shop.windows()] == [1, 2, 3, 4]


def test_it_rides_out_an_outage_shows_it_and_stops_during_one(broker):
    shop = Shop(broker, window=2, min_count=1)
    with shop.start(listen=0) as daemon:
        wait_until(lambda: daemon.get("/readyz") == (200, "ok\n"), seconds=180)
        try:
            broker.kill()
            wait_until(lambda: "Kafka has not answered" in daemon.get("/readyz")[1])
            assert daemon.get("/readyz")[0] == 503
            broker.start()
            shop.send(PAIR)
            wait_until(lambda: 'basketstream_rules{shard="0"} 2.0' in daemon.get("/metrics")[1], seconds=120)
            assert daemon.get("/healthz") == (200, "ok\n")
            broker.kill()
            assert daemon.stop() == 0
        finally:
            broker.start()
    assert len(shop.windows()) == 1


def test_sigterm_commits_what_was_read(broker):
    shop = Shop(broker, window=2, min_count=1, commit_interval="1h")
    shop.send([*PAIR, PAIR[0]])
    with shop.start() as daemon:
        daemon.wait_for("committed")
        assert daemon.stop() == 0
    assert daemon.log[-1]["message"] == "stopped" and all("level" in line for line in daemon.log)
    assert shop.group_offsets() == [3]


def test_sigterm_while_it_compiles_is_a_clean_stop(broker, tmp_path):
    with Shop(broker, min_count=1).start(env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}) as daemon:
        daemon.wait_for("loading the mining kernels")
        assert daemon.stop() == 0
    assert not daemon.said("joining")


def test_sasl_over_tls_works_and_each_refusal_names_its_cause(broker):
    shop = Shop(broker, window=2, min_count=1, until_end=True)
    shop.send(PAIR)
    login = {"bootstrap": broker.sasl, "sasl_mechanism": "SCRAM-SHA-256", "sasl_username": broker.username}
    for password, trust, status, cause in [
        ("not-the-password", {"tls_ca": broker.ca}, 1, "refused the user name or password"),
        (broker.password, {}, 1, "certificate is not trusted"),
        (broker.password, {"tls_ca": broker.ca}, 0, "stopped"),
    ]:
        with shop.start(os.environ | {"BASKETSTREAM_SASL_PASSWORD": password}, **login, **trust) as daemon:
            assert daemon.wait() == status
        assert cause in daemon.log[-1]["message"] and password not in str(daemon.log)
    assert len(shop.windows()) == 1


def test_a_run_in_this_process_leaves_nothing_behind(broker):
    def settings():
        loggers = map(logging.getLogger, ("basketstream.daemon", "basketstream.notes", "kafka"))
        return (
            [(list(logger.handlers), logger.level, logger.propagate) for logger in loggers],
            [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
            gc.get_threshold(),
        )

    shop, before, threads = Shop(broker), settings(), set(threading.enumerate())
    shop.send(PAIR)
    flags = ["--bootstrap", broker.bootstrap, "--name", shop.name, "--input", shop.input]
    with pytest.raises(SystemExit, match="0"):
        cli.main(["run", *flags, "--min-count", "1", "--until-end", "--log-level", "debug"])
    assert settings() == before
    wait_until(lambda: set(threading.enumerate()) <= threads)


def test_a_wrong_address_is_named(broker):
    address = f"127.0.0.1:{free_port()}"
    with Shop(broker, min_count=1).start(bootstrap=address, client="bootstrap_timeout_ms=500") as daemon:
        assert daemon.wait() == 1
    assert f"cannot reach Kafka at {address}" in daemon.log[-1]["message"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--max-rules", "0"], "max_rules"),
        (["run", "--min-count", "5", "--listen", "everywhere"], "listen: must be a port"),
        (["rebuild", "--since", "last week"], "since: give a time"),
        (["rebuild", "--since", "28"], "an age such as 28d"),
        (["rebuild", "--since", "0"], "an age such as 28d"),
        (["rebuild", "--since", "2099-01-01"], "is still to come"),
    ],
)
def test_a_wrong_call_exits_with_2(arguments, cause, capsys):
    with pytest.raises(SystemExit) as stop:
        cli.main([*arguments, "--bootstrap", f"127.0.0.1:{free_port()}"])
    assert stop.value.code == 2 and cause in capsys.readouterr().err
