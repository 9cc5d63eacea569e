import pytest

from basketstream.daemon.checkpoint import Checkpoint
from basketstream.events.future import without_future
from basketstream.events.intake import Intake
from basketstream.events.mapping_check import MappingCheck, MappingError
from basketstream.options.daemon import RunOptions
from basketstream.options.windows import micros
from tests.events.reading import NINE, record
from tests.events.vendors import SQUARE, SQUARE_WEBHOOK, settings_of

GOOD, BAD = {"items": ["a"], "kind": "sale"}, {"lines": ["a"]}


def watch(events, stats=None, **settings):
    options = RunOptions(**settings)
    check = MappingCheck(options, stats)
    reading = Intake(options).read([record(event) for event in events])
    check.observe(without_future(reading, micros(options.max_skew)))
    return check


def test_nearly_all_refused_stops_with_the_reason():
    with pytest.raises(MappingError, match=r"96 of 100 events are refused:\n  96 no_items: item_field"):
        watch([BAD] * 96 + [GOOD] * 4)
    assert watch([BAD] * 95 + [GOOD] * 5).stats.proven


def test_nothing_is_committed_until_there_is_a_verdict_or_no_more_to_read():
    check = watch([BAD] * 19)
    assert check.undecided
    check.observe(at_end=True)
    assert not check.undecided and not check.stats.proven
    with pytest.raises(MappingError):
        watch([BAD] * 20).observe(at_end=True)


def test_a_proven_mapping_rides_out_bad_events_and_a_changed_one_is_judged_again():
    proven = watch([GOOD] * 100).stats
    assert not watch([BAD] * 500, proven).undecided
    with pytest.raises(MappingError):
        watch([GOOD] * 500, proven, item_field="goods")


def test_a_misspelt_field_or_filter_stops_although_nothing_is_refused():
    with pytest.raises(MappingError, match=r"none of 100 events has time_field \(sold\)"):
        watch([GOOD] * 100, time_field="sold")
    with pytest.raises(MappingError, match=r"filter \(kind=sael\) leaves out all of 1,000"):
        watch([GOOD] * 1000, filter="kind=sael").observe(at_end=True)


def test_it_can_be_turned_off():
    assert not watch([BAD] * 500, max_refused=1).undecided


def test_events_that_are_all_dated_ahead_stop_it_too():
    with pytest.raises(MappingError, match="100 future: "):
        watch([GOOD | {"timestamp": "1970-01-01 02:00:00"}] * 100)
    assert watch([GOOD | {"timestamp": "1970-01-01 02:00:00"}] * 100, time_zone="Europe/Athens").stats.proven


def test_one_bad_partition_does_not_speak_for_the_topic():
    options = RunOptions()
    check = MappingCheck(options)
    check.observe(*(Intake(options).read([record(event)] * 100) for event in (BAD, GOOD)))
    assert check.stats.proven


def doubt(events, **settings):
    options = RunOptions(max_refused=1, **settings)
    return MappingCheck(options).observe(Intake(options).read([record(e, NINE // 1000) for e in events]))


def test_most_events_counting_for_nothing_is_a_doubt_that_names_the_setting():
    ping, square = {"kind": "ping", "items": ["a"]}, settings_of("square")
    said = doubt([ping] * 51 + [GOOD] * 49, filter="kind=sale")
    assert said.startswith("filter (kind=sale) leaves out 51 of 100 events") and "max_skipped" in said
    assert doubt([ping] * 50 + [GOOD] * 50 + [None] * 500, filter="kind=sale") is None
    assert doubt([ping] * 90 + [GOOD] * 10, filter="kind=sale", max_skipped=0.9) is None
    assert "80 of 100 events hold no items" in doubt([SQUARE_WEBHOOK] * 80 + [SQUARE] * 20, **square)
    assert "hold no items at item_field (l[].sku)" in doubt([{"l": [{"id": 1}]}] * 100, item_field="l[].sku")
    assert doubt([{"id": 1, "void": True}] * 100) is None


def test_times_in_1970_are_a_fault_and_old_history_is_not():
    days = [GOOD | {"timestamp": 20820}] * 100
    with pytest.raises(MappingError, match=r"100 of 100 events are dated before 1974.*time_unit"):
        MappingCheck(RunOptions()).observe(Intake(RunOptions()).read([record(e, NINE // 1000) for e in days]))
    assert "60 of 100 events are dated" in doubt(days[:60] + [GOOD] * 40)
    assert doubt(days, time_unit="days") is None
    assert doubt([GOOD | {"timestamp": "1997-01-01"}] * 100) is None


def test_a_mapping_that_release_0_1_0_proved_stays_proven():
    stored = (
        b'{"format":1,"input":"baskets","input_id":"x","shards":1,"trial":{"mapping":"%s","proven":true}}'
    )
    stats = Checkpoint.read(stored % b"44136fa355b3678a", 1).mapping_stats
    assert not MappingCheck(RunOptions(), stats).undecided
