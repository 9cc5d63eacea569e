"""Starts in a row, each of which must reach its first window: `python -m tests.trials.starts [STARTS]`.

Every other one is on new topics. One in ten ends by `kill -9`, so that the next meets a dead member.
"""

import json
import sys
import time
from statistics import median

from tests.broker import Broker, wait_until
from tests.daemon.harness import Shop


def check_starts(broker, starts):
    """Returns the seconds from joining the group to the first window, and the log's warnings."""
    seconds, warnings = [], []
    for start in range(starts):
        if start % 2 == 0:
            shop = Shop(broker, partitions=3, window=3, min_count=1, idle="200ms")
        shop.send([{"items": ["a", f"b{start}"]}] * 3)
        with shop.start() as daemon:
            joining = daemon.wait_for("joining")["seen"]
            wait_until(lambda daemon=daemon: any(line["windows"] for line in daemon.said("committed")), 60)
            seconds.append(time.monotonic() - joining)
            if start % 10 != 8:
                assert daemon.stop() == 0, daemon.log[-10:]
        for line in daemon.log:
            if line.get("level") not in ("debug", "info"):
                print(f"start {start}: {json.dumps(line)}", flush=True)
                # Now and then the client reads from a socket that it has itself just closed, and logs that.
                if "(closed)>: Error receiving" not in line["message"]:
                    warnings.append(line)
        assert [line["window"] for line in shop.windows()] == [1, 2][: start % 2 + 1]
    return seconds, warnings


def main(starts=100):
    with Broker() as broker:
        seconds, warnings = check_starts(broker, starts)
    print(f"from joining to the first window: median {median(seconds):.1f} s, worst {max(seconds):.1f} s")
    print(f"PASS: {starts} starts reached their first window, with {len(warnings)} warnings")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
