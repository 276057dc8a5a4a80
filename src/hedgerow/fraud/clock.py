"""Instants, as microseconds since 1970, and the days that they fall on in one time zone."""

from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from hedgerow.core.arrays import Instants
from hedgerow.core.errors import InputError

DAY = 86_400_000_000
NEVER = np.iinfo(np.int64).max
_EPOCH = date(1970, 1, 1)
_DATE = "%Y-%m-%d"
_LAYOUTS = [f"{_DATE}{gap}%H:%M{rest}" for rest in (":%S", ":%S%.f", ":%S%.f%#z", "", "%#z") for gap in " T"]
# Seconds since 1970 pass this in the year 5138, and milliseconds did in 1973.
_MOST_SECONDS = 1e11
_NOT_SECONDS = ((36_000, 55_000, "a spreadsheet's day numbers"), (19_900_101, 20_501_231, "dates without hyphens"))
_CENTURIES = (-70 * 365 * DAY, 230 * 365 * DAY)


def date_of(day: int) -> date:
    return _EPOCH + timedelta(days=int(day))


def day_of(value: Any, what: str) -> int:
    """The number of a day that a user names."""
    try:
        moment = datetime.fromisoformat(str(value))
        if moment.time() == datetime.min.time():
            return (moment.date() - _EPOCH).days
    except ValueError:
        pass
    raise InputError(f"{what} must be a date such as 2024-03-25, not {value!r}")


class Clock:
    """Days begin at midnight in `zone`, which is also the zone of times that name none."""

    def __init__(self, zone: str) -> None:
        self._zone = str(zone)
        try:
            self.start_of(0)
        except pl.exceptions.PolarsError:
            raise InputError(f"unknown time zone {zone!r}; give a name such as 'Europe/Paris'") from None

    def start_of(self, day: int) -> int:
        return int(self._from_wall(pl.Series([int(day) * DAY]).cast(pl.Datetime("us")))[0])

    def wall(self, instants: Instants) -> Instants:
        """What the zone's clocks showed, in the same unit. Divided by `DAY`, it is the day."""
        if self._zone == "UTC":
            return instants
        return self.shown(instants).dt.epoch("us").to_numpy()

    def shown(self, instants: Instants | pl.Series) -> pl.Series:
        utc = pl.Series(instants).cast(pl.Datetime("us", "UTC"))
        return utc.dt.convert_time_zone(self._zone).dt.replace_time_zone(None)

    def day(self, instant: int) -> int:
        return int(self.wall(np.array([instant]))[0] // DAY)

    def _from_wall(self, wall: pl.Series) -> pl.Series:
        def placed(times: pl.Series) -> pl.Series:
            return times.dt.replace_time_zone(self._zone, ambiguous="earliest", non_existent="null").dt.epoch("us")

        instants = placed(wall)
        # In the hour that clocks skip, read the time as if they had not.
        skipped = instants.null_count() > wall.null_count()
        return instants.fill_null(placed(wall.dt.offset_by("1h"))) if skipped else instants

    def read(self, column: pl.Series, name: Any, *, late: bool = False) -> Instants:
        """Times, ISO text or Unix time, with `NEVER` for an empty cell. With `late`, midnight is its day's end."""
        instants = self._instants(column, name)
        given = column.str.strip_chars() != "" if column.dtype == pl.String else column.is_not_null()
        if (bad := given & ~instants.is_between(*_CENTURIES).fill_null(False)).any():
            row = bad.arg_true()[0]
            cause = f"{column[row]!r} is not a time from 1900 to 2199, written like 2024-03-25 14:30:00"
            raise InputError(cause, row=row, column=name)
        if late:  # a bare date is often stored as its midnight
            wall = self.shown(instants)
            ends = self._from_wall(wall.dt.offset_by("1d")) - 1
            instants = ends.zip_with((wall == wall.dt.truncate("1d")).fill_null(False), instants)
        return instants.fill_null(NEVER).to_numpy(writable=True)

    def _instants(self, column: pl.Series, name: Any) -> pl.Series:
        if isinstance(column.dtype, pl.Datetime):
            return column.dt.epoch("us") if column.dtype.time_zone else self._from_wall(column)
        if column.dtype == pl.Date:
            return self._from_wall(column.cast(pl.Datetime("us")))
        if column.dtype.is_numeric():
            for low, high, kind in _NOT_SECONDS:
                if column.count() and column.is_between(low, high).all():
                    raise InputError(f"these look like {kind}; write them like 2024-03-25 14:30:00", column=name)
            size = np.abs(numbers := column.cast(pl.Float64).to_numpy())
            thousands = sum(size >= _MOST_SECONDS * 1000.0**power for power in range(3))
            return pl.Series(np.rint(numbers * 1e6 / 1000.0**thousands)).cast(pl.Int64, strict=False)
        instants = pl.repeat(None, len(column), dtype=pl.Int64, eager=True)
        if column.dtype == pl.String:
            for layout in (*_LAYOUTS, _DATE):
                if len(rows := (instants.is_null() & column.is_not_null()).arg_true()):
                    text = column.gather(rows).str.strip_chars() if len(rows) < len(column) else column
                    parse = text.str.to_date if layout == _DATE else text.str.to_datetime
                    instants.scatter(rows, self._instants(parse(layout, strict=False, cache=False), name))
        return instants
