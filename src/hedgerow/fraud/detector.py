"""`Detector`: a model, its threshold and the history that it needs to score the next transactions."""

from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.boosting.classifier import AdaBoostClassifier
from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError
from hedgerow.core.guarantee import Guarantee
from hedgerow.fraud import history, training
from hedgerow.fraud.clock import DAY, NEVER, date_of, day_of
from hedgerow.fraud.columns import Columns
from hedgerow.fraud.habits import districts_of, feature_table
from hedgerow.fraud.log import Log, as_log, read_log
from hedgerow.fraud.places import Districts
from hedgerow.fraud.policy import Policy
from hedgerow.fraud.reasons import MOST_REASONS, reasons
from hedgerow.fraud.settings import Settings
from hedgerow.fraud.training import Period


@dataclass(frozen=True, eq=False)
class Scored:
    """The verdict on a table of transactions.

    Attributes:
        scores: For each row, its probability of fraud; NaN for a row that only brought its label.
        alerts: A frame, most urgent first, with each alert's `row` in the input (from 0) and its reasons.
    """

    scores: Floats = field(repr=False)
    alerts: Any


@dataclass(frozen=True, eq=False)
class Fitted:
    """`history` suffices for transactions from the day `first_day` on. `examples` counts the genuine and the frauds."""

    model: AdaBoostClassifier
    policy: Policy
    districts: Districts | None
    period: Period
    examples: tuple[int, int]
    history: Log
    first_day: int


class Detector:
    """Learns from a log, and then ranks new transactions for review.

    Args:
        budget: The most alerts in a day; 100 unless costs are given.
        review_cost: What one review costs. A transaction is then an alert if its expected loss is at least that.
        fraud_cost: What a missed fraud costs on top of its amount.
        settings: The columns' names and the rest of `Settings`.
    """

    def __init__(
        self, *, budget: int | None = None, review_cost: float | None = None, fraud_cost: float = 0.0, **settings: Any
    ) -> None:
        self.settings, self._policy = Settings(**settings), Policy.of(budget, review_cost, fraud_cost)
        self._fitted: Fitted | None = None

    def __repr__(self) -> str:
        return f"Detector({f'trained on {self._fitted.period}' if self._fitted else 'not fitted'})"

    @property
    def fitted(self) -> Fitted:
        if self._fitted is None:
            raise InputError("this Detector is not fitted yet; call `fit` first")
        return self._fitted

    @property
    def model_(self) -> AdaBoostClassifier:
        return self.fitted.model

    @property
    def threshold_(self) -> float:
        """The least probability of an alert or, with costs, its least expected loss."""
        return self.fitted.policy.threshold

    @property
    def guarantee_(self) -> Guarantee:
        return self.model_.guarantee_

    def fit(self, transactions: Any, *, train_from: date | str | None = None) -> Self:
        """Train on `train_days` days from `train_from`; by default, the latest whose labels have had time to arrive."""
        settings = self.settings
        log = as_log(transactions, settings)
        covered, lead = training.days_of(log, settings), settings.train_days + settings.label_delay
        if train_from is None:
            purpose = f"training on {settings.train_days} days whose labels take {settings.label_delay} more"
            first = Period(covered.end - lead, covered.end).within(covered, purpose).first
        else:
            first = day_of(train_from, "train_from")
        period = Period(first, first + settings.train_days).within(covered, "training")
        lessons, districts = training.lessons(log, first, settings), districts_of(settings)
        training.require_both(fraud := log.fraud[lessons], "training", period)
        model = training.fit_model(feature_table(log, lessons, settings, districts), fraud, settings)
        # The days of waiting are new to the model, and a threshold needs no labels.
        rows = Period(period.end, first + lead).rows(log, settings)
        rows = rows if len(rows) else period.rows(log, settings)
        scores = training.chances(model, feature_table(log, rows, settings, districts))
        policy = self._policy.tuned(scores, len(np.unique(self._days(log, rows))))
        first_day = max(min(first + lead, covered.end - 1), period.end)
        kept = history.recent(log, settings.clock.start_of(first_day))
        self._fitted = Fitted(
            model, policy, districts, period, (int((~fraud).sum()), int(fraud.sum())), kept, first_day
        )
        return self

    def score(
        self, transactions: Any, *, since: date | str | None = None, remember: bool = False, allow_gap: bool = False
    ) -> Scored:
        """Score new transactions. The table may also repeat earlier ones, to bring their labels.

        Args:
            since: The first day to score. By default, that of the first transaction which the detector has not seen.
            remember: Add the table to the history, ready for the next day.
            allow_gap: Go on although transactions seem to be missing between the history and the table.
        """
        fitted, settings, table = self.fitted, self.settings, Columns(transactions, "the transactions")
        log, fresh = history.joined(fitted.history, read_log(table, settings, needs_labels=False))
        if not allow_gap:
            self._refuse_gap(log)
        rows = log.between(settings.clock.start_of(fitted.first_day), NEVER)
        if since is not None and day_of(since, "since") < fitted.first_day:
            raise InputError(f"this detector scores from {date_of(fitted.first_day)} on; backtest earlier days")
        unseen = self._days(log, rows[fresh[rows]][:1])
        first_day = day_of(since, "since") if since is not None else int(unseen[0]) if len(unseen) else fitted.first_day
        rows = rows[(log.row[rows] >= 0) & (log.time[rows] >= settings.clock.start_of(first_day))]
        if not len(rows) and not remember:
            raise InputError(f"there is no transaction to score from {date_of(first_day)} on; backtest earlier days")
        features = feature_table(log, rows, settings, fitted.districts) if len(rows) else pl.DataFrame()
        scores = training.chances(fitted.model, features)
        alerts = table.like(self._alerts(log, rows, features, scores))
        if remember:
            first_day = first_day if len(rows) else fitted.first_day
            kept = history.recent(log, settings.clock.start_of(first_day))
            self._fitted = replace(fitted, history=kept, first_day=first_day)
        return Scored(log.in_input_order(scores, rows, table.rows, np.nan), alerts)

    def _days(self, log: Log, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return self.settings.clock.wall(log.time[rows]) // DAY

    def _refuse_gap(self, log: Log) -> None:
        """Missing days would pass for quiet ones, and every feature that looks back would be wrong."""
        before = self.fitted.history.time
        following = log.time[np.searchsorted(log.time, before[-1], side="right") :][:1]
        if len(following) and following[0] - before[-1] > max(DAY, np.diff(before).max(initial=0)):
            last, first = (date_of(self.settings.clock.day(time)) for time in (before[-1], following[0]))
            raise InputError(
                f"the detector's history ends on {last}, and the next transaction is on {first}; include the days"
                " between, or score each day with --remember, or else give --allow-gap"
            )

    def _alerts(self, log: Log, rows: NDArray[np.int64], features: pl.DataFrame, scores: Floats) -> pl.DataFrame:
        policy = self.fitted.policy
        chosen = policy.alerts(scores, log.amount[rows], self._days(log, rows))
        alerts, words = (
            log.take(rows[chosen]),
            reasons(self.model_, features[chosen] if len(chosen) else pl.DataFrame()),
        )
        return pl.DataFrame(
            {
                "rank": np.arange(1, len(chosen) + 1),
                "row": alerts.row.astype(np.int64),
                "time": self.settings.clock.shown(alerts.time),
                "card": log.cards.gather(alerts.card),
                "terminal": log.terminals.extend_constant(None, 1).gather(alerts.terminal),
                "amount": alerts.amount,
                "score": scores[chosen],
                "expected_loss": policy.expected_losses(scores[chosen], alerts.amount),
            }
            | {
                f"reason_{place + 1}": pl.Series(
                    [own[place] if place < len(own) else None for own in words], dtype=pl.String
                )
                for place in range(MOST_REASONS)
            }
        )
