"""Run the tests' broker until Ctrl-C."""

import signal
import sys
from contextlib import suppress

from tests.broker import Broker, NoBrokerError

signal.signal(signal.SIGTERM, signal.default_int_handler)
try:
    with suppress(KeyboardInterrupt), Broker(port=9092) as broker:
        print(f"Kafka is listening on {broker.bootstrap}. Ctrl-C stops it and deletes its data.")
        print(f"export BASKETSTREAM_BOOTSTRAP={broker.bootstrap}", flush=True)
        signal.pause()
except NoBrokerError as error:
    sys.exit(str(error))
