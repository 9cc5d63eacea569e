"""From `kill -9` of the owner until a standby's window can be read, with the default timeouts."""

import sys
import time

from benchmarks.daemon import chain_events, preload, verdict
from tests.broker import Broker, wait_until
from tests.daemon.harness import Shop

SLIDE = 1000


def main(rounds=5):
    events, seconds = chain_events(an_hour=SLIDE), []
    with Broker() as broker:
        shop = Shop(broker, partitions=3, window="100h", slide="1h", min_count=30, min_confidence=0.3)
        preload(shop, events, 100 * SLIDE + SLIDE // 2)
        daemons = [shop.start()]
        try:
            daemons[0].wait_for("restored")
            for done in range(100, 100 + rounds):
                shop.wait_for_windows(done, seconds=300)
                daemons.append(shop.start())
                daemons[-1].wait_for("standing by")
                killed = time.monotonic()
                daemons[-2].kill()
                preload(shop, events, SLIDE)
                wait_until(lambda: any(line["windows"] for line in daemons[-1].said("committed")))
                shop.wait_for_windows(done + 1)
                seconds.append(time.monotonic() - killed)
        finally:
            for daemon in daemons:
                daemon.kill()
    print(f"a window of {100 * SLIDE:,} baskets; seconds: {', '.join(f'{each:.1f}' for each in seconds)}")
    verdict(f"a standby publishes within {max(seconds):.1f} s (target 15)", max(seconds) <= 15)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
