"""Retraining as labels arrive, and blending the models of each age."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.boosting.booster import Booster
from hedgerow.core import progress
from hedgerow.core.arrays import Floats
from hedgerow.core.guarantee import Guarantee
from hedgerow.experts.combination import combine
from hedgerow.fraud import training
from hedgerow.fraud.clock import NEVER
from hedgerow.fraud.log import Log
from hedgerow.fraud.settings import Settings
from hedgerow.fraud.training import Period


@dataclass(frozen=True, eq=False)
class Featured:
    """A log, and the features of some of its rows."""

    log: Log
    rows: NDArray[np.int64]
    table: pl.DataFrame

    def of(self, rows: NDArray[np.int64]) -> pl.DataFrame:
        places = np.searchsorted(self.rows, rows)
        whole_run = len(places) and places[-1] - places[0] < len(places)
        return self.table.slice(int(places[0]), len(places)) if whole_run else self.table[places]


def scores_by_age(
    featured: Featured, first: Booster, test: Period, retrain_days: int, ages: int, settings: Settings
) -> Floats:
    """The test rows x ages. Age 0 is the latest model, and until there are enough the first one stands in."""
    log, models, parts = featured.log, [first] * ages, []
    for day in range(test.first, test.end, retrain_days):
        rows = training.lessons(log, day - settings.label_delay - settings.train_days, settings)
        with progress.watching(lambda *_: None):
            # Days with one kind of label teach nothing, and the models stay as they are.
            if day > test.first and not training.lacking(log.fraud[rows]):
                models = [training.fit_model(featured.of(rows), log.fraud[rows], settings), *models[:-1]]
            table = featured.of(Period(day, min(day + retrain_days, test.end)).rows(log, settings))
            parts.append(np.column_stack([training.chances(model, table) for model in models]))
        progress.report("Retraining", (day + 1 - test.first) / (test.end - test.first))
    return np.vstack(parts)


def blend(rows: Log, advice: Floats) -> tuple[Floats, Guarantee]:
    """The weights of a transaction come from the labels that had arrived before it.

    The first model to have learned a new pattern needs another delay to prove itself. So the latest model always has
    half of the weight, and each expert is the mean of it and one age.
    """
    labelled = rows.arrival != NEVER
    combined = combine(
        (advice + advice[:, :1]) / 2,
        np.where(labelled, rows.fraud, np.nan),
        method="fixed-share",
        time=rows.time,
        known_at=np.where(labelled, rows.arrival + 1.0, np.nan),
    )
    return combined.predictions, combined.guarantee
