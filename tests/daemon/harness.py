"""A shop's topics on a real broker, and daemons on them: in a thread, or as a process that can be killed."""

import json
import random
import signal
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
import uuid
from collections import defaultdict, deque
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from kafka import TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType
from prometheus_client.parser import text_string_to_metric_families

from basketstream.broker import clients
from basketstream.broker.reading import read_to_end
from basketstream.broker.topics import Topics, partitions_of
from basketstream.daemon.supervisor import Supervisor
from basketstream.options.connection import ConnectionOptions
from basketstream.options.daemon import RunOptions
from tests.broker import wait_until

START = 1_700_006_400  # a midnight, in seconds since the epoch


def event(second, items, **fields):
    """A basket sold this long after START. Items may be given as the letters of a string."""
    moment = datetime.fromtimestamp(START + second, UTC).isoformat()
    return {"timestamp": moment, "items": list(items), **fields}


def trade(baskets, seconds, seed=0, stores=4, mess=False):
    """Events in time order, with tastes that drift. `mess` adds what tills really send."""
    draw = random.Random(seed)
    events = []
    for number in range(baskets):
        second, fashion = number * seconds / baskets, number * 40 // baskets
        items = {f"item{int(draw.paretovariate(0.8)) % 30}" for _ in range(draw.randint(1, 4))}
        if draw.random() < 0.3:
            items |= {f"new{fashion}", f"item{fashion % 5 + 1}"}
        events.append(event(second, sorted(items), id=f"r{number}", store=f"s{draw.randrange(stores)}"))
        if mess and draw.random() < 0.05:
            old = next(e for e in reversed(events[: -draw.randint(0, min(number, 300)) or None]) if "id" in e)
            kinds = [
                old,
                old | event(second, ["item1", "item9"]),
                old | event(second, [], void=True),
                event(second - draw.uniform(0, seconds / 2), ["item2", "item7"], store=old["store"]),
                event(second, [], store=old["store"]),
                {"store": old["store"], "items": 3.5},
            ]
            events.append(draw.choice(kinds))
    return events


class Shop:
    """An input topic, and a name for the daemon's topics. `defaults` are the options of its daemons."""

    def __init__(self, broker, partitions=1, input=None, **defaults):
        self.broker, self.partitions = broker, partitions
        self.name = f"shop-{uuid.uuid4().hex[:8]}"
        # Some tests date their records years back.
        self.input = input or broker.create_topic(partitions=partitions, settings={"retention.ms": "-1"})
        self.topics = Topics(self.name)
        self.connection = ConnectionOptions(bootstrap=broker.bootstrap, name=self.name)
        self.defaults = {"bootstrap": broker.bootstrap, "name": self.name, "input": self.input} | defaults

    def options(self, **options):
        return RunOptions.checked(**self.defaults | options)

    def send(self, events, partition=None, topic=None, **settings):
        """Dicts or bytes, dealt to the partitions in turn unless one is named."""
        with closing(clients.producer(self.connection)) as producer:
            sends = [
                producer.send(
                    topic or self.input,
                    value if isinstance(value, bytes) else json.dumps(value, separators=(",", ":")).encode(),
                    partition=number % self.partitions if partition is None else partition,
                    **settings,
                )
                for number, value in enumerate(events)
            ]
            for send in sends:
                send.get(timeout=120)

    def configure(self, topic, settings):
        with closing(self.broker.admin()) as admin:
            resource = ConfigResource(ConfigResourceType.TOPIC, topic, dict(settings))
            admin.alter_configs([resource])
            wait_until(lambda: dict(settings).items() <= self.settings_of(topic).items())

    def settings_of(self, topic):
        with closing(self.broker.admin()) as admin:
            found = admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
        return {key: setting["value"] for key, setting in found["topic"][topic].items()}

    def run_to_end(self, **options):
        Supervisor(self.options(until_end=True, **options)).run()

    @contextmanager
    def running(self, **options):
        """A daemon in a thread of this process, from when it is ready."""
        supervisor, failures = Supervisor(self.options(**options)), []

        def run():
            try:
                supervisor.run()
            except Exception as error:
                failures.append(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        try:
            wait_until(lambda: failures or not supervisor.unready(), seconds=180)
            if not failures:
                yield supervisor
        finally:
            supervisor.stopping.set()
            thread.join(60)
            if failures:
                raise failures[0]

    def start(self, env=None, **options):
        return Process(self.defaults | options, env)

    def records(self, topic, **settings):
        with (
            closing(self.broker.admin()) as admin,
            closing(clients.consumer(self.connection, fetch_max_wait_ms=20, **settings)) as consumer,
        ):
            batches = read_to_end(admin, consumer, partitions_of(admin, topic))
            return [record for batch in batches for record in batch]

    def windows(self):
        return [json.loads(record.value) for record in self.records(self.topics.windows)]

    def wait_for_windows(self, count, seconds=60):
        return wait_until(lambda: windows if len(windows := self.windows()) >= count else None, seconds)

    def state(self):
        """What compaction leaves of the first shard's state."""
        latest = {
            record.key: record.value for record in self.records(self.topics.state) if not record.partition
        }
        return {key: value for key, value in latest.items() if value is not None}

    def dead_reasons(self):
        return [dict(record.headers)["reason"].decode() for record in self.records(self.topics.dead)]

    def feed(self):
        """Each model's committed records: every window's changes with their headers, then its line.

        The line's `related` holds the window's records of the related topic, in place of their number.
        """
        rules, lists, feed = self._by_model(self.topics.rules), self._by_model(self.topics.related), {}
        for record in self.records(self.topics.windows):
            line = json.loads(record.value)
            model, size = line["model"], line["added"] + line["updated"] + line["removed"]
            line["related"] = [lists[model].popleft() for _ in range(line.get("related", 0))]
            feed.setdefault(model, []).append(([rules[model].popleft() for _ in range(size)], line))
        assert not any([*rules.values(), *lists.values()]), "changes without a window line"
        return feed

    def _by_model(self, topic):
        records = defaultdict(deque)
        for record in self.records(topic):
            records[json.loads(record.key)["model"]].append((record.key, record.value, record.headers))
        return records

    def tables(self, model="all"):
        """Each window's line, and the table that a consumer holds after it. The table is reused."""
        table = {}
        for changes, line in self.feed()[model]:
            for key, value, _ in changes:
                rule = json.loads(key)
                identity = (tuple(rule["antecedent"]), tuple(rule["consequent"]))
                if value is None:
                    del table[identity]
                else:
                    table[identity] = json.loads(value)
            yield line, table

    def group_offsets(self):
        with closing(self.broker.admin()) as admin:  # a commit returns before its offsets can be seen
            wait_until(lambda: not any(admin.list_transactions(state_filters=["PrepareCommit"]).values()))
        with closing(clients.consumer(self.connection, group_id=self.name)) as consumer:
            return [consumer.committed(TopicPartition(self.input, n)) for n in range(self.partitions)]


def command(name, options):
    arguments = [sys.executable, "-m", "basketstream", name]
    for option, value in options.items():
        flag = f"--{option.replace('_', '-')}"
        arguments += [flag] if value is True else [flag, str(value)]
    return arguments


class Process:
    """`basketstream run`, with its log."""

    def __init__(self, options, env=None):
        arguments = command("run", {"log_level": "debug"} | options)
        self.popen = subprocess.Popen(arguments, stderr=subprocess.PIPE, env=env)
        self.log = []
        self.on_line = None  # called with each line as it comes
        self._reader = threading.Thread(target=self._read_log, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def _read_log(self):
        with self.popen.stderr:
            for text in self.popen.stderr:
                line = json.loads(text) if text.startswith(b"{") else {"message": text.decode()}
                self.log.append(line | {"seen": time.monotonic()})
                if react := self.on_line:
                    react(line)

    def said(self, message):
        return [line for line in self.log if line["message"].startswith(message)]

    def wait_for(self, message, times=1, seconds=180):
        wait_until(lambda: len(self.said(message)) >= times or not self._reader.is_alive(), seconds)
        assert len(self.said(message)) >= times, self.log[-20:]
        return self.said(message)[times - 1]

    def get(self, path):
        """The status and text of one of its endpoints."""
        try:
            response = urllib.request.urlopen(
                f"http://{self.wait_for('listening')['address']}{path}", timeout=30
            )
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def metric(self, name):
        families = text_string_to_metric_families(self.get("/metrics")[1])
        return sum(sample.value for family in families for sample in family.samples if sample.name == name)

    def signal(self, number):
        self.popen.send_signal(number)

    def wait(self, seconds=180):
        status = self.popen.wait(seconds)
        self._reader.join(10)
        return status

    def stop(self):
        self.signal(signal.SIGTERM)
        return self.wait()

    def kill(self):
        self.popen.kill()
        return self.wait()
