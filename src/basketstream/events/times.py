"""Times as tills and spreadsheets write them, to microseconds since the epoch.

`parse_times` reads each value by itself, as a stream must. `parse_column` sees a whole file, so it can
also work out whether the day or the month comes first.
"""

from collections.abc import Callable

import polars as pl

from basketstream.columns.items import Ints
from basketstream.errors import InputError
from basketstream.events.dates import ORDERS, day_number, orders_of
from basketstream.options.mapping import TimeOptions

SECOND = 10**6
HOUR = 3600 * SECOND
DAY = 24 * HOUR
EARLIEST, LATEST = -354_285 * DAY, 2_932_895 * DAY  # the years of four digits
SPREADSHEET_EPOCH = -25_569 * DAY
SPREADSHEET_DAYS = (25_569, 73_051)  # 1970 to 2100

_COMPACT = r"^((?:19|20)\d\d)(0\d|1[0-2])([0-3]\d)(?:T?([0-2]\d)([0-5]\d)([0-5]\d)?(Z|[+-]\d{4})?)?$"
_DATE_AND_CLOCK = (
    r"(?i-u)^(?<date>[ -~]*?)(?:(?:T|,? +(?:at )?)(?<hour>\d\d?):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-5]\d)(?:[.,](?<fraction>\d+))?)? *(?:(?<half>[ap])\.?m\.?)?"
    r" *(?<utc>Z|UTC|GMT)? *(?:(?<sign>[+-])(?<zone_hour>[01]?\d):?(?<zone_minute>[0-5]\d)?)?)?$"
)


class UnreadableTimeError(InputError):
    """A file's time could not be read. `row` counts from 0 in the column."""

    def __init__(self, row: int, message: str) -> None:
        super().__init__(message)
        self.row = row


def parse_times(values: pl.Series, options: TimeOptions) -> pl.Series:
    """Text, numbers, dates or datetimes as Int64 microseconds; null where missing or unreadable."""
    if values.dtype == pl.Date or isinstance(values.dtype, pl.Datetime):
        zoned = getattr(values.dtype, "time_zone", None)
        return values.dt.epoch("us") if zoned else _from_zone(values.dt.epoch("us"), options)
    text = values.cast(pl.String)
    likeliest = _likeliest(text[0] or "") if len(text) else _number
    times = likeliest(text, options)
    for spelling in (_iso_with_offset, _number, _iso_local, _spelled):
        if spelling is not likeliest and times.null_count() > text.null_count():
            rest = (times.is_null() & text.is_not_null()).arg_true()
            times = times.scatter(rest, spelling(text.gather(rest), options))
    return times


def parse_column(values: pl.Series, options: TimeOptions) -> Ints:
    """A file's time column. Raises UnreadableTimeError for the first row that is empty, bad or ambiguous."""
    if not values.dtype.is_temporal():
        values = values.cast(pl.String).str.strip_chars()
        _refuse_spreadsheet_days(values, options)
    times = parse_times(values, options)
    if times.has_nulls() and values.dtype == pl.String and not options.date_order:
        order = _date_order(values, times.is_null().arg_true())
        times = parse_times(values, options.model_copy(update={"date_order": order}))
    if times.has_nulls():
        row = times.is_null().arg_true()[0]
        if not values[row]:
            raise UnreadableTimeError(row, "the time is empty")
        raise UnreadableTimeError(row, f"{_quoted(values, row)} is not a time such as 2027-01-31 09:15:00")
    return times.to_numpy(writable=True)


def spell_times(times: Ints) -> pl.Series:
    """ISO 8601 in UTC, with a fraction of a second only where there is one."""
    moments = pl.Series(times).clip(EARLIEST, LATEST).cast(pl.Datetime("us"))
    return moments.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")


def _quoted(values: pl.Series, row: int) -> str:
    return repr(str(values[row])[:60])


def _refuse_spreadsheet_days(text: pl.Series, options: TimeOptions) -> None:
    if options.time_unit != "auto" or text.head(1).cast(pl.Float64, strict=False).count() == 0:
        return
    if text.str.replace(",", ".").cast(pl.Float64, strict=False).is_between(*SPREADSHEET_DAYS).all():
        raise UnreadableTimeError(
            0, f"{_quoted(text, 0)} may be a spreadsheet's day number or seconds: set time_unit to excel or s"
        )


def _date_order(text: pl.Series, rows: pl.Series) -> str | None:
    """The one order of day, month and year that fits all these rows."""
    dates = _split(text.gather(rows)).select("date", row=rows).drop_nulls().unique("date", keep="first")
    fitting = set(ORDERS)
    open_dates = []
    for date, row in dates.sort("row").iter_rows():
        if orders := orders_of(date):
            if not fitting & orders:
                raise UnreadableTimeError(
                    row, f"{_quoted(text, row)} has its day and month in another order than earlier rows"
                )
            fitting &= orders
            open_dates.append((date, row))
    for date, row in open_dates:
        if len({day_number(date, order) for order in fitting}) > 1:
            choices = " or ".join(sorted(fitting))
            raise UnreadableTimeError(
                row, f"{_quoted(text, row)} does not show which is the day: set date_order to {choices}"
            )
    return min(fitting) if open_dates else None


def _in_range(times: pl.Series) -> pl.Series:
    sound = times.is_between(EARLIEST, LATEST)
    return times if sound.all() else times.set(~sound.fill_null(False), None)


def _from_zone(local: pl.Series, options: TimeOptions) -> pl.Series:
    """An hour that comes twice is the first; one that the clocks skip is read as if they had not."""
    if options.time_zone == "UTC":
        return local

    def utc(times: pl.Series) -> pl.Series:
        naive = times.cast(pl.Datetime("us")).dt
        zoned = naive.replace_time_zone(options.time_zone, ambiguous="earliest", non_existent="null")
        return zoned.dt.epoch()

    times = utc(local)
    return times.fill_null(utc(local - DAY) + DAY) if times.null_count() > local.null_count() else times


def _likeliest(first: str) -> Callable[[pl.Series, TimeOptions], pl.Series]:
    """Which spelling to try first. They agree wherever two can read a value, so this only saves time."""
    if first.isdigit():
        return _number
    if len(first) == len("2027-01-31T09:15:00"):
        return _iso_local
    return _iso_seconds if len(first) == len("2027-01-31T09:15:00Z") else _iso_with_offset


def _iso_seconds(text: pl.Series, options: TimeOptions) -> pl.Series:
    times = text.str.to_datetime("%Y-%m-%dT%H:%M:%SZ", time_unit="us", strict=False, cache=False)
    return _in_range(times.to_physical())


def _iso_with_offset(text: pl.Series, options: TimeOptions) -> pl.Series:
    return _in_range(text.str.to_datetime("%+", time_unit="us", strict=False, cache=False).to_physical())


def _iso_local(text: pl.Series, options: TimeOptions) -> pl.Series:
    return _from_zone(_iso_with_offset(text + "Z", options), options)


def _number(text: pl.Series, options: TimeOptions) -> pl.Series:
    if options.time_unit == "excel":
        days = text.str.replace(",", ".").cast(pl.Float64, strict=False)
        seconds = (days.clip(-1e7, 1e7) * 86_400).round().cast(pl.Int64, strict=False)
        return _from_zone(_in_range(seconds * SECOND + SPREADSHEET_EPOCH), options)
    whole = text.cast(pl.Int64, strict=False)
    number = text.cast(pl.Float64, strict=False)
    if not number.count():
        return whole
    if options.time_unit in ("auto", "debezium"):
        size = pl.lit(number).abs()
        as_days = pl.when((size < 1e5) & (options.time_unit == "debezium")).then(DAY * 1000)
        by_size = (
            as_days.when(size < 1e11).then(10**9).when(size < 1e14).then(10**6).when(size < 1e17).then(1000)
        )
        is_date = pl.lit(text).str.contains(_COMPACT)  # as 20270131
        nanos: pl.Expr = pl.when(~is_date).then(by_size.otherwise(1))
    else:
        nanos = pl.lit({"days": DAY * 1000, "s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}[options.time_unit])
    exact = (pl.lit(whole).cast(pl.Int128) * nanos // 1000).cast(pl.Int64, strict=False)
    rounded = (pl.lit(number) * (nanos / 1000)).round().cast(pl.Int64, strict=False)
    times = _in_range(pl.select(pl.coalesce(exact, rounded)).to_series())
    return _from_zone(times, options) if options.time_unit in ("days", "debezium") else times


def _split(text: pl.Series) -> pl.DataFrame:
    spaced = text.str.replace_all(r"\s+", " ").str.strip_chars()
    dashed = spaced.str.replace(_COMPACT, "${1}-${2}-${3} ${4}:${5}:${6}${7}").str.strip_chars_end(": ")
    return dashed.str.extract_groups(_DATE_AND_CLOCK).struct.unnest()


def _spelled(text: pl.Series, options: TimeOptions) -> pl.Series:
    """Any date that `day_number` knows, with or without a time of day. Each spelling is read once."""
    distinct = text.unique()
    parts = _split(distinct)
    days = {date: day_number(date, options.date_order) for date in parts["date"].drop_nulls().unique()}
    if all(day is None for day in days.values()):
        return pl.repeat(None, len(text), dtype=pl.Int64, eager=True)

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    of_24 = pl.when(half.is_null() & (part("hour") < 24)).then(part("hour"))
    hour = of_24.when(part("hour") <= 12).then(part("hour") % 12 + 12 * (half == "p"))
    micros = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64).fill_null(0)
    day = pl.col("date").replace_strict(days, default=None, return_dtype=pl.Int64)
    offset = (part("zone_hour") * 60 + part("zone_minute")) * pl.when(sign="-").then(-60).otherwise(60)
    local, ahead, zoned = parts.select(
        local=day * DAY + hour * HOUR + (part("minute") * 60 + part("second")) * SECOND + micros,
        ahead=offset * SECOND,
        zoned=pl.col("utc").is_not_null() | pl.col("sign").is_not_null(),
    )
    times = _in_range((local - ahead).zip_with(zoned, _from_zone(local, options)))
    return text.replace_strict(distinct, times, return_dtype=pl.Int64)
