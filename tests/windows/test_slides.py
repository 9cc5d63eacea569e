"""When windows close, and what they hold."""

from datetime import UTC, datetime

import pytest

from basketstream.columns.items import ItemLists
from basketstream.errors import InputError
from basketstream.events.batch import Events
from tests.windows.reference import Event
from tests.windows.streams import SECOND, columns, contents, process


def test_a_slide_holds_its_start_and_not_its_end():
    assert contents([Event("ab", 0), Event("cd", 9), Event("ef", 10)], window="10s") == ["2 ab cd", "1 ef"]


def test_a_slide_closes_when_the_clock_reaches_its_end_and_then_the_rules_stand():
    shop = process(window="30s", slide="10s")
    shop.send([Event("ab", 3)], clock=9)
    assert (shop.updates, shop.pipeline.slides.open_until(9 * SECOND), shop.pipeline.waiting) == (
        [],
        10 * SECOND,
        1,
    )
    shop.send([], clock=10)
    assert (shop.contents(), shop.pipeline.slides.open_until(9 * SECOND), shop.pipeline.waiting) == (
        ["1 ab"],
        None,
        0,
    )
    shop.send([], clock=39)
    assert shop.finish().contents() == ["1 ab"]
    shop.send([], clock=40)
    assert shop.contents() == ["1 ab", "0"]


def test_a_gap_of_centuries_costs_one_window():
    events = [Event("ab", 0), Event("cd", 10**10)]
    assert contents(events, window="1s", slide="1ms") == ["1 ab", "0", "1 cd"]


def test_an_offset_moves_the_slides_to_local_midnight():
    shop = process(window="2d", slide="1d", offset="-2h")
    shop.send([Event("ab", int(datetime(2026, 6, 1, 23, tzinfo=UTC).timestamp()))])
    (update,) = shop.finish().updates
    assert update.start == datetime(2026, 5, 31, 22, tzinfo=UTC)
    assert update.end == datetime(2026, 6, 2, 22, tzinfo=UTC)


def test_the_ends_of_the_calendar_do_not_overflow():
    times = [int(moment.replace(tzinfo=UTC).timestamp()) - 1 for moment in (datetime(1, 1, 2), datetime.max)]
    assert contents([Event("ab", time) for time in times], window="28d", slide="1d") == ["1 ab", "0", "1 ab"]


def test_a_late_basket_counts_from_the_next_window_and_leaves_with_its_own_slide():
    shop = process(window="30s", slide="10s")
    shop.send([Event("ab", 25)], clock=30)
    late = shop.pipeline.push(columns([Event("", 0), Event("cd", 10), Event("ef", 9)]))
    shop.send([], clock=50)
    assert late.tolist() == [2]
    assert shop.contents() == ["1 ab", "2 ab cd", "1 ab"]
    assert +shop.pipeline.tally == {"counted": 2, "late": 1, "skipped": 1}


def test_a_count_window_closes_with_its_last_basket_and_at_the_end_of_a_file():
    shop = process(window=4, slide=2)
    shop.send([Event("ab"), Event(""), Event("cd"), Event("ef"), Event("gh")])
    assert shop.contents() == ["2 ab cd", "4 ab cd ef gh"]
    shop.send([Event("ij")])
    assert shop.finish().finish().contents()[2:] == ["3 ef gh ij"]


def test_tumbling_windows_leave_no_rule_behind():
    events = [Event("ab"), Event("ab"), Event("c"), Event("d")]
    assert contents(events, window=2, min_count=2) == ["2 ab", "2"]


def test_a_time_window_refuses_baskets_without_times():
    with pytest.raises(InputError, match="a window of 28d needs each basket's time"):
        process().pipeline.push(Events(ItemLists.of(["ab"])))


def test_a_file_longer_than_one_batch_replays_in_time_order(monkeypatch):
    events = [Event("ab" if time % 20 < 10 else "cd", time) for time in range(40)][::-1]
    monkeypatch.setattr("basketstream.windows.history._AT_ONCE", 7)
    assert contents(events, window="10s") == ["10 ab", "10 cd", "10 ab", "10 cd"]


@pytest.mark.parametrize("lines", [False, True])
@pytest.mark.parametrize("void", [False, True], ids=["one id", "stray voids"])
def test_events_that_open_no_basket_do_not_pile_up_in_a_count_window(monkeypatch, void, lines):
    monkeypatch.setattr("basketstream.windows.slides._SPARE_EVENTS", 40)
    monkeypatch.setattr("basketstream.windows.slides._LINES_A_BASKET", 1)
    events = [Event("ab", id=str(number * void), void=void) for number in range(1000)]
    feeds = []
    for step in (7, 1000):
        shop = process(window=4, slide=2, lines=lines)
        for start in range(0, len(events), step):
            shop.send(events[start : start + step])
            assert shop.pipeline.waiting < 50 and len(shop.pipeline.slides.store.log) <= 4 * 50
        feeds.append((shop.contents(), shop.pipeline.slides.cut_short))
    assert feeds[0] == feeds[1] and feeds[0][1] == 20
