"""The recent transactions that a detector keeps, and how a new file joins them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hedgerow.core.arrays import Indices, Mask
from hedgerow.core.errors import InputError
from hedgerow.fraud.clock import DAY, NEVER, Clock, date_of
from hedgerow.fraud.columns import places_among
from hedgerow.fraud.habits import HORIZON
from hedgerow.fraud.log import IDENTITY, PER_ROW, Log


class Joined(NamedTuple):
    """A history and a new table as one log. `fresh` marks the rows that the history lacked."""

    log: Log
    fresh: Mask
    new_labels: int


@dataclass(frozen=True, eq=False)
class History:
    """Transactions that suffice for the features of those from `first_day` on.

    Attributes:
        current_day: Where the last scoring began, so that running it again does the same.
        longest_lull: The longest time without a transaction that is no sign of missing ones.
    """

    log: Log
    first_day: int
    current_day: int
    longest_lull: int

    @classmethod
    def of(cls, log: Log, first_day: int, clock: Clock) -> "History":
        kept = recent(log, clock.start_of(first_day))
        # A long holiday excuses a weekend, but not weeks.
        return cls(kept, first_day, first_day, int(np.clip(np.diff(kept.time).max(initial=0), DAY, 4 * DAY)))

    def refuse_gaps(self, joined: Joined, clock: Clock) -> None:
        """Missing days would pass for quiet ones, and a garbled repeat would count twice."""
        log, end = joined.log, self.log.time[-1]
        later = log.time[np.searchsorted(log.time, end) :]
        for step in np.flatnonzero(np.diff(later) > self.longest_lull)[:1]:
            last, first = (date_of(clock.day(time)) for time in later[step : step + 2])
            raise InputError(
                f"there is no transaction between {last} and {first}; include those days, or score each day with"
                " --remember, or else give --allow-gap"
            )
        inside = (log.time >= clock.start_of(self.first_day) - HORIZON) & (log.time < end)
        for row in log.row[joined.fresh & inside & (log.arrival != NEVER)][:1]:
            raise InputError(
                "it has a label, but the history has no transaction of this time, card, terminal and amount; correct"
                " it or, if the history did miss it, give --allow-gap",
                row=int(row),
            )


def recent(log: Log, start: int) -> Log:
    """All that the features of transactions from `start` on depend on, and no card or terminal besides."""
    kept = log.take(np.where(log.arrival == NEVER, log.time, log.arrival) >= start - HORIZON)
    (cards, card), (terminals, terminal) = _used(kept.cards, kept.card), _used(kept.terminals, kept.terminal)
    row = np.full(len(card), -1, dtype=np.int32)
    return replace(kept, card=card, cards=cards, terminal=terminal, terminals=terminals, row=row, extras=pl.DataFrame())


def _used(names: pl.Series, codes: Indices) -> tuple[pl.Series, Indices]:
    used = np.bincount(codes, minlength=len(names) + 1) > 0
    return names.filter(used[:-1]), (used.cumsum(dtype=np.int32) - used)[codes]


def joined(history: Log, new: Log) -> Joined:
    """A transaction in both counts once. Its label is the new one, if it has one."""
    _refuse_other_spelling(history.cards, new.cards, "card")
    _refuse_other_spelling(history.terminals, new.terminals, "terminal")
    cards, terminals = (
        pl.concat([getattr(log, name) for log in (history, new)]).unique().sort() for name in ("cards", "terminals")
    )
    old, new = (_recoded(log, cards, terminals) for log in (history, new))
    start = int(np.searchsorted(old.time, new.time[0]))
    pairs = _identities(new.take(slice(int(np.searchsorted(new.time, old.time[-1], side="right"))))).join(
        _identities(old.take(slice(start, None))), on=[*IDENTITY, "copy"]
    )
    again, earlier = pairs["place"].to_numpy(), pairs["place_right"].to_numpy() + start
    fraud, arrival, unlabelled = new.fraud.copy(), new.arrival.copy(), new.arrival[again] == NEVER
    fraud[again[unlabelled]], arrival[again[unlabelled]] = (
        old.fraud[earlier[unlabelled]],
        old.arrival[earlier[unlabelled]],
    )
    parts = old.take(np.delete(np.arange(len(old.time)), earlier)), replace(new, fraud=fraud, arrival=arrival)
    columns: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in PER_ROW}
    both = replace(new, **columns).in_time_order()
    fresh = np.ones(len(new.time) + 1, dtype=bool)
    fresh[new.row[again]] = fresh[-1] = False
    changed = (old.arrival[earlier] == NEVER) | (old.fraud[earlier] != fraud[again])
    return Joined(both, fresh[both.row], int((changed & ~unlabelled).sum()))


def _refuse_other_spelling(known: pl.Series, new: pl.Series, what: str) -> None:
    """A spreadsheet drops leading zeros, and every card would then seem new."""
    padded = [names.filter(names.str.contains(r"^0\d+$")) for names in (known, new)]
    for own, other, plain in ((*padded, new), (*padded[::-1], known)):
        twins = own.filter(own.str.strip_chars_start("0").is_in(plain.implode()))
        if other.is_empty() and len(twins):
            spellings = f"{twins[0]!r} in one and {twins[0].lstrip('0')!r} in the other"
            raise InputError(f"the history and the new table differ in leading zeros: a {what} is {spellings}")


def _recoded(log: Log, cards: pl.Series, terminals: pl.Series) -> Log:
    terminal = np.append(places_among(terminals, log.terminals), np.int32(len(terminals)))[log.terminal]
    return replace(
        log, card=places_among(cards, log.cards)[log.card], cards=cards, terminal=terminal, terminals=terminals
    )


def _identities(log: Log) -> pl.DataFrame:
    """A card may be charged the same amount twice in a second, so copies are counted."""
    frame = pl.DataFrame({name: getattr(log, name) for name in IDENTITY}).with_row_index("place")
    # Some stores keep only seven digits of an amount.
    frame = frame.with_columns(pl.col("amount").cast(pl.Float32))
    return frame.with_columns(copy=pl.col("place").rank("ordinal").over(IDENTITY))
