"""One very large window over a slow link: `python -m tests.trials.slow_link [RULES [BYTES_A_SECOND]]`.

With default settings it must commit at the first try, and a reader and a restart must load it the same way.
"""

import math
import random
import sys
import time

import basketstream as bs
from tests.broker import Broker
from tests.broker.slow_link import slow_link
from tests.daemon.harness import Shop


def main(rules=640_000, bytes_a_second=300_000):
    draw, size = random.Random(1), math.isqrt(rules) + 1
    items = [draw.randbytes(24).hex() for _ in range(size)]  # names that do not compress
    rules = size * (size - 1)
    with Broker() as broker, slow_link(broker, bytes_a_second) as (address, up, _):
        shop = Shop(broker, window=2, min_count=2, max_length=2, until_end=True)
        shop.send([{"items": items}] * 2)
        for doing in ("committed", "restored"):
            started = time.monotonic()
            with shop.start(bootstrap=address) as daemon:
                assert daemon.wait(1200) == 0 and not daemon.said("starting over"), daemon.log[-20:]
            print(
                f"{doing} in {time.monotonic() - started:.0f} s; {up.carried / 1e6:.0f} MB sent", flush=True
            )
        assert [line["added"] for line in shop.windows()] == [rules]
        with bs.RuleTable(address, name=shop.name) as table:
            assert len(table.models["all"].rules) == rules
    print(f"PASS: a window of {rules:,} rules over {bytes_a_second / 1e6:g} MB/s, written and read")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
