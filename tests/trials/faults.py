"""The fault run: `python -m tests.trials.faults [FAULTS [SEED [MINING]]]`.

Daemons work through a preloaded, messy input with segments and three shards, while seeded faults strike.
What they commit must equal an undisturbed run's feed and dead letters, record for record. Whenever the
input is used up, the feed is compared and a new round starts, so every fault meets unfinished work.

The product has no hooks for this. A fault is timed by the victim's log, and the broker is then asked
whether it left a transaction open. The seed fixes the faults, but not the threads' timing.
"""

import random
import signal
import sys
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from functools import partial

from tests.broker import Broker, wait_until
from tests.daemon.harness import Shop, trade

SHARDS = 3
MOST_TRIES = 8  # rounds that may begin with the same fault
OPTIONS = {
    "window": "40m",
    "slide": "2m",
    "segment_by": "store",
    "shards": SHARDS,
    "session_timeout": "2s",
    "commit_interval": "50ms",
    "client": "max_partition_fetch_bytes=30000",
}
MINING = {"given": {"min_count": 10}, "chosen": {"memory_budget": "512KiB"}}  # that budget binds
# Each kill's cue in the log, and the longest delay after it.
KILLS = {
    "kill before a commit": ("committed", 0.05),
    "kill inside a commit": ("committing", 0.04),
    "kill after a commit": ("committed", 0),
    "kill during a restore": ("restoring", 0.03),
}
FAULTS = (*KILLS, "kill inside a commit", "pause", "join", "leave", "broker restart")


class UsedUpError(Exception):
    """An instance has reached the end of the input."""


class Round:
    def __init__(self, shop, draw, landed):
        self.shop, self.draw, self.landed = shop, draw, landed
        self.instances = []

    def strike(self, fault):
        if not self.instances:
            self.join()
        if fault in KILLS:
            cue, delay = KILLS[fault]
            if cue == "restoring":
                self.join()
            victim, shard = self.at(cue, delay, signal.SIGKILL)
            self.drop(victim)
            self.note_where(victim, shard)
        elif fault == "pause":
            self.pause()
        elif fault == "join":
            if len(self.instances) == SHARDS:
                self.leave()
            newcomer = self.join()
            self.wait(lambda: newcomer.said("committed"))
        elif fault == "leave":
            self.leave()
        else:
            self.at("committing", 0.02, None)
            self.shop.broker.restart()

    def join(self):
        if len(self.instances) == SHARDS:  # one more would only stand by
            self.drop(self.instances[0])
        self.instances.append(self.shop.start(until_end=True))
        return self.instances[-1]

    def leave(self):
        victim, _ = self.at("committing", 0.05, signal.SIGTERM)
        assert victim.wait() == 0, victim.log[-20:]
        self.instances.remove(victim)

    def pause(self):
        if len(self.instances) == 1:
            standby = self.join()
            self.wait(lambda: standby.said("joining"))
        victim, shard = self.at(self.draw.choice(["committing", "committed"]), 0.02, signal.SIGSTOP)
        paused = time.monotonic()

        def taken_over():
            others = [other for other in self.instances if other is not victim]
            lines = (line for other in others for line in other.said("restored"))
            if any(line["seen"] > paused and line["shard"] == shard for line in lines):
                return True
            for other in others:
                if other.popen.poll() == 0:  # it finished its own shards before the victim's session ended
                    self.drop(other)
                    self.join()
            return False

        try:
            self.wait(taken_over)
        finally:
            victim.signal(signal.SIGCONT)
        self.landed["paused owners that woke after being fenced"] += 1

    def at(self, cue, longest_delay, number):
        """Signal the first instance that logs the cue. Returns it, and the shard that gave the cue."""
        delay, first, struck = self.draw.uniform(0, longest_delay), threading.Lock(), []

        def react(instance, line):
            if line["message"] == cue and first.acquire(blocking=False):
                time.sleep(delay)
                if number:
                    instance.signal(number)
                struck.append((instance, line["shard"]))

        for instance in self.instances:
            instance.on_line = lambda line, instance=instance: react(instance, line)
        self.wait(lambda: struck)
        return struck[0]

    def wait(self, condition):
        def met():
            for instance in self.instances:
                assert instance.popen.poll() in (None, 0, -signal.SIGKILL), instance.log[-20:]
            ended = [instance for instance in self.instances if instance.popen.poll() == 0]
            if not (held := condition()) and any(instance in self.instances for instance in ended):
                raise UsedUpError
            return held

        try:
            wait_until(met, seconds=240)
        except TimeoutError:
            raise AssertionError(f"no progress: {[each.log[-30:] for each in self.instances]}") from None

    def note_where(self, victim, shard):
        last = [line["message"] for line in victim.log if line.get("shard") == shard][-1]
        writer = f"{self.shop.name}.shard-{shard}"
        with closing(self.shop.broker.admin()) as admin:
            is_open = "ongoing" in str(admin.describe_transactions([writer])[writer].state).lower()
        where = "during a restore" if last == "restoring" else "between transactions"
        self.landed[f"kills that landed {'inside an open transaction' if is_open else where}"] += 1

    def drop(self, instance):
        instance.kill()
        self.instances.remove(instance)

    def end(self):
        while self.instances:
            self.drop(self.instances[0])


def outcome(shop):
    return shop.feed(), [(record.value, record.headers) for record in shop.records(shop.topics.dead)]


def fault_run(broker, faults, seed, baskets, report=print, mining="given"):
    """Strike with each of `faults` in turn. Returns what happened, by kind."""
    draw, landed, left = random.Random(seed), Counter(), list(reversed(faults))
    options = OPTIONS | MINING[mining]
    undisturbed = Shop(broker, partitions=3, **options)
    undisturbed.send(trade(baskets, seconds=baskets, seed=seed, stores=6, mess=True))
    undisturbed.run_to_end(commit_interval="2s", client={})
    feed, dead = outcome(undisturbed)
    changes = sum(len(changes) for windows in feed.values() for changes, _ in windows)
    report(f"undisturbed: {len(feed)} models, {sum(map(len, feed.values())):,} windows, {changes:,} changes")
    assert len(feed) == 7 and changes and dead
    over_budget = Counter("over_budget" in line for windows in feed.values() for _, line in windows)
    report(f"{over_budget[True]:,} windows are over budget")
    assert over_budget[False] and bool(over_budget[True]) == (mining == "chosen")

    tries = Counter()
    while left:
        tries[len(left)] += 1
        assert tries[len(left)] <= MOST_TRIES, f"the input is used up before {left[-1]!r} lands: send more"
        shop = Shop(broker, input=undisturbed.input, **options)
        round_ = Round(shop, draw, landed)
        try:
            with suppress(UsedUpError):
                while left:
                    round_.strike(left[-1])
                    landed[left.pop()] += 1
        finally:
            round_.end()
        shop.run_to_end(commit_interval="2s", client={})
        disturbed_feed, disturbed_dead = outcome(shop)
        assert disturbed_feed.keys() == feed.keys()
        for model, windows in feed.items():
            for expected, found in zip(windows, disturbed_feed[model], strict=True):
                assert found == expected, f"{model} differs: {found[1]} instead of {expected[1]}"
        assert disturbed_dead == dead
        written = len(shop.records(shop.topics.rules, isolation_level="read_uncommitted"))
        landed["rule records in aborted transactions"] += written - changes
        landed["rounds"] += 1
        report(f"round {landed['rounds']}: the same feed after {len(faults) - len(left)} faults in all")
    return landed


def main(count=200, seed=1, mining="given"):
    faults = random.Random(seed).choices(FAULTS, k=count)
    with Broker() as broker:
        landed = fault_run(
            broker, faults, seed, baskets=60_000, report=partial(print, flush=True), mining=mining
        )
    for what, times in sorted(landed.items()):
        print(f"{times:8,}  {what}")
    for where in ("inside an open transaction", "during a restore", "between transactions"):
        assert landed[f"kills that landed {where}"] >= count // 20, f"too few kills landed {where}"
    print(f"PASS: {count} faults, seed {seed}, {MINING[mining]}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), *sys.argv[3:])
