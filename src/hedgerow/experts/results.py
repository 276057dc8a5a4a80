"""What `combine`, `vote` and `allocate` return."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.core.arrays import Indices, Mask
from hedgerow.core.guarantee import Guarantee
from hedgerow.core.inputs import frame_like, series_like
from hedgerow.experts.baselines import Comparison, Tally
from hedgerow.experts.batch import Played
from hedgerow.experts.rules.rule import Settings
from hedgerow.experts.schedule import Rows, time_order
from hedgerow.experts.table import Table


@dataclass(frozen=True, eq=False)
class Record:
    """Everything about one run of a learner over a table. `blank` makes the learner as it began, if that was new."""

    table: Table
    rows: Rows
    played: Played
    predictions: NDArray[Any]
    experts: list[Any]
    settings: Settings
    guarantee: Guarantee
    blank: Callable[[], Any] | None


class Result:
    """A run over a table. Rows keep the input's order, and a data frame in gives the same kind out.

    Attributes:
        experts: The names of the columns of `weights`.
        guarantee: The rule's theorem, evaluated on all that the learner has seen.
    """

    def __init__(self, record: Record) -> None:
        self.record = record
        self.experts, self.guarantee = record.experts, record.guarantee

    def __repr__(self) -> str:
        rounds, experts = self.record.played.weights.shape
        return f"{type(self).__name__}({rounds} rounds, {experts} experts, guarantee holds: {self.guarantee.holds})"

    @cached_property
    def weights(self) -> Any:
        """Rounds x experts: the weights used for each round. They sum to 1, or are all 0 if all sleep."""
        frame, weights = self.record.table.frame, self.record.played.weights
        return weights if frame is None else frame_like(frame, self.experts, weights)

    @cached_property
    def predictions(self) -> Any:
        """What was issued for each round; missing if all experts slept."""
        frame, predictions = self.record.table.frame, self.record.predictions
        return predictions if frame is None else series_like(frame, "prediction", predictions)

    @property
    def order(self) -> Indices:
        """The rows in time order."""
        return time_order(self.record.rows.time, len(self.record.rows.series))

    @property
    def already_learned(self) -> Mask:
        """The rows that a streaming learner had learned in an earlier run. They get no prediction."""
        return self.record.played.already_learned

    @property
    def all_asleep(self) -> Mask:
        """The rows that got no prediction because no expert was awake."""
        return np.isnan(self.record.played.predictions) & ~self.already_learned

    @property
    def has_outcome(self) -> Mask:
        return ~np.isnan(self.record.rows.outcomes)

    @property
    def scored(self) -> Mask:
        """The rows with both a prediction and an outcome."""
        return self.has_outcome & ~np.isnan(self.record.played.predictions)

    def compare(self, switches: int | None = None) -> Comparison:
        """Score this run beside the baselines and, given `switches`, the best sequence of experts."""
        tally = Tally(self.record.settings, self.experts)
        tally.add(self.record.rows, self.record.played.predictions, whole=True, switches=switches)
        return tally.comparison()


class Combination(Result):
    """The result of `combine`: `predictions`, `weights` and `guarantee`."""


class Vote(Result):
    """The result of `vote`: `predictions`, `mistakes`, `weights` and `guarantee`."""

    @property
    def mistakes(self) -> int:
        wrong = self.record.played.predictions != self.record.rows.outcomes
        return int(np.count_nonzero(wrong & self.scored))


class Allocation(Result):
    """The result of `allocate`: `weights`, `loss` and `guarantee`. `predictions` holds each round's loss."""

    @property
    def loss(self) -> float:
        return float(np.nansum(self.record.played.predictions))
