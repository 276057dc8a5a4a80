"""The days that a model learns from, and the model."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.boosting.booster import Booster
from hedgerow.core.arrays import Floats, Mask
from hedgerow.core.errors import InputError
from hedgerow.fraud.clock import date_of
from hedgerow.fraud.log import Log
from hedgerow.fraud.settings import Settings


@dataclass(frozen=True)
class Period:
    """The days from `first` up to, but without, `end`."""

    first: int
    end: int

    def __str__(self) -> str:
        return f"{date_of(self.first)} to {date_of(self.end - 1)}"

    def rows(self, log: Log, settings: Settings) -> NDArray[np.int64]:
        return log.between(settings.clock.start_of(self.first), settings.clock.start_of(self.end))

    def within(self, covered: "Period", purpose: str) -> "Period":
        if self.first < covered.first or self.end > covered.end:
            raise InputError(f"too short a history: {purpose} needs {self}, but the transactions run from {covered}")
        return self


def days_of(log: Log, settings: Settings) -> Period:
    return Period(settings.clock.day(log.time[0]), settings.clock.day(log.time[-1]) + 1)


def lessons(log: Log, first: int, settings: Settings) -> NDArray[np.int64]:
    """The rows of the training days whose labels arrive before the model is first used, `label_delay` days later."""
    period = Period(first, first + settings.train_days)
    rows = period.rows(log, settings)
    return rows[log.arrival[rows] < settings.clock.start_of(period.end + settings.label_delay)]


def lacking(fraud: Mask) -> str | None:
    return "fraud" if not fraud.any() else "genuine transaction" if fraud.all() else None


def require_both(fraud: Mask, purpose: str, period: Period) -> None:
    if kind := lacking(fraud):
        advice = "choose other days, or more of them"
        if kind != "fraud" or not len(fraud):
            advice += ". An empty label is unknown: a genuine transaction needs a 0"
        raise InputError(f"no {kind} is labelled in the {purpose} period, {period}; {advice}")


def fit_model(table: pl.DataFrame, fraud: Mask, settings: Settings) -> Booster:
    """Frauds are few, so many short steps on small samples rank them more steadily than early stopping does."""
    sample = min(max(3000, 6 * int(fraud.sum())) / len(fraud), 1.0)
    return Booster(
        n_estimators=600,
        learning_rate=0.0125,
        max_leaf_nodes=24,
        max_features=0.65,
        max_bins=255,
        subsample=sample,
        random_state=settings.seed,
        n_jobs=settings.n_jobs,
    ).fit(table, fraud.astype(np.int8))


def chances(model: Booster, table: pl.DataFrame) -> Floats:
    return model.predict_proba(table)[:, 1] if len(table) else np.empty(0)
