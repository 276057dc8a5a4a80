"""`Detector`: a model, its threshold and the history that it needs to score the next transactions."""

from dataclasses import dataclass, replace
from datetime import date
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.boosting.booster import Booster
from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError
from hedgerow.core.guarantee import Guarantee
from hedgerow.fraud import training
from hedgerow.fraud.clock import DAY, NEVER, date_of, day_of
from hedgerow.fraud.columns import Columns
from hedgerow.fraud.habits import HORIZON, districts_of, feature_table
from hedgerow.fraud.history import History, Joined, joined, recent
from hedgerow.fraud.log import Log, as_log, read_log
from hedgerow.fraud.places import Districts
from hedgerow.fraud.policy import Policy
from hedgerow.fraud.reasons import MOST_REASONS, reasons
from hedgerow.fraud.settings import Settings
from hedgerow.fraud.training import Period

if TYPE_CHECKING:
    from hedgerow.boosting.classifier import AdaBoostClassifier

# A transaction that is posted this many days late can still be scored.
_DAYS_OF_GRACE = 7


@dataclass(frozen=True, eq=False, repr=False)
class Scored:
    """The verdict on a table of transactions.

    Attributes:
        scores: For each row, its probability of fraud; NaN for an earlier row that was not scored.
        alerts: A frame, most urgent first, with each alert's `row` in the input (from 0) and its reasons.
        new_labels: How many transactions of the history got a label, or another one.
        too_late: How many rows are new, but too old for the history to score them.
        guarantee: That of the model.
    """

    scores: Floats
    alerts: Any
    new_labels: int
    too_late: int
    guarantee: Guarantee

    def __repr__(self) -> str:
        return f"Scored({len(self.alerts):,} alerts among {np.isfinite(self.scores).sum():,} transactions)"


@dataclass(frozen=True, eq=False)
class Fitted:
    """`examples` counts the genuine transactions and the frauds that the model learned from."""

    model: Booster
    policy: Policy
    districts: Districts | None
    period: Period
    examples: tuple[int, int]
    history: History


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
    def model_(self) -> "AdaBoostClassifier":
        return self.fitted.model.as_estimator()

    @property
    def threshold_(self) -> float:
        """The least probability of an alert or, with costs, its least expected loss."""
        return self.fitted.policy.threshold

    @property
    def guarantee_(self) -> Guarantee:
        return self.fitted.model.guarantee_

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
        lessons, districts = training.lessons(log, first, settings), districts_of(settings, log)
        training.require_both(fraud := log.fraud[lessons], "training", period)
        model = training.fit_model(feature_table(log, lessons, settings, districts), fraud, settings)
        # The days of waiting are new to the model, and a threshold needs no labels.
        rows = Period(period.end, first + lead).rows(log, settings)
        rows = rows if len(rows) else period.rows(log, settings)
        scores = training.chances(model, feature_table(log, rows, settings, districts))
        policy = self._policy.tuned(scores, len(np.unique(self._days(log, rows))))
        first_day = max(min(first + lead, covered.end - 1), period.end)
        examples, kept = (int((~fraud).sum()), int(fraud.sum())), History.of(log, first_day, settings.clock)
        self._fitted = Fitted(model, policy, districts, period, examples, kept)
        return self

    def score(
        self, transactions: Any, *, since: date | str | None = None, remember: bool = False, allow_gap: bool = False
    ) -> Scored:
        """Score new transactions. The table may also repeat earlier ones, to bring their labels.

        Args:
            since: Score every row from this day on. By default, from the first day that is new to the detector.
            remember: Add the table to the history, ready for the next day.
            allow_gap: Go on although the history seems to lack transactions.
        """
        return self.score_part(transactions, since, remember=remember, allow_gap=allow_gap, may_idle=False)

    def score_part(
        self, transactions: Any, since: date | str | None, *, remember: bool, allow_gap: bool, may_idle: bool
    ) -> Scored:
        """`score`, for whole days of a longer table. Such a part `may_idle`, and have nothing to score."""
        fitted, settings, table = self.fitted, self.settings, Columns(transactions, "the transactions")
        past, clock, new = fitted.history, settings.clock, read_log(table, settings, needs_labels=False)
        log, fresh, new_labels = both = joined(past.log, new)
        if not allow_gap:
            past.refuse_gaps(both, clock)
        rows, day = self._to_score(both, since)
        if not (len(rows) or may_idle or (remember and (new.arrival != NEVER).any())):
            raise InputError(
                f"there is no transaction to score from {date_of(day)} on, and no label in a column"
                f" {settings.label!r} to remember; to judge earlier days, run a backtest"
            )
        features = feature_table(log, rows, settings, fitted.districts) if len(rows) else pl.DataFrame()
        scores, start = training.chances(fitted.model, features), clock.start_of(past.first_day)
        alerts = table.like(self._alerts(log, rows, features, scores))
        if remember:
            oldest = min(clock.day(past.log.time[-1]), *self._days(log, rows[:1]).tolist(), day)
            first_day = max(past.first_day, oldest - _DAYS_OF_GRACE)
            kept = replace(past, log=recent(log, clock.start_of(first_day)), first_day=first_day, current_day=day)
            self._fitted = replace(fitted, history=kept)
        too_late = int(fresh[log.between(start - HORIZON, start)].sum())
        return Scored(
            log.in_input_order(scores, rows, table.rows, np.nan), alerts, new_labels, too_late, self.guarantee_
        )

    def _to_score(self, both: Joined, since: date | str | None) -> tuple[NDArray[np.int64], int]:
        """The table's rows from some day on and, unless the user names the day, any that were posted late."""
        past, clock, log = self.fitted.history, self.settings.clock, both.log
        rows = log.between(clock.start_of(past.first_day), NEVER)
        rows = rows[log.row[rows] >= 0]
        days, fresh = self._days(log, rows), both.fresh[rows]
        if since is None:
            day = int(next(iter(days[fresh & (log.time[rows] >= past.log.time[-1])]), past.current_day))
            return rows[fresh | (days >= day)], day
        if (day := day_of(since, "since")) < past.first_day:
            raise InputError(f"this detector scores from {date_of(past.first_day)} on; backtest earlier days")
        return rows[days >= day], day

    def _days(self, log: Log, rows: NDArray[np.int64]) -> NDArray[np.int64]:
        return self.settings.clock.wall(log.time[rows]) // DAY

    def _alerts(self, log: Log, rows: NDArray[np.int64], features: pl.DataFrame, scores: Floats) -> pl.DataFrame:
        policy = self.fitted.policy
        chosen = policy.alerts(scores, log.amount[rows], self._days(log, rows))
        alerts, words = (
            log.take(rows[chosen]),
            reasons(self.fitted.model, features[chosen] if len(chosen) else pl.DataFrame()),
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
