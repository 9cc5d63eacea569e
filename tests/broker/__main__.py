"""Run the tests' Kafka broker until Ctrl-C, which also deletes its data."""

import signal
import sys
from argparse import ArgumentParser
from contextlib import suppress

from tests.broker import Broker, NoBrokerError

parser = ArgumentParser(prog="python -m tests.broker", description=__doc__)
parser.add_argument("--port", type=int, default=9092, help="default: 9092; if it is taken, a free one")
port = parser.parse_args().port

signal.signal(signal.SIGTERM, signal.default_int_handler)
try:
    with suppress(KeyboardInterrupt), Broker(port) as broker:
        if not broker.bootstrap.endswith(f":{port}"):
            print(f"Port {port} is taken, so commands need the address below.")
        print(f"Kafka is listening on {broker.bootstrap}. Ctrl-C stops it and deletes its data.")
        print(f"export BASKETSTREAM_BOOTSTRAP={broker.bootstrap}", flush=True)
        signal.pause()
except NoBrokerError as error:
    sys.exit(str(error))
