"""Dates as people write them, turned into ISO text. Day and month are never guessed."""

import re
from datetime import datetime
from functools import cache

import polars as pl

from hedgerow.core.errors import InputError

ISO = r"^\d{4}-(\d\d-\d\d|W\d\d(-\d)?)([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?)?$"
_CLOCK = re.compile(
    r"[T, ]+(\d\d?):(\d\d(?::\d\d(?:\.\d+)?)?) ?([ap]m)? ?(?:Z|UTC|GMT|([+-]\d\d(?::?\d\d)?))?$",
    re.IGNORECASE,
)
_QUARTER = re.compile(r"(\d{4}) ?Q([1-4])|Q([1-4]) ?(\d{4})", re.IGNORECASE)
_YEARS, _MONTHS = ("%Y", "%y"), ("%b", "%B")
# Punctuation has become spaces by the time that these apply.
_CERTAIN = [
    "%Y %m %d",
    "%Y %m",
    "%m %Y",
    *(
        f"{weekday}{order} {year}"
        for weekday in ("", "%a ", "%A ")
        for month in _MONTHS
        for order in (f"%d {month}", f"{month} %d")
        for year in _YEARS
    ),
    *(layout for month in _MONTHS for layout in (f"{month} %Y", f"{month} %y", f"%Y {month}", f"%Y {month} %d")),
]
ORDERS = {"dmy": ["%d %m %Y", "%d %m %y"], "mdy": ["%m %d %Y", "%m %d %y"], "ymd": ["%y %m %d"]}


def iso_dates(text: pl.Series, order: str | None) -> tuple[pl.Series, str | None]:
    """Blanked text as ISO dates. `order` settles dates such as 01/02/2024: "dmy", "mdy" or "ymd".

    Also returns the order, if just one fits.
    """
    values = text.filter(~text.str.contains(ISO)).unique(maintain_order=True).to_list()
    if not values:
        return text, None
    # Dotted dates have the day first wherever they are used.
    dotted = all(re.match(r"\d\d?\. ?\d\d?\. ?\d{4}", value) for value in values)
    orders = [order] if order else ["dmy"] if dotted else list(ORDERS)
    readings = [[_iso(value, each) for value in values] for each in orders]
    complete = [reading for reading in readings if None not in reading]
    if not complete:
        value = values[min(readings, key=lambda reading: reading.count(None)).index(None)]
        raise InputError(
            f"{value!r} is not a number or a date like the others", row=text.index_of(value), column=text.name
        )
    for value, *dates in zip(values, *complete, strict=True):
        if len(set(dates)) > 1:
            days = " or ".join(sorted({str(date)[:10] for date in dates}))
            cause = f"{value!r} could be {days}; settle it with --date-order dmy, mdy or ymd"
            raise InputError(cause, row=text.index_of(value), column=text.name)
    return text.replace(values, complete[0]), orders[readings.index(complete[0])] if len(complete) == 1 else None


def _iso(value: str, order: str) -> str | None:
    clock = _CLOCK.search(value)
    day = _iso_day(value[: clock.start()] if clock else value, order)
    if day is None or clock is None:
        return day
    hour, rest, half, zone = clock.groups()
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return f"{day}T{hours:02}:{rest}{zone or ''}"


@cache
def _iso_day(value: str, order: str) -> str | None:
    words = " ".join(re.split(r"[-/.,\s]+", value)).strip()
    if quarter := _QUARTER.fullmatch(words):
        return f"{quarter[1] or quarter[4]}-{3 * int(quarter[2] or quarter[3]) - 2:02}-01"
    for layout in ORDERS[order] + _CERTAIN:
        try:
            return datetime.strptime(words, layout).date().isoformat()
        except ValueError:
            continue
    return None
