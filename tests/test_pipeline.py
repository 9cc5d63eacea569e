"""Random streams against the reference windows and the brute-force miner."""

from collections import defaultdict

from hypothesis import given

from tests import oracle
from tests.windows.streams import Process, expected, options_of, random_case, random_mining, randoms, seeded


def assert_windows(updates, shape, windows, mining):
    assert [(u.model, u.window, u.baskets) for u in updates] == [
        (w.model, w.number, len(w.baskets)) for w in windows
    ]
    published = defaultdict(dict)
    for update, window in zip(updates, windows, strict=True):
        changes = oracle.changes(published[window.model], window.baskets, **mining)
        assert tuple(map(oracle.table, (update.added, update.updated, update.removed))) == changes
        assert update.rules == len(published[window.model])
        if shape["by_time"]:
            end = (window.slide + 1) * shape["slide"] + shape["offset"]
            assert (update.start.timestamp(), update.end.timestamp()) == (end - shape["window"], end)
        else:
            assert update.start is update.end is None


@seeded(200)
@given(randoms)
def test_every_window_holds_the_baskets_that_the_reference_holds(rng):
    shape, events, clocks = random_case(rng)
    mining = {"min_count": 1, "min_confidence": 0, "tolerance": 0}
    process = Process(options_of(shape, **mining)).run(events, clocks, rng)
    reference = expected(shape, events, clocks)
    assert_windows(process.updates, shape, reference.windows, mining)
    assert process.late == reference.late
    assert +process.pipeline.tally == +reference.tally
    assert process.pipeline.tally.total() == len(events)


@seeded(100)
@given(randoms)
def test_any_mix_of_mining_options_is_exact_at_every_window(rng):
    (shape, events, clocks), mining = random_case(rng), random_mining(rng)
    process = Process(options_of(shape, **mining)).run(events, clocks, rng)
    assert_windows(process.updates, shape, expected(shape, events, clocks).windows, mining)


@seeded(80)
@given(randoms)
def test_restarts_at_any_point_leave_the_feed_the_same_bytes(rng):
    shape, events, clocks = random_case(rng)
    options = options_of(shape, **random_mining(rng))
    disturbed = Process(options).run(events, clocks, rng, mishaps=0.2)
    assert disturbed.feed == Process(options).run(events, clocks, rng).feed


@seeded(40)
@given(randoms)
def test_shards_together_give_the_feed_of_one_process(rng):
    shape, events, clocks = random_case(rng)
    options = options_of(shape | {"segment_by": "region", "max_models": 2}, tolerance=0)
    whole = Process(options).run(events, clocks, rng).feed
    for names in (["all", "region=w"], ["region=n"], ["region=s"]):
        shard = Process(options, owns=names.__contains__).run(events, clocks, rng, mishaps=0.05)
        assert shard.feed == [line for line in whole if any(f'"model":"{name}"' in line for name in names)]


@seeded(50)
@given(randoms)
def test_time_windows_do_not_depend_on_the_order_of_rows(rng):
    shape, events, _ = random_case(rng)
    # Of two events alike in receipt, time and version, the contract lets the last one read win.
    events = list({(e.store, e.id or n, e.time, e.rank): e for n, e in enumerate(events)}.values())
    feeds = []
    for order in (events, rng.sample(events, len(events))):
        process = Process(options_of(shape | {"by_time": True}, tolerance=0))
        process.send(order)
        feeds.append(process.finish().feed)
    assert feeds[0] == feeds[1]
