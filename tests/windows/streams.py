"""Random streams, and ways to put them through the real pipeline."""

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from basketstream.columns.items import ItemLists
from basketstream.events.batch import Events
from basketstream.options.windows import StreamOptions
from basketstream.outputs import encoding, related
from basketstream.outputs.rule_records import RuleRecords
from basketstream.pipeline import Pipeline
from basketstream.state import StoredState
from tests.outputs.records import records_of
from tests.windows.reference import Event, Stream

SECOND = 10**6


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


def columns(events):
    def text(field):
        values = [getattr(event, field) for event in events]
        return np.array(values, object) if any(value is not None for value in values) else None

    return Events(
        ItemLists.of(["" if event.void else event.items for event in events]),
        times=np.array([event.time * SECOND for event in events], np.int64),
        ids=text("id"),
        stores=text("store"),
        segments=text("segment"),
        versions=np.array([event.rank * SECOND for event in events], np.int64),
        voids=np.array([event.void for event in events]) if any(event.void for event in events) else None,
    )


def options_of(shape, **mining):
    """The product's options for the reference's settings."""
    shape = dict(shape)
    timed = ["id_span", *(["window", "slide", "offset"] if shape.pop("by_time") else [])]
    values = {name: f"{value}s" if name in timed else value for name, value in shape.items()}
    return StreamOptions.checked(**{"min_count": 1} | values | mining)


def random_case(rng):
    """Settings, events in the order read, and the clock as each is read."""
    slide, by_time = rng.choice([1, 2, 3, 5, 10]), rng.random() < 0.7
    shape = {"window": slide * rng.choice([1, 2, 3, 6]), "slide": slide, "by_time": by_time}
    shape |= {"id_span": rng.choice([0, 3, 8, 1000]), "lines": rng.random() < 0.3}
    if by_time:
        shape["offset"] = rng.choice([0, 0, 1, -4])
    if rng.random() < 0.5:
        shape |= {
            "segment_by": "region",
            "all_model": rng.random() < 0.7,
            "max_models": rng.choice([1, 2, 9]),
        }

    ids = rng.choice([[None], [None, "1", "2"], ["1", "2", "3"], [*map(str, range(25))]])
    versioned, disorder = rng.random() < 0.3, rng.choice([0, 0, 4, 30])
    events, clocks, now, catalogue = [], [], rng.choice([-20, 0, 1_700_000_000]), "abcd"
    for _ in range(rng.randint(1, 70)):
        now += rng.choice([0, 0, 0, 0, 1, 1, 2]) if rng.random() < 0.96 else rng.randint(5, 90)
        if rng.random() < 0.06:
            catalogue = rng.sample("abcdefg", 4)
        event = Event(
            items="".join(rng.choices(catalogue, k=rng.choice([0, 1, 2, 2, 3, 3, 4, 5]))),
            time=now - (rng.randint(0, disorder) if rng.random() < 0.3 else 0),
            id=rng.choice(ids),
            store=rng.choice(["s", "s", "s", "t", None]),
            segment=rng.choice(["n", "n", "s", "w", None]),
            version=rng.randint(0, 3) if versioned else None,
            void=rng.random() < 0.12,
        )
        events.append(rng.choice(events[-8:]) if events and rng.random() < 0.1 else event)
        clocks.append(now - 1)
    return shape, events, clocks


def random_mining(rng):
    choices = {
        "min_count": [1, 2, 3],
        "min_support": [0.1, 0.3, 0.5],
        "min_confidence": [0, 0.5, 0.8],
        "max_length": [0, 2, 3],
        "max_consequent": [0, 2],
        "min_lift": [1, 1.2],
        "min_interest": [0, 0.1],
        "negative_interest": [0.2],
        "drop_redundant": [True],
        "top_k": [1, 2],
        "ignore": [("a",), ("b", "e")],
        "never_recommend": [("c",)],
        "tolerance": [0, 0.3],
    } | rng.choice(
        [{"retain": [0.5, 0.8]}, {"compact": ["closed", "maximal"], "max_p": [0.5], "p_adjust": ["bh"]}]
    )
    return {"min_count": 1} | {
        name: rng.choice(values) for name, values in choices.items() if rng.random() < 0.25
    }


# Hypothesis picks the seeds. Its own lists would be too short to fill a window.
randoms = st.randoms(use_true_random=True)


def expected(shape, events, clocks=None):
    return Stream(**shape).run(events, clocks)


def process(**options):
    return Process(StreamOptions.checked(**{"min_count": 1, "min_confidence": 0} | options))


def contents(events, **options):
    """`Process.contents` for a whole file."""
    whole = process(**options)
    whole.publish(whole.pipeline.replay(columns(events)))
    return whole.contents()


class Process:
    """A pipeline beside the topics that outlive it."""

    def __init__(self, options, owns=lambda model: True, categories=None):
        self.options, self.owns, self.categories = options, owns, categories
        self.state, self.rules, self.lists, self.updates, self.late = {}, {}, {}, [], []
        self.restart()

    def restart(self, options=None, rebuild=False):
        self.options = options or self.options
        self.pipeline = Pipeline(self.options, self.owns, self.categories)
        self.stored = StoredState(self.pipeline)
        published = {
            model: RuleRecords.decode([*table], [*table.values()]).rules
            for model, table in self.rules.items()
        }
        lists = {model: related.decode(table, table.values()) for model, table in self.lists.items()}
        self.stored.restore(self.state, published, rebuild, lists)

    def commit(self):
        _compact(self.state, self.stored.changes().items())

    def publish(self, updates):
        for update in updates:
            self.updates.append(update)
            _compact(self.rules.setdefault(update.model, {}), records_of(update))
            _compact(self.lists.setdefault(update.model, {}), related.records(update))

    def send(self, events, clock=None):
        self.pipeline.push(columns(events))
        self.publish(self.pipeline.advance(None if clock is None else clock * SECOND))
        self.commit()

    def end_rebuild(self):
        self.publish(self.pipeline.end_rebuild())
        self.commit()

    def finish(self):
        self.publish(self.pipeline.finish())
        self.commit()
        return self

    def contents(self, model="all"):
        """Each window's number of baskets, then the pairs that it holds. Needs min_count 1."""
        pairs, seen = set(), []
        for update in (update for update in self.updates if update.model == model):
            pairs |= {rule.antecedent + rule.consequent for rule in update.added}
            pairs -= {rule.antecedent + rule.consequent for rule in update.removed}
            names = sorted({"".join(sorted(pair)) for pair in pairs if len(pair) == 2})
            seen.append(" ".join([str(update.baskets), *names]))
        return seen

    @property
    def feed(self):
        return [line for update in self.updates for line in encoding.lines(update)]

    @property
    def related_feed(self):
        return [record for update in self.updates for record in related.records(update)]

    def run(self, events, clocks, rng, mishaps=0.0, finish=True):
        """In batches of any size, reading ahead of the clock, with a chance of a restart at every step."""

        def disturbed():
            if rng.random() < 2 * mishaps:
                self.commit()
                if rng.random() < 0.5:
                    self.restart()
                    return True
            return False

        def drain(updates):
            while update := next(updates(), None):
                self.publish([update])
                disturbed()

        start = 0
        while start < len(events):
            stop = min(start + rng.choice([1, 1, 2, 5, 20, 100]), len(events))
            batch_clocks = np.array(clocks[start:stop]) * SECOND
            self.late += (start + self.pipeline.push(columns(events[start:stop]), batch_clocks)).tolist()
            disturbed()
            if stop == len(events) or rng.random() < 0.7:
                drain(lambda clock=clocks[stop - 1]: self.pipeline.advance(clock * SECOND))
            start = stop
        if finish:
            drain(lambda: self.pipeline.finish())
        return self


def _compact(topic, records):
    for key, value in records:
        topic[key] = value
        if value is None:
            del topic[key]
