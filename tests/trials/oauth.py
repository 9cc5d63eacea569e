"""A daemon through three tokens' expiries, and an outage of their server: `python -m tests.trials.oauth`."""

import os
import time

from tests.broker import Broker, wait_until
from tests.broker.token_server import TokenServer
from tests.daemon.harness import Shop

LIFE = 20  # seconds


def sell(shop, seconds):
    """Returns the number of baskets. Each closes a window."""
    deadline, sold = time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        shop.send([{"items": ["a", "b"]}])
        sold += 1
        time.sleep(0.5)
    return sold


def main():
    with Broker() as broker, TokenServer(broker, LIFE) as server:
        shop = Shop(broker, window=1, min_count=1)
        secret = os.environ | {"BASKETSTREAM_SASL_PASSWORD": server.secret}
        with shop.start(secret, **server.login) as daemon:
            daemon.wait_for("restored")
            before, lines = len(server.issued), len(daemon.log)
            shop.wait_for_windows(sold := sell(shop, 3.5 * LIFE))
            renewals = len(server.issued) - before
            # At this log level the client itself reports any connection that it loses.
            troubles = [line for line in daemon.log[lines:] if line["level"] in ("warning", "error")]
            troubles = [line for line in troubles if "blocking the event loop" not in line["message"]]
            print(f"{renewals} renewals, {sold} windows, {len(troubles)} warnings")
            assert renewals >= 3 and not troubles, troubles

            server.answer = 503, {}
            sold += sell(shop, 1.5 * LIFE)
            wait_until(lambda: any("answered 503" in line.get("error", "") for line in daemon.log))
            server.answer, back = None, time.monotonic()
            windows = shop.wait_for_windows(sold, seconds=180)
            print(f"caught up {time.monotonic() - back:.0f} s after the token server was back")
            assert daemon.stop() == 0, daemon.log[-5:]
        assert [line["window"] for line in windows] == list(range(1, sold + 1))
        assert not any(text in repr(daemon.log) for text in ("s3cret", *server.issued))
    print("PASS: no connection is lost to an expiry, no basket to an outage, and no secret is logged")


if __name__ == "__main__":
    main()
