"""The training rows that one process holds, and all that a fit asks of them.

A fit sees its rows only through `Rows.each`. On one machine there is one portion, and on a cluster one for each worker.
What comes back is sums, or samples whose size does not grow with the table.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hedgerow.boosting import binning, holdout, margins
from hedgerow.boosting.examples import Examples
from hedgerow.boosting.features import Features, Lookups
from hedgerow.boosting.holdout import Holdout
from hedgerow.boosting.levels import FOLDS
from hedgerow.boosting.model import Model
from hedgerow.boosting.shard import Shard, Team
from hedgerow.core.arrays import Bytes, Floats, Indices, Keys, totals_by
from hedgerow.core.threads import Crew, shares


class Outcome(NamedTuple):
    """Of the weight that was boosted on: all of it, what is misclassified, and the logarithm of `real`'s total."""

    weight: float
    wrong: float
    log_total: float


class Portion:
    """Use it in a `with` block, for which its threads live."""

    def __init__(self, examples: Examples, threads: int) -> None:
        self.examples, self._threads = examples, threads
        self.places: Indices | slice = slice(None)
        self._crew = Crew(len(self._parts()))

    def __enter__(self) -> Self:
        self._crew.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._crew.__exit__()

    def _parts(self) -> list[range]:
        features, classes = self.examples.features, len(self.examples.classes)
        work = 1 + (features.count + 4) * (1 if classes == 2 else 2 + classes // 4) // 16
        return shares(features.rows, self._threads, work)

    def outline(self) -> tuple[Features, NDArray[Any]]:
        """The columns without their rows, and the classes."""
        return replace(self.examples.features, rows=0, matrix=None, columns=[], given=None), self.examples.classes

    def hash_rows(self, seed: int) -> Keys:
        self.keys: Keys = np.empty(self.examples.features.rows, dtype=np.uint64)
        self._crew.map(self.examples.features.fill_keys, self._parts(), seed, self.keys)
        return holdout.lowest(self.keys)

    def labelled_keys(self) -> Keys:
        return holdout.lowest(self.keys + self.examples.labels)

    def values_of(self, column: int) -> NDArray[Any]:
        """The distinct ones, but of numbers just enough to tell whether they are few."""
        features = self.examples.features
        return np.unique(features.column(column))[: None if column in features.levels else binning.MOST_BINS + 1]

    def class_totals(self) -> Floats:
        return totals_by(self.examples.labels, self.examples.weights, len(self.examples.classes))

    def merge_equal(self) -> None:
        self.examples, self.keys, self.places = holdout.merge_equal(self.examples, self.keys)

    def between(self, low: np.uint64, high: np.uint64) -> tuple[Keys, Bytes, Floats]:
        rows = np.flatnonzero((self.keys >= low) & (self.keys < high))
        return self.keys[rows], self.examples.labels[rows], self.examples.weights[rows]

    def _weights_without(self, held: Holdout | None) -> Floats:
        weights = self.examples.weights
        return weights if held is None else weights - held(self.examples, self.keys)

    def level_totals(self, column: int, held: Holdout | None) -> Floats:
        """Levels x classes."""
        examples, classes = self.examples, len(self.examples.classes)
        cells = examples.features.columns[column].astype(np.intp) * classes + examples.labels
        count = len(examples.features.levels[column]) * classes
        return totals_by(cells, self._weights_without(held), count).reshape(-1, classes)

    def _folded(self, column: int) -> Indices:
        cells: Indices = self.examples.features.columns[column] * FOLDS + (self.keys % FOLDS).astype(np.int32)
        return cells

    def fold_totals(self, column: int, factors: Floats) -> Floats:
        """Levels x folds: the weight, times a factor for each class."""
        examples, count = self.examples, len(self.examples.features.levels[column]) * FOLDS
        return totals_by(self._folded(column), factors[examples.labels] * examples.weights, count).reshape(-1, FOLDS)

    def encode(self, lookups: Lookups, folded: set[int]) -> None:
        """The lookups of the `folded` columns have an entry for each level and fold."""
        features = self.examples.features
        columns = [self._folded(place) if place in folded else own for place, own in enumerate(features.columns)]
        self._encoded, self._lookups = replace(features, columns=columns), lookups

    def sample(self, least_key: np.uint64) -> tuple[Floats, Floats]:
        """Features x rows, and the rows' weights."""
        features, weights = self._encoded, self.examples.weights
        if least_key:
            features, weights = features.take(chosen := self.keys >= least_key), weights[chosen]
        columns = np.empty((features.width(self._lookups), features.rows))
        for start, block in features.blocks(range(features.rows), self._lookups):
            columns[:, start : start + block.shape[1]] = block
        return columns, weights

    def bin(self, edges: Floats | None, kind: int) -> None:
        """Without `edges`, make one shard without bins, for a learner that works on the values themselves."""
        examples = self.examples

        def binned(rows: range) -> Shard:
            own, width = slice(rows.start, rows.stop), 0 if edges is None else len(edges)
            shard = Shard(width, examples.labels[own], self.keys[own], kind, len(examples.classes))
            for start, block in () if edges is None else self._encoded.blocks(rows, self._lookups):
                binning.fill_bins(block, edges, start - rows.start, shard.by_feature, shard.by_row)  # type: ignore[arg-type]
            return shard

        parts = [range(len(self.keys))] if edges is None else self._parts()
        self.team = Team(self._crew.map(binned, parts), self._crew)

    def restart(self, held: Holdout | None, base: Floats) -> Floats:
        """Begin a run without the holdout. Returns its weight, and the count of its rows."""
        self._weights = weights = self._weights_without(held)
        self.team.restart(weights, base)
        return np.array([weights.sum(), np.count_nonzero(weights)])

    def total(self, method: Callable[..., Any], *arguments: Any) -> Any:
        return self.team.total(method, *arguments)

    def largest(self, method: Callable[..., float], *arguments: Any) -> float:
        return self.team.largest(method, *arguments)

    def appoint_judges(self, held: Holdout) -> tuple[Bytes, Floats]:
        self._judges = rows = np.flatnonzero(weights := held(self.examples, self.keys))
        return self.examples.labels[rows], weights[rows]

    def judges_scores(self) -> Floats:
        return self.team.scores(self._judges)

    def conclude(self, rate: float, whole_votes: bool, afresh: Model | None) -> Outcome:
        """Judge the final scores: those that boosting kept or, if its rows were cross-fitted, the model's `afresh`."""
        scores, labels, weights = self.team.scores(), self.examples.labels, self._weights
        del self.team  # its bins are most of the memory in use
        scores /= rate
        scores = np.rint(scores) if whole_votes else scores
        if afresh:
            scores[:] = afresh.base
            afresh.ensemble.add_scores(afresh.schema, self.examples.features, scores, self._threads)
        self.leads = margins.leads(scores, labels)
        log_total = margins.log_total_weight(scores, labels, weights) if afresh else 0.0
        return Outcome(float(weights.sum()), float(weights[margins.are_wrong(scores, labels)].sum()), log_total)


class Rows:
    """All the portions. This one has just its own; a cluster overrides `each` and `gathered`."""

    def __init__(self, portion: Portion | None) -> None:
        self.own = portion

    def each(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        return [method(self.own, *arguments)]

    def gathered(self) -> "Rows":
        """Merged rows, as one portion in this process."""
        return self

    def summed(self, method: Callable[..., Any], *arguments: Any) -> Any:
        first, *rest = self.each(method, *arguments)
        return sum(rest, first)

    def joined(self, method: Callable[..., tuple[NDArray[Any], ...]], *arguments: Any) -> list[NDArray[Any]]:
        """Each of the arrays that the method returns, end to end along its last axis."""
        parts = self.each(method, *arguments)
        return list(parts[0]) if len(parts) == 1 else [np.concatenate(own, -1) for own in zip(*parts, strict=True)]

    def total(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """The sum of a method of `Shard` over all shards. This is the seam behind which histograms are summed."""
        return self.summed(Portion.total, method, *arguments)

    def largest(self, method: Callable[..., float], *arguments: Any) -> float:
        return float(max(self.each(Portion.largest, method, *arguments)))
