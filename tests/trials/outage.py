"""A broker that dies inside a commit and stays away: `python -m tests.trials.outage [SECONDS]`.

It outlasts every timeout of the client and of the group. Health must show it, and the feed must not.
"""

import sys
import time

from tests.broker import Broker, wait_until
from tests.daemon.harness import Shop, trade

OPTIONS = {"window": "40m", "slide": "2m", "min_count": 5, "commit_interval": "50ms"}


def main(seconds=100):
    with Broker() as broker:
        undisturbed = Shop(broker, partitions=3, **OPTIONS)
        undisturbed.send(trade(60_000, seconds=60_000))
        undisturbed.run_to_end()
        shop = Shop(broker, input=undisturbed.input, **OPTIONS)
        with shop.start(listen=0, until_end=True) as daemon:
            daemon.wait_for("committing", times=2)
            broker.kill()
            killed = time.monotonic()
            for path in ("/readyz", "/healthz"):
                wait_until(lambda path=path: daemon.get(path)[0] == 503)
                print(f"{path} failed after {time.monotonic() - killed:.0f} s: {daemon.get(path)[1]!r}")
            time.sleep(max(killed + seconds - time.monotonic(), 0))
            busy = daemon.metric("process_cpu_seconds_total")
            time.sleep(10)
            print(
                f"meanwhile it uses {(daemon.metric('process_cpu_seconds_total') - busy) / 10:.0%} of a core"
            )
            broker.start()
            back = time.monotonic()
            assert daemon.wait() == 0, daemon.log[-20:]
        print(f"restored {daemon.said('restored')[-1]['seen'] - back:.0f} s after the broker came back")
        assert len(daemon.said("restored")) > 1 and shop.feed() == undisturbed.feed()
    print(f"PASS: the same feed after an outage of {seconds + 10} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
