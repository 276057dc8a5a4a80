"""Point-in-time features: what was known of a card, a terminal and a district just before each transaction."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.core import progress
from hedgerow.core.arrays import Floats, Indices
from hedgerow.core.errors import InputError
from hedgerow.fraud.clock import DAY, NEVER
from hedgerow.fraud.columns import Columns
from hedgerow.fraud.log import Log, read_log
from hedgerow.fraud.places import Districts
from hedgerow.fraud.reasons import WORDING
from hedgerow.fraud.settings import Settings
from hedgerow.fraud.windows import Stream, latest, window_totals

WEEK, MONTH = 7 * DAY, 30 * DAY
# No feature depends on an older transaction or label: the deepest looks back a month to a habit of a month.
HORIZON = 2 * MONTH
# Sums of whole numbers are exact, and so the same wherever a log starts. No currency has a finer unit than this.
_PARTS = 10_000
_LARGEST_RATIO = 1000

Named = Iterator[tuple[str, Floats]]


def features(transactions: Any, **settings: Any) -> Any:
    """The table that a model sees, with a row for each transaction. `settings` are those of `Settings`."""
    options, table = Settings(**settings), Columns(transactions, "the transactions")
    log = read_log(table, options)
    rows = np.arange(table.rows)
    built = feature_table(log, rows, options, districts_of(options, log))
    return table.row_for_row(built if (log.row == rows).all() else built[log.in_input_order(rows, rows, len(rows), 0)])


def districts_of(settings: Settings, log: Log) -> Districts | None:
    if (given := settings.locations) is None:
        return None
    districts = given if isinstance(given, Districts) else Districts.of(given, settings.terminal, settings.clusters)
    if not log.terminals.is_in(districts.terminals.implode()).any():
        raise InputError(
            f"no terminal of the log has a location; the locations have names like {districts.terminals[0]!r}"
        )
    return districts


def feature_table(log: Log, rows: NDArray[np.int64], settings: Settings, districts: Districts | None) -> pl.DataFrame:
    """The features of some of a log's rows, which rise."""
    columns = []
    with np.errstate(divide="ignore", invalid="ignore"):
        for name, values in _Past(log, rows).features(settings, districts):
            columns.append(pl.Series(name, values if name == "amount" else values.astype(np.float32)))
            progress.report("Looking back", len(columns) / len(WORDING))
    for name in set(log.extras.columns) & set(WORDING):
        raise InputError("a built-in feature has that name; leave it out of the features, or rename it", column=name)
    return pl.DataFrame([*columns, *(column.gather(log.row[rows]) for column in log.extras)])


class _Past:
    def __init__(self, log: Log, rows: NDArray[np.int64]) -> None:
        self._log, self._rows = log, slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows
        arrived = np.flatnonzero(log.arrival != NEVER)
        if (np.diff(log.arrival[arrived]) < 0).any():
            arrived = arrived[pl.Series(log.arrival[arrived]).arg_sort().to_numpy()]
        self._labelled, self._frauds = arrived, arrived[log.fraud[arrived]]
        self._cards = Stream(log.time, log.card, len(log.cards))
        self._parts = np.rint(log.amount * _PARTS)
        # Refunds say nothing of what a card usually spends.
        self._purchase = self._parts > 0
        genuine = arrived[~log.fraud[arrived] & self._purchase[arrived]]
        self._genuine = self._cards._replace(time=log.arrival).take(genuine), self._parts[genuine]

    def features(self, settings: Settings, districts: Districts | None) -> Named:
        log, wall = self._log, settings.clock.wall(self._log.time[self._rows])
        days = wall // DAY
        yield "amount", log.amount[self._rows]
        yield "hour", (wall - days * DAY) * (24 / DAY)
        yield "weekday", ((days + 3) % 7).astype(np.float64)
        yield from self._of_card()
        yield from self._of_places("terminal", log.terminal, len(log.terminals))
        if districts is not None:
            clusters = districts.lookup(log.terminals)
            yield from self._of_places("district", clusters[log.terminal], int(clusters[-1]))

    def _habit(self, queries: Stream) -> Floats:
        """The mean purchase among those confirmed as genuine within a month. A thief's cannot raise it."""
        count, total = window_totals(*self._genuine, queries, MONTH)
        return np.divide(total, count, out=total)

    def _of_card(self) -> Named:
        log, rows, cards = self._log, self._rows, self._cards
        now, parts, habit = cards.take(rows), self._parts[rows], self._habit(cards)
        ratio = np.minimum(self._parts / habit, _LARGEST_RATIO)
        yield "card_habit", habit[rows] / _PARTS
        yield "amount_to_habit", ratio[rows]
        count, excess = window_totals(cards, np.rint(np.fmax(ratio - 2, 0) * _PARTS), now, WEEK)
        yield "card_excess_7d", excess / _PARTS
        yield "card_count_7d", count
        yield "card_count_1d", window_totals(cards, self._parts, now, DAY)[0]
        purchases = cards.take(self._purchase), self._parts[self._purchase]
        count, total = window_totals(*purchases, now, WEEK)
        yield "amount_to_mean_7d", parts * count / total
        yield "mean_7d_to_habit", total / count / habit[rows]
        count, total = window_totals(*purchases, now, MONTH)
        yield "amount_to_mean_30d", parts * count / total
        yield "card_purchases_30d", count
        frauds = cards._replace(time=log.arrival).take(self._frauds)
        yield "card_frauds_30d", window_totals(frauds, np.ones(len(self._frauds)), now, MONTH)[0]

    def _of_places(self, kind: str, place: Indices, nowhere: int) -> Named:
        """Rows at `nowhere` share no place, so they get no values."""
        log = self._log
        now, labels = Stream(log.time, place, nowhere + 1).take(self._rows), Stream(log.arrival, place, nowhere + 1)
        unplaced = np.flatnonzero(now.key == nowhere)
        for name, values in self._risks(now, labels, fully=kind == "terminal"):
            values[unplaced] = np.nan
            yield f"{kind}_{name}", values

    def _risks(self, now: Stream, labels: Stream, fully: bool) -> Named:
        log, known = self._log, labels.take(self._labelled)
        fraud = log.fraud[self._labelled]
        verdicts = fraud.astype(np.float64)
        count, frauds = window_totals(known, verdicts, now, WEEK)
        yield "risk_7d", frauds / count
        count, frauds = window_totals(known, verdicts, now, MONTH)
        if not fully:
            yield "risk_30d", frauds / count
            return
        yield "frauds_30d", frauds
        bad, good = labels.take(self._frauds), known.take(~fraud)
        last_fraud, last_genuine = (latest(own, own.time.astype(np.float64), now, MONTH) for own in (bad, good))
        yield "days_since_fraud", (now.time - last_fraud) / DAY
        last_genuine = np.fmax(last_genuine, now.time - MONTH)
        yield "fraud_run_days", np.where(last_fraud >= last_genuine, (now.time - last_genuine) / DAY, 0.0)
        # A fraud of an outsize amount points at its card; one of an ordinary amount points at the terminal.
        habit = self._habit(self._cards._replace(time=log.arrival).take(self._frauds))
        yield "last_fraud_to_habit", latest(bad, np.nan_to_num(self._parts[self._frauds] / habit, nan=1.0), now, MONTH)
