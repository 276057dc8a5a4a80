"""Looking back from each query at the earlier events of the same key.

Events and queries are both in time order, so one pass serves, with a running state for each key. A query never sees
an event of its own time: that keeps the future out, and makes the order of equal times irrelevant.
"""

from typing import Any, NamedTuple

import numpy as np

from hedgerow.core.arrays import Floats, Indices, Instants
from hedgerow.core.jit import allocating_jit


class Stream(NamedTuple):
    """Rising times, each with a key from 0 up to `keys`."""

    time: Instants
    key: Indices
    keys: int

    def take(self, rows: Any) -> "Stream":
        return Stream(self.time[rows], self.key[rows], self.keys)


def window_totals(events: Stream, values: Floats, queries: Stream, span: int) -> tuple[Floats, Floats]:
    """The count and the sum of the events at most `span` before each query. Whole `values` give exact sums."""
    counts, sums = np.empty(len(queries.time)), np.empty(len(queries.time))
    _slide(events, values, queries, span, counts, sums)
    return counts, sums


@allocating_jit
def _slide(events: Stream, values: Floats, queries: Stream, span: int, counts: Floats, sums: Floats) -> None:
    running = np.zeros((events.keys, 2))
    entered = left = 0
    for query, now in enumerate(queries.time):
        while entered < len(values) and events.time[entered] < now:
            running[events.key[entered], 0] += 1
            running[events.key[entered], 1] += values[entered]
            entered += 1
        while left < entered and events.time[left] < now - span:
            running[events.key[left], 0] -= 1
            running[events.key[left], 1] -= values[left]
            left += 1
        counts[query], sums[query] = running[queries.key[query], 0], running[queries.key[query], 1]


@allocating_jit
def latest(events: Stream, values: Floats, queries: Stream, span: int) -> Floats:
    """The value of the last event at most `span` before each query, or NaN. Of equal times, the largest counts."""
    when, what = np.full(events.keys, np.iinfo(np.int64).min), np.empty(events.keys)
    found = np.empty(len(queries.time))
    entered = 0
    for query, now in enumerate(queries.time):
        while entered < len(values) and events.time[entered] < now:
            key = events.key[entered]
            tied = when[key] == events.time[entered]
            when[key], what[key] = events.time[entered], max(what[key], values[entered]) if tied else values[entered]
            entered += 1
        key = queries.key[query]
        found[query] = what[key] if when[key] >= now - span else np.nan
    return found
