"""The weak learners. Each proposes a member, having put every row into one of its leaves."""

import copy
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from hedgerow.boosting import binning
from hedgerow.boosting.exact import ExactStumps
from hedgerow.boosting.grower import Grower
from hedgerow.boosting.loop import Proposal, Round
from hedgerow.boosting.model import Committee, Forest, Schema
from hedgerow.boosting.options import Options
from hedgerow.boosting.portion import Rows
from hedgerow.boosting.shard import Shard
from hedgerow.boosting.trees import SPLIT, Splits
from hedgerow.core.arrays import Floats


class WeakLearner(ABC):
    @abstractmethod
    def restart(self, again: list[Round]) -> None:
        """Begin a run, once the rows have. The members of `again` are offered first, where that saves work."""

    @abstractmethod
    def propose(self, row_weight: float, damping: float) -> Proposal: ...

    @abstractmethod
    def assemble(self, rounds: list[Round], width: int) -> Forest | Committee: ...


def _forest(rounds: list[Round], width: int) -> Forest:
    return Forest.of([(own.learner, own.vote.values, own.sums.sum(axis=1) / own.sums.sum()) for own in rounds], width)


class HistogramTrees(WeakLearner):
    def __init__(self, rows: Rows, grower: Grower, edges: Floats) -> None:
        self._rows, self._grower, self._edges = rows, grower, edges

    def restart(self, again: list[Round]) -> None:
        self._again = (done.learner for done in again)
        self._grower.restart()

    def propose(self, row_weight: float, damping: float) -> Proposal:
        splits: Splits | None = next(self._again, None)
        if splits is None:
            splits = self._grower.grow(row_weight, damping)
        return Proposal(splits, self._rows.total(Shard.sum_tree, splits))

    def assemble(self, rounds: list[Round], width: int) -> Forest:
        forest = _forest(rounds, width)
        forest.splits["threshold"] = binning.upper_edges(
            self._edges, forest.splits["feature"], forest.splits["threshold"]
        )
        return forest


class DoublingStumps(WeakLearner):
    """Exact stumps, on weights kept exactly as a count of doublings."""

    def __init__(self, shard: Shard, columns: Floats) -> None:
        self._shard, self._columns = shard, columns
        self._stumps = ExactStumps(columns, self._shard.labels)

    def restart(self, again: list[Round]) -> None:
        self._weights, self._mistakes = self._shard.given, np.zeros(len(self._shard.given), dtype=np.int64)

    def propose(self, row_weight: float, damping: float) -> Proposal:
        shard = self._shard
        feature, threshold, side = self._stumps.best(self._weights, self._mistakes)
        shard.leaves[:] = ~(self._columns[feature] <= threshold)
        self._mistakes += (shard.leaves ^ side) != shard.labels
        splits = np.array([(0, feature, threshold, 1, 1.0)], dtype=SPLIT)
        return Proposal(splits, shard.sum_leaves(2), np.array([side, 1 - side], dtype=np.int32))

    def assemble(self, rounds: list[Round], width: int) -> Forest:
        return _forest(rounds, width)


class ForeignEstimators(WeakLearner):
    """Clones of a scikit-learn classifier, given the very seeds and weights that scikit-learn's AdaBoost gives.

    Its trees break ties by the last bit of a sum, so weights that were only nearly the same would change them.
    """

    def __init__(self, shard: Shard, options: Options, matrix: Any, schema: Schema) -> None:
        self._shard, self._options, self._matrix, self._classes = shard, options, matrix, schema.targets

    def restart(self, again: list[Round]) -> None:
        weights = self._shard.given
        self._random, self._weights = copy.deepcopy(self._options.random), weights / weights.sum()
        self._least = np.finfo(np.float64).eps * (weights > 0)

    def propose(self, row_weight: float, damping: float) -> Proposal:
        from sklearn.base import clone

        shard, classes, estimator = self._shard, self._classes, clone(self._options.estimator)
        seeded = sorted(name for name in estimator.get_params() if name.rpartition("__")[2] == "random_state")
        estimator.set_params(**{name: self._random.randint(np.iinfo(np.int32).max) for name in seeded})
        shard.own[:] = weights = np.maximum(self._weights, self._least)
        estimator.fit(self._matrix, classes[shard.labels], sample_weight=weights)
        shard.leaves[:] = np.searchsorted(classes, estimator.predict(self._matrix))
        wrong = shard.leaves != shard.labels
        if 0 < (error := np.average(wrong, weights=weights)) < 1:
            alpha = (self._options.learning_rate or 1.0) * (np.log((1 - error) / error) + np.log(len(classes) - 1.0))
            with np.errstate(divide="ignore"):
                raised = np.exp(np.log(weights) + min(alpha, 700.0) * wrong)
            self._weights = raised / raised.sum()
        return Proposal(estimator, shard.sum_leaves(len(classes)), np.arange(len(classes), dtype=np.int32))

    def assemble(self, rounds: list[Round], width: int) -> Committee:
        return Committee([done.learner for done in rounds], [done.vote.weight for done in rounds])
