"""A rebuild on two shards, killed again and again: `python -m tests.trials.rebuild`."""

from basketstream.daemon.rebuild import rebuild
from tests.broker import Broker
from tests.daemon.harness import Shop, trade

NEW = {"window": "6h", "slide": "30m", "segment_by": "store", "min_count": 5, "tolerance": 0, "shards": 2}


def last_tables(shop):
    """The keys of each model's rules, as a consumer holds them at the end."""
    tables = {model: set([*shop.tables(model)][-1][1]) for model in shop.feed()}
    return {model: table for model, table in tables.items() if table}


def main():
    with Broker() as broker:
        assert rebuild(Shop(broker).options(), 0) == 0  # before the cluster has a coordinator for groups
        shop = Shop(broker, partitions=3, **NEW | {"window": "2h", "segment_by": "till"})
        shop.send([sale | {"till": n % 3} for n, sale in enumerate(trade(24_000, 12 * 3600))])
        shop.run_to_end()
        old, before = last_tables(shop), {model: len(windows) for model, windows in shop.feed().items()}

        shop.defaults |= NEW
        rebuild(shop.options(), 0)
        slowly = {
            "commit_interval": "1ms",
            "client": "max_partition_fetch_bytes=1000",
            "session_timeout": "3s",
        }
        for moment, times in [("committed", 2), ("committed", 3), ("committing", 2), ("caught up", 1)]:
            with shop.start(until_end=True, **slowly) as daemon:

                def kill(line, daemon=daemon, moment=moment, times=times):
                    if len(daemon.said(moment)) >= times:
                        daemon.popen.kill()

                daemon.on_line = kill
                assert daemon.wait() == -9, daemon.log[-5:]
            print(f"killed at {moment!r}, after {len(daemon.said('committed'))} commits")
        shop.run_to_end()

        fresh = Shop(broker, partitions=3, input=shop.input, **NEW)
        fresh.run_to_end()
        new = last_tables(fresh)
        added = {model: len(windows) - before.get(model, 0) for model, windows in shop.feed().items()}
        assert added == dict.fromkeys(old.keys() | new.keys(), 1), added
        assert last_tables(shop) == new != old
    print(f"PASS: {len(added)} models changed in one window each, to the rules of an undisturbed run")


if __name__ == "__main__":
    main()
