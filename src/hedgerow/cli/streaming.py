"""Keeping a table's batches in order of time."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.core.inputs import as_column, as_times
from hedgerow.experts.table import Table
from hedgerow.formats.batches import OutOfOrderError
from hedgerow.formats.tables import Sheet


def trailing(values: NDArray[Any]) -> int:
    """How many of the last values are equal."""
    others = np.flatnonzero(values != values[-1])
    return len(values) - 1 - int(others[-1]) if len(others) else len(values)


def last_round(time: str | None, sheet: Sheet) -> int:
    """The rows at the end of a batch that share their time, of which the next batch may have more."""
    if time is None:
        return 0
    return trailing(as_times(as_column(sheet.times(name := sheet.find(time)), name), name)[0])


class Clocks:
    """The latest time of each series."""

    def __init__(self) -> None:
        self._latest: dict[Any, float] = {}

    def advance(self, rounds: Table) -> None:
        if not len(rounds.time):
            return
        earliest, latest = np.full(len(rounds.keys), np.inf), np.full(len(rounds.keys), -np.inf)
        np.minimum.at(earliest, rounds.series, rounds.time)
        np.maximum.at(latest, rounds.series, rounds.time)
        if (earliest <= [self._latest.get(key, -math.inf) for key in rounds.keys]).any():
            raise OutOfOrderError
        self._latest.update(zip(rounds.keys, latest.tolist(), strict=True))
