import pytest

from basketstream.events.future import without_future
from basketstream.events.guard import MappingError, StartGuard
from basketstream.events.intake import Intake
from basketstream.options.daemon import RunOptions
from basketstream.options.windows import micros
from tests.events.reading import record

GOOD, BAD = {"items": ["a"], "kind": "sale"}, {"lines": ["a"]}


def watch(events, trial=None, **settings):
    options = RunOptions(**settings)
    guard = StartGuard(options, trial)
    reading = Intake(options).read([record(event) for event in events])
    guard.observe(without_future(reading, micros(options.max_skew)))
    return guard


def test_nearly_all_refused_stops_with_the_reason():
    with pytest.raises(MappingError, match=r"96 of 100 events are refused:\n  96 no_items: item_field"):
        watch([BAD] * 96 + [GOOD] * 4)
    assert watch([BAD] * 95 + [GOOD] * 5).trial.proven


def test_nothing_is_committed_until_there_is_a_verdict_or_no_more_to_read():
    guard = watch([BAD] * 19)
    assert guard.undecided
    guard.at_end()
    assert not guard.undecided and not guard.trial.proven
    with pytest.raises(MappingError):
        watch([BAD] * 20).at_end()


def test_a_proven_mapping_rides_out_bad_events_and_a_changed_one_is_judged_again():
    proven = watch([GOOD] * 100).trial
    assert not watch([BAD] * 500, proven).undecided
    with pytest.raises(MappingError):
        watch([GOOD] * 500, proven, item_field="goods")


def test_a_misspelt_field_or_filter_stops_although_nothing_is_refused():
    with pytest.raises(MappingError, match=r"none of 100 events has time_field \(sold\)"):
        watch([GOOD] * 100, time_field="sold")
    with pytest.raises(MappingError, match=r"filter \(kind=sael\) leaves out all of 1,000"):
        watch([GOOD] * 1000, filter="kind=sael").at_end()


def test_it_can_be_turned_off():
    assert not watch([BAD] * 500, max_refused=1).undecided


def test_events_that_are_all_dated_ahead_stop_it_too():
    with pytest.raises(MappingError, match="100 future: "):
        watch([GOOD | {"timestamp": "1970-01-01 02:00:00"}] * 100)
    assert watch([GOOD | {"timestamp": "1970-01-01 02:00:00"}] * 100, time_zone="Europe/Athens").trial.proven


def test_one_bad_partition_does_not_speak_for_the_topic():
    options = RunOptions()
    guard = StartGuard(options)
    guard.observe(*(Intake(options).read([record(event)] * 100) for event in (BAD, GOOD)))
    assert guard.trial.proven
