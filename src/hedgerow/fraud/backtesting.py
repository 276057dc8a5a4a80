"""Backtests: train on the past, wait for the labels, and score the days that follow."""

from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.boosting.curves import Curves
from hedgerow.core.arrays import Floats, Mask
from hedgerow.core.errors import InputError, whole_number
from hedgerow.core.guarantee import Guarantee
from hedgerow.fraud import metrics, training
from hedgerow.fraud.clock import DAY, NEVER, date_of, day_of
from hedgerow.fraud.habits import districts_of, feature_table
from hedgerow.fraud.log import Log, as_log
from hedgerow.fraud.places import Districts
from hedgerow.fraud.policy import USUAL_BUDGET
from hedgerow.fraud.rolling import Featured, blend, scores_by_age
from hedgerow.fraud.settings import MOST_DAYS, Settings
from hedgerow.fraud.training import Period


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """What a detector would have achieved.

    Attributes:
        train_period, test_period: The first and the last day of each.
        test_rows: The rows that the figures are about: those of the test period, less the next two counts.
        known_rows, unlabelled_rows: Test rows left out as their card was known to be compromised, or for no label.
        card_precision: The daily share of the `budget` riskiest cards that had a fraud that day.
        money_caught: The part of `money_at_stake` that is on cards found by that review, from the day they are found.
        intervals: A 95% interval for each of the four figures.
        rivals: In a rolling backtest, the average precision of the model trained once and of each age by itself.
        guarantee: The training error's bound or, in a rolling backtest, that of the blend's regret.
        scores: For each row of the input, its probability of fraud; NaN outside the test period.
        tested, frauds: For each row of the input, whether it is among the `test_rows`, and a fraud among those.
        districts: The clusters of the terminals, if they have locations.
    """

    average_precision: float
    roc_auc: float
    card_precision: float
    budget: int
    money_caught: float
    money_at_stake: float
    intervals: dict[str, tuple[float, float]]
    train_period: tuple[date, date]
    train_rows: int
    train_frauds: int
    test_period: tuple[date, date]
    test_rows: int
    test_frauds: int
    known_rows: int
    unlabelled_rows: int
    rivals: dict[str, float]
    guarantee: Guarantee
    scores: Floats
    tested: Mask
    frauds: Mask
    districts: Districts | None

    def __repr__(self) -> str:
        figures = f"average precision {self.average_precision:.3f}, card precision {self.card_precision:.3f}"
        return f"Backtest({self.test_period[0]} to {self.test_period[1]}, {self.test_rows:,} rows, {figures})"


def backtest(
    transactions: Any,
    *,
    train_from: date | str | None = None,
    test_days: int | None = None,
    keep_known: bool = False,
    budget: int = USUAL_BUDGET,
    rolling: bool = False,
    retrain_days: int | None = None,
    ages: int | None = None,
    **settings: Any,
) -> Backtest:
    """Train on `train_days` days, wait `label_delay` days for their labels, and test on the days after that.

    Args:
        transactions: A data frame or a dict of columns, in any order of time.
        train_from: The first training day. By default the test ends with the log; a rolling one starts early.
        test_days: 7 by default; in a rolling backtest, all that are left.
        keep_known: Also test on cards for which a fraud since `train_from` had been confirmed before the day began.
        budget: How many cards can be reviewed in a day.
        rolling: Retrain every `retrain_days` days (7), and blend the latest `ages` models (4).
        settings: The columns' names and the rest of `Settings`.
    """
    options = Settings(**settings)
    if not rolling and (retrain_days, ages) != (None, None):
        raise InputError("the days between models, and their ages, belong to a rolling backtest")
    budget, ages = (
        whole_number("budget", budget, least=1),
        whole_number("ages", 4 if ages is None else ages, least=1, most=100),
    )
    retrain_days = whole_number("retrain_days", 7 if retrain_days is None else retrain_days, least=1, most=MOST_DAYS)
    log = as_log(transactions, options)
    train, test = _periods(training.days_of(log, options), options, train_from, test_days, rolling)
    lessons, rows = training.lessons(log, train.first, options), test.rows(log, options)
    training.require_both(log.fraud[lessons], "training", train)
    known = np.zeros(len(rows), dtype=bool) if keep_known else _known(log, rows, train, options)
    judged = ~known & (log.arrival[rows] != NEVER)
    training.require_both(log.fraud[rows[judged]], "test", test)

    needed = Period(train.first, test.end).rows(log, options) if rolling else np.concatenate([lessons, rows])
    featured = Featured(log, needed, feature_table(log, needed, options, districts := districts_of(options, log)))
    model = training.fit_model(featured.of(lessons), log.fraud[lessons], options)
    scores, guarantee, rivals = training.chances(model, featured.of(rows)), model.guarantee_, {}
    if rolling:
        advice = scores_by_age(featured, model, test, retrain_days, ages, options)
        for name, own in zip(
            ["trained once", *(f"age {age}" for age in range(ages))], [scores, *advice.T], strict=True
        ):
            rivals[name] = Curves(own[judged], log.fraud[rows[judged]]).average_precision()[0]
        scores, guarantee = blend(log.take(rows), advice)
    del featured
    return Backtest(
        **_figures(log.take(rows[judged]), scores[judged], budget, options),
        budget=budget,
        train_period=(date_of(train.first), date_of(train.end - 1)),
        train_rows=len(lessons),
        train_frauds=int(log.fraud[lessons].sum()),
        test_period=(date_of(test.first), date_of(test.end - 1)),
        known_rows=int(known.sum()),
        unlabelled_rows=int((~known & ~judged).sum()),
        rivals=rivals,
        guarantee=guarantee,
        scores=log.in_input_order(scores, rows, len(log.time), np.nan),
        tested=log.in_input_order(judged, rows, len(log.time), False),
        frauds=log.in_input_order(judged & log.fraud[rows], rows, len(log.time), False),
        districts=districts,
    )


def _periods(
    covered: Period, settings: Settings, train_from: Any, test_days: Any, rolling: bool
) -> tuple[Period, Period]:
    lead = settings.train_days + settings.label_delay
    length = (
        (1 if rolling else 7) if test_days is None else whole_number("test_days", test_days, least=1, most=MOST_DAYS)
    )
    to_the_end = rolling and test_days is None
    if train_from is not None:
        first = day_of(train_from, "train_from")
    elif to_the_end:  # leave the features some history, but most of the days to the test
        first = covered.first + min(max(covered.end - covered.first - lead, 0) // 3, 30)
    else:
        first = max(covered.end - lead - length, covered.first)
    purpose = f"{settings.train_days} days of training, {settings.label_delay} of waiting and {length} of testing"
    whole = Period(first, first + lead + length).within(covered, f"a backtest with {purpose}")
    return Period(first, first + settings.train_days), Period(first + lead, covered.end if to_the_end else whole.end)


def _known(log: Log, rows: NDArray[np.int64], train: Period, settings: Settings) -> Mask:
    """Whether a fraud on each row's card, since training began, had been confirmed on an earlier day."""
    frauds = log.fraud & (log.time >= settings.clock.start_of(train.first))
    confirmed = np.full(len(log.cards), NEVER)
    np.minimum.at(confirmed, log.card[frauds], settings.clock.wall(log.arrival[frauds]) // DAY)
    return confirmed[log.card[rows]] < settings.clock.wall(log.time[rows]) // DAY


def _figures(rows: Log, scores: Floats, budget: int, settings: Settings) -> dict[str, Any]:
    curves = Curves(scores, rows.fraud)
    review = metrics.review(rows, settings.clock.wall(rows.time) // DAY, scores, budget)
    stakes = np.maximum(rows.amount, 0) * rows.fraud
    total, caught = float(stakes.sum()), float(stakes[review.caught].sum())
    share = min(caught / (total or 1), 1.0)
    money = metrics.estimate(share, stakes * (review.caught - share) / (total or 1), rows)
    estimates = {
        "average_precision": metrics.estimate(*curves.average_precision(), rows),
        "roc_auc": metrics.estimate(*curves.roc_auc(), rows),
        "card_precision": review.precision,
        "money_caught": metrics.Estimate(caught, money.low * total, money.high * total),
    }
    return {name: own.value for name, own in estimates.items()} | {
        "intervals": {name: (own.low, own.high) for name, own in estimates.items()},
        "money_at_stake": total,
        "test_rows": len(scores),
        "test_frauds": int(rows.fraud.sum()),
    }
