"""Calendar dates as people write them. Day and month are never guessed."""

import re
from datetime import date

ORDERS = ("dmy", "mdy", "ymd")

_EPOCH = date(1970, 1, 1)
_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:cut]: number for number, name in enumerate(_NAMES.split(), 1) for cut in (3, 4, None)}
_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DATE = re.compile(rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?{_PART}[-/., ]+{_PART}[-/., ]+{_PART}\.?")


def day_number(text: str, order: str | None) -> int | None:
    """Days since 1970, or None if this is no date, or needs an `order` and has none."""
    found = _DATE.fullmatch(text.lower())
    if not found:
        return None
    first, second, _ = parts = found.groups()
    if first in _MONTHS:
        order = "mdy"
    elif len(first) == 4:
        order = "ymd"
    elif second in _MONTHS and order != "ymd":
        order = "dmy"
    if order is None:
        return None
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    try:
        century = {4: 0, 2: 2000 if int(year) < 70 else 1900}[len(year)]
        return (date(century + int(year), _MONTHS.get(month) or int(month), int(day)) - _EPOCH).days
    except (KeyError, ValueError):
        return None


def orders_of(text: str) -> set[str]:
    """The orders in which this is a date. A short year is taken to come first only before a dash."""
    return {
        order for order in ORDERS if day_number(text, order) is not None and (order != "ymd" or "-" in text)
    }
