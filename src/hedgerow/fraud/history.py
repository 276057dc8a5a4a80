"""The recent transactions that a detector keeps, and how a new file joins them."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from hedgerow.core.arrays import Indices, Mask
from hedgerow.fraud.clock import NEVER
from hedgerow.fraud.columns import places_among
from hedgerow.fraud.habits import HORIZON
from hedgerow.fraud.log import IDENTITY, PER_ROW, Log


def recent(log: Log, start: int) -> Log:
    """All that the features of transactions from `start` on depend on, and no card or terminal besides."""
    kept = log.take(np.where(log.arrival == NEVER, log.time, log.arrival) >= start - HORIZON)
    (cards, card), (terminals, terminal) = _used(kept.cards, kept.card), _used(kept.terminals, kept.terminal)
    row = np.full(len(card), -1, dtype=np.int32)
    return replace(kept, card=card, cards=cards, terminal=terminal, terminals=terminals, row=row, extras=pl.DataFrame())


def _used(names: pl.Series, codes: Indices) -> tuple[pl.Series, Indices]:
    used = np.bincount(codes, minlength=len(names) + 1) > 0
    return names.filter(used[:-1]), (used.cumsum(dtype=np.int32) - used)[codes]


def joined(history: Log, new: Log) -> tuple[Log, Mask]:
    """Both logs as one, and which of its rows the history lacked.

    A transaction in both, by its time, card, terminal and amount, counts once. Its label is the new one, if it has one.
    """
    cards, terminals = (
        pl.concat([getattr(log, name) for log in (history, new)]).unique().sort() for name in ("cards", "terminals")
    )
    old, new = (_recoded(log, cards, terminals) for log in (history, new))
    start = int(np.searchsorted(old.time, new.time[0]))
    pairs = _identities(new).join(_identities(old.take(slice(start, None))), on=[*IDENTITY, "copy"])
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
    return both, fresh[both.row]


def _recoded(log: Log, cards: pl.Series, terminals: pl.Series) -> Log:
    terminal = np.append(places_among(terminals, log.terminals), np.int32(len(terminals)))[log.terminal]
    return replace(
        log, card=places_among(cards, log.cards)[log.card], cards=cards, terminal=terminal, terminals=terminals
    )


def _identities(log: Log) -> pl.DataFrame:
    """A card may be charged the same amount twice in a second, so copies are counted."""
    frame = pl.DataFrame({name: getattr(log, name) for name in IDENTITY}).with_row_index("place")
    # A spreadsheet keeps 15 digits of an amount.
    frame = frame.with_columns(pl.col("amount").round(4))
    return frame.with_columns(copy=pl.col("place").rank("ordinal").over(IDENTITY))
