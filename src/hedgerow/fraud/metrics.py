"""How well scores find fraud, with 95% intervals.

Frauds come in bursts on a card or at a terminal, so rows are not independent. Each row's influence on a figure (the
derivative in its weight) is summed by card and by terminal, which gives the two-way clustered variance of Cameron,
Gelbach and Miller. The interval is Wilson's, at the number of independent trials that would have that variance.
"""

import math
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.core.arrays import Floats, Indices, Mask, totals_by
from hedgerow.fraud.log import Log

_NORMAL_95 = 1.959964


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def wilson(share: float, variance: float, most_trials: int) -> Estimate:
    spread = share * (1 - share)
    trials = min(spread / variance, most_trials) if spread > 0 and variance > 0 else most_trials
    pull = _NORMAL_95**2 / trials
    centre, reach = share + pull / 2, math.sqrt(max(pull * spread, 0) + pull**2 / 4)
    return Estimate(
        share, max(min((centre - reach) / (1 + pull), share), 0), min(max((centre + reach) / (1 + pull), share), 1)
    )


def estimate(value: float, influence: Floats, rows: Log) -> Estimate:
    def variance(groups: NDArray[np.integer]) -> float:
        return float(np.square(totals_by(groups, influence)).sum())

    placed = rows.terminal < len(rows.terminals)
    terminals = np.where(placed, rows.terminal, len(rows.terminals) + rows.card)
    pairs = pl.Series(rows.card.astype(np.int64) << 32 | terminals).rank("dense").to_numpy()
    by_card, by_terminal = variance(rows.card), variance(terminals)
    return wilson(value, max(by_card + by_terminal - variance(pairs), by_card, by_terminal), int(rows.fraud.sum()))


class Review(NamedTuple):
    """For each day, the cards reviewed and those found defrauded; for each row, whether its card had been found."""

    reviewed: Indices
    found: Indices
    caught: Mask

    @property
    def precision(self) -> Estimate:
        shares = self.found / self.reviewed
        variance = shares.var(ddof=1) / len(shares) if len(shares) > 1 else 0.0
        return wilson(float(shares.mean()), variance, int(self.reviewed.sum()))


def review(rows: Log, days: NDArray[np.int64], scores: Floats, budget: int) -> Review:
    """Each day, look at the `budget` cards with the highest scores, and block those that had a fraud that day."""
    blocked, caught, counts = np.zeros(len(rows.cards), dtype=bool), np.empty(len(days), dtype=bool), []
    starts = np.flatnonzero(np.diff(days, prepend=days[0] - 1))
    for today in map(slice, starts, [*starts[1:], None]):
        cards, card = np.unique(rows.card[today], return_inverse=True)
        highest, defrauded = np.full(len(cards), -np.inf), np.zeros(len(cards), dtype=bool)
        np.maximum.at(highest, card, scores[today])
        defrauded[card[rows.fraud[today]]] = True
        active = np.flatnonzero(~blocked[cards])
        chosen = active[np.argsort(-highest[active], kind="stable")[:budget]]
        blocked[cards[chosen]] = defrauded[chosen]
        caught[today] = blocked[rows.card[today]]
        if len(chosen):
            counts.append((len(chosen), defrauded[chosen].sum()))
    reviewed, found = np.array(counts, dtype=np.int32).T
    return Review(reviewed, found, caught)
