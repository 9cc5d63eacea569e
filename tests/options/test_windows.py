from datetime import timedelta

import pytest

from basketstream.errors import OptionError
from basketstream.options.windows import StreamOptions

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


@pytest.mark.parametrize(
    ("given", "spans"),
    [
        ({}, (28 * DAY, HOUR)),
        ({"slide": "1d"}, (28 * DAY, DAY)),
        ({"window": "1w"}, (7 * DAY, 7 * DAY)),
        ({"window": " 1h 30m", "slide": "0.5h"}, (1.5 * HOUR, HOUR / 2)),
        ({"window": DAY, "slide": "250ms"}, (DAY, timedelta(milliseconds=250))),
        ({"window": "100,000", "slide": "1_000"}, (100_000, 1000)),
        ({"window": 1e5}, (100_000, 100_000)),
    ],
)
def test_windows_as_people_write_them(given, spans):
    options = StreamOptions.checked(**given)
    assert options.spans == spans
    assert StreamOptions.checked(**options.model_dump()) == options


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"window": "3 fortnights"}, "window: '3 fortnights' is not a duration .* counts baskets"),
        ({"window": "1M"}, "not a duration"),
        ({"window": 1.5}, "not a duration"),
        ({"window": True}, "not a duration"),
        ({"window": 0}, "above zero"),
        ({"window": "-1h"}, "above zero"),
        ({"window": "999999999999999w"}, "100 years"),
        ({"window": "1d", "slide": 100}, "both be durations, or both numbers"),
        ({"slide": 100}, r"window \(28d\) and slide \(100\)"),
        ({"window": 10, "slide": 3}, "whole number of slides"),
        ({"window": "1h", "slide": "1d"}, "whole number of slides"),
        ({"window": 10, "offset": "1h"}, "offset needs"),
        ({"grace": 5}, "grace: '5' is not a duration"),
        ({"grace": "-5s"}, "must not be negative"),
        ({"all_model": False}, "only with segment_by"),
    ],
)
def test_a_wrong_window_is_refused_with_its_cause(given, message):
    with pytest.raises(OptionError, match=message):
        StreamOptions.checked(**given)


def test_a_stream_needs_five_baskets_for_a_rule_unless_told_otherwise():
    assert StreamOptions(min_support=0.01).mining.least_count(100) == 5
    assert StreamOptions(min_support=0.01, min_count=1).mining.least_count(100) == 1
