"""Memory and state over many turnovers of the window: `python -m tests.trials.turnover [TURNOVERS]`.

Every turnover brings new items, new receipt ids and a new store, and nothing of the old ones may stay.
"""

import random
import sys
from statistics import median

from tests.broker import Broker, wait_until
from tests.daemon.harness import Shop, event

SLIDES, MINUTE = 10, 60


def turnover_events(turnover, size):
    draw = random.Random(turnover)
    for number in range(turnover * size, (turnover + 1) * size):
        ranks = [int(draw.paretovariate(0.4)) % 2000 for _ in range(4)]
        items = [f"item-{turnover}-{rank}" for rank in ranks] + [f"with-{turnover}-{ranks[0]}"]
        store = f"s{turnover + number % 3}"
        yield event(number * SLIDES * MINUTE / size, items, id=f"r{number}", store=store)


def check_turnovers(broker, turnovers, size, report=print):
    options = {"window": f"{SLIDES}m", "slide": "1m", "min_count": 20, "min_confidence": 0.5, "idle": "1h"}
    shop, samples = Shop(broker, segment_by="store", commit_interval="50ms", **options), []
    broker.create_topic(shop.topics.state, settings=broker.FAST_COMPACTION)
    with shop.start(listen=0) as daemon:
        daemon.wait_for("restored")
        for turnover in range(turnovers):
            shop.send(turnover_events(turnover, size))
            wait_until(lambda sent=(turnover + 1) * size: shop.group_offsets() == [sent], seconds=300)
            state = shop.state()
            samples.append(
                {
                    "resident bytes": daemon.metric("process_resident_memory_bytes"),
                    "model bytes": daemon.metric("basketstream_model_bytes"),
                    "state bytes": sum(map(len, state.values())),
                    "state keys": len(state),
                    "bytes in the compacted log": sum(
                        len(r.value or b"") for r in shop.records(shop.topics.state)
                    ),
                }
            )
        assert daemon.stop() == 0

    fifth = turnovers // 5
    limits = {"resident bytes": 1.05, "model bytes": 1.2, "state bytes": 1.1, "state keys": 1.3}
    for name in samples[0]:
        early, late = (
            median(s[name] for s in part) for part in (samples[fifth : 2 * fifth], samples[-fifth:])
        )
        report(f"{name}: {early:,.0f} in the second fifth of the run, {late:,.0f} in the last")
        assert late <= early * limits.get(name, 2), f"{name} grew"


def main(turnovers=100):
    with Broker() as broker:
        check_turnovers(broker, turnovers, size=10_000)
    print(f"PASS: flat over {turnovers} turnovers")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
