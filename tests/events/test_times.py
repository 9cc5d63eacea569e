from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from basketstream.events.times import UnreadableTimeError, parse_column, parse_times
from basketstream.options.mapping import TimeOptions


def utc(text):
    return (datetime.fromisoformat(text) - datetime(1970, 1, 1)) // timedelta.resolution


def parse(*values, **options):
    return parse_times(pl.Series(values), TimeOptions(**options)).to_list()


def column(*values, **options):
    return parse_column(pl.Series(values), TimeOptions(**options)).tolist()


LOCAL = [
    "2027-01-31T21:05:00",
    "2027-01-31 21:05:00.000",
    "2027-01-31T21:05",
    " 2027/1/31  9:05 PM ",
    "2027.01.31 21:05:00,0",
    "20270131210500",
    "20270131T2105",
    "31-Jan-27 21:05",
    "31 January 2027, 21:05",
    "Jan 31, 2027 at 9:05\u202fp.m.",
    "Sunday, January 31st, 2027 9:05:00 PM",
]
ZONED = [
    "2027-01-31T21:05:00Z",
    "2027-01-31t21:05:00.000000000z",
    "2027-01-31T22:05:00+01:00",
    "2027-01-31 16:05:00 -0500",
    "2027-01-31 22:05:00+01",
    "2027-02-01T02:35+05:30",
    "2027-01-31 21:05:00 UTC",
    "20270131T210500Z",
    "Sun, 31 Jan 2027 21:05:00 GMT",
    "1801429500",
    "1801429500.0",
    "1801429500000",
    "1.8014295e12",
    "1801429500000000",
    "1801429500000000000",
]
NO_TIMES = ["", "soon", "2027-02-30", "2027-01-31 25:00", "2027-01-31 13:00 PM", "2027-01-31 21:05 EST"]
NO_TIMES += [
    "21:05",
    "nan",
    "1e400",
    "+99999-01-02T09:15:00Z",
    "27-01-31T21:05:00Z",
    "31/01/2027",
    "20270230",
]


@pytest.mark.parametrize("text", LOCAL)
def test_a_time_without_a_zone_is_in_time_zone(text):
    assert parse(text) == [utc("2027-01-31T21:05")]
    assert parse(text, time_zone="Europe/Paris") == [utc("2027-01-31T20:05")]


@pytest.mark.parametrize("text", ZONED)
def test_a_time_with_an_offset_or_from_the_epoch_ignores_time_zone(text):
    assert parse(text, time_zone="Asia/Tokyo") == [utc("2027-01-31T21:05")]


def test_what_is_no_time_is_null():
    assert parse(*NO_TIMES) == [None] * len(NO_TIMES)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(LOCAL + ZONED), st.integers(0, 25), st.text("0169 :-+TZ.", max_size=2), st.integers(0, 2)
)
def test_the_spelling_that_is_tried_first_does_not_matter(text, at, put, cut):
    text = text[:at] + put + text[at + cut :]
    firsts = ["1", "2027-01-31T21:05:00", "2027-01-31T21:05:00Z", "2027-01-31T21:05:00+01:00"]
    assert len({parse(first, text, time_zone="Europe/Paris")[1] for first in firsts}) == 1


def test_the_hours_when_clocks_change_are_read():
    skipped, twice = parse("2027-03-28 02:30:00", "2027-10-31 02:30:00", time_zone="Europe/Paris")
    assert (skipped, twice) == (utc("2027-03-28T01:30"), utc("2027-10-31T00:30"))


def test_a_unit_overrides_the_size_of_a_number():
    assert parse(1500, 20270131, time_unit="ms") == [1_500_000, 20_270_131_000]
    assert parse(1500, 20270131) == [1_500_000_000, utc("2027-01-31")]


def test_typed_columns_are_read():
    assert column(date(2027, 1, 31), time_zone="Europe/Paris") == [utc("2027-01-30T23:00")]
    assert column(datetime(2027, 1, 31, 9), time_zone="Europe/Paris") == [utc("2027-01-31T08:00")]
    assert column(datetime(2027, 1, 31, 9, tzinfo=UTC), time_zone="Europe/Paris") == [utc("2027-01-31T09:00")]


def test_a_column_shows_its_order_of_day_and_month():
    assert column("01/02/2027", "13/02/2027 8:26") == [utc("2027-02-01"), utc("2027-02-13T08:26")]
    assert column("1/2/27", "2/13/27") == [utc("2027-01-02"), utc("2027-02-13")]
    assert column("01.01.2027") == [utc("2027-01-01")]
    assert column("01/02/2027", date_order="mdy") == [utc("2027-01-02")]


@pytest.mark.parametrize(
    ("values", "row", "message"),
    [
        (["01/01/2027", "01/02/2027"], 1, "'01/02/2027' does not show .* set date_order to dmy or mdy"),
        (["27-01-31"], 0, "set date_order to dmy or ymd"),
        (["13/01/2027", "01/01/2027", "01/13/2027"], 2, "another order than earlier rows"),
        (["13/01/2027", "soon"], 1, "'soon' is not a time"),
        (["2027-01-31", None], 1, "empty"),
        ([46418.5, 46419.0], 0, "set time_unit to excel or s"),
    ],
)
def test_a_doubtful_column_is_refused_with_its_row(values, row, message):
    with pytest.raises(UnreadableTimeError, match=message) as refusal:
        column(*values)
    assert refusal.value.row == row


def test_spreadsheet_days_are_read_when_asked_for():
    noon, six = column("46418.5", "46418,25", time_unit="excel")
    assert (noon, six) == (utc("2027-01-31T12:00"), utc("2027-01-31T06:00"))
