"""A fitted model: what it takes, its members, and how their scores become probabilities."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hedgerow.boosting.algorithms import one_hot
from hedgerow.boosting.features import Features, Lookups, from_matrix
from hedgerow.boosting.levels import Ranking
from hedgerow.boosting.trees import SPLIT, Splits, route
from hedgerow.core.arrays import Bytes, Floats, Indices, totals_by
from hedgerow.core.errors import InputError
from hedgerow.core.jit import jit
from hedgerow.core.threads import pieces, run_lanes, shares
from hedgerow.core.weights import normalise

# Rows are routed in runs that stay in the first-level cache.
_RUN = 512


@dataclass(frozen=True, eq=False)
class Schema:
    """The `count` columns that a model takes, the features that it makes of text, and its classes."""

    count: int
    names: list[str] | None
    rankings: dict[int, Ranking]
    classes: NDArray[Any]

    @cached_property
    def titles(self) -> list[str]:
        return self.names or [f"x{feature}" for feature in range(self.count)]

    @cached_property
    def text(self) -> set[int]:
        return {ranking.column for ranking in self.rankings.values()}

    @cached_property
    def sources(self) -> Indices:
        """The column that each feature comes from."""
        extra = [self.rankings[feature].column for feature in sorted(self.rankings) if feature >= self.count]
        return np.array([*range(self.count), *extra], dtype=np.int32)

    @cached_property
    def targets(self) -> NDArray[Any]:
        """The classes as another library's estimator gets them: by number, if it would refuse the labels."""
        plain = all(isinstance(label, str) for label in self.classes) or (
            self.classes.dtype.kind in "biuf" and not (self.classes % 1).any()
        )
        return self.classes if plain else np.arange(len(self.classes))

    def lookups(self, features: Features) -> Lookups:
        return {
            feature: (own.column, own.lookup(features.levels[own.column])) for feature, own in self.rankings.items()
        }

    def matrix(self, features: Features) -> Any:
        """Rows x features, all numbers."""
        return features.block(0, features.rows, self.lookups(features)).T if features.columns else features.matrix


@jit
def _add_trees(splits: Splits, starts: Indices, values: Floats, block: Floats, room: Bytes, scores: Floats) -> None:
    width = scores.shape[1]
    flat_scores, flat_values = scores.reshape(scores.size), values.reshape(values.size)
    for first in range(0, len(scores), len(room)):
        leaves, targets = room[: len(scores) - first], flat_scores[first * width :]
        for tree in range(len(starts) - 1):
            route(splits[starts[tree] : starts[tree + 1]], block, first, -np.inf, leaves)
            own = flat_values[(starts[tree] + tree) * width :]
            if width == 1:
                for i in range(len(leaves)):
                    targets[i] += own[leaves[i]]
                continue
            for i in range(len(leaves)):
                target, gains = targets[i * width :], own[leaves[i] * width :]
                for column in range(width):
                    target[column] += gains[column]


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees laid end to end: tree t has the splits from `starts[t]`, and the leaves from `starts[t] + t`.

    Attributes:
        values: Leaves x score columns.
        cover: Each leaf's share of the boosting weight when its tree was grown.
    """

    splits: Splits
    starts: Indices
    values: Floats
    cover: Floats

    def __len__(self) -> int:
        return len(self.starts) - 1

    @classmethod
    def of(cls, trees: list[tuple[Splits, Floats, Floats]], width: int) -> Self:
        blank = np.empty(0, SPLIT), np.empty((0, width)), np.empty(0)
        splits, values, cover = (np.concatenate(parts) for parts in zip(blank, *trees, strict=True))
        return cls(splits, np.cumsum([0, *(len(tree[0]) for tree in trees)], dtype=np.int32), values, cover)

    def trees(self) -> Iterator[tuple[Splits, Floats, Floats]]:
        for tree, (start, stop) in enumerate(pairwise(self.starts.tolist())):
            leaves = slice(start + tree, stop + tree + 1)
            yield self.splits[start:stop], self.values[leaves], self.cover[leaves]

    @property
    def is_stumps(self) -> bool:
        return bool((np.diff(self.starts) <= 1).all())

    def members(self) -> list["Forest"]:
        return [Forest.of([tree], self.values.shape[1]) for tree in self.trees()]

    def add_scores(self, schema: Schema, features: Features, scores: Floats, n_jobs: int | None = 1) -> None:
        lookups = schema.lookups(features) if schema.rankings else {}

        def add(rows: range) -> None:
            room = np.empty(_RUN, dtype=np.uint8)
            for start, block in features.blocks(rows, lookups):
                _add_trees(self.splits, self.starts, self.values, block, room, scores[start : start + block.shape[1]])

        parts = shares(features.rows, n_jobs, work := len(self.values) // 4 + features.count)
        if len(parts) == 1 and features.rows * work < 10**8:
            add(parts[0])
            return
        run_lanes(
            "Predicting", [[partial(add, part[piece]) for piece in pieces(len(part), work // 32)] for part in parts]
        )

    def importances(self, schema: Schema) -> Floats:
        return totals_by(schema.sources[self.splits["feature"]], self.splits["gain"], schema.count)


@dataclass(frozen=True, eq=False)
class Committee:
    """Another library's fitted classifiers, each with its weight."""

    estimators: list[Any]
    weights: list[float]

    def __len__(self) -> int:
        return len(self.estimators)

    def members(self) -> list["Committee"]:
        return [
            Committee([estimator], [weight]) for estimator, weight in zip(self.estimators, self.weights, strict=True)
        ]

    def add_scores(self, schema: Schema, features: Features, scores: Floats, n_jobs: int | None = 1) -> None:
        matrix = schema.matrix(features)
        for estimator, weight in zip(self.estimators, self.weights, strict=True):
            scores += one_hot(np.searchsorted(schema.targets, estimator.predict(matrix)), len(schema.classes), weight)

    def importances(self, schema: Schema) -> Floats:
        parts = (
            weight * estimator.feature_importances_
            for estimator, weight in zip(self.estimators, self.weights, strict=True)
        )
        return sum(parts, np.zeros(schema.count))


@dataclass(frozen=True, eq=False)
class Model:
    """The decision is `scale * (base + the members' scores) + bias`: one column for two classes, else one each."""

    schema: Schema
    ensemble: Forest | Committee
    base: Floats
    scale: float
    bias: Floats

    def decisions(self, features: Features, n_jobs: int | None = 1) -> Floats:
        scores = np.zeros((features.rows, len(self.base)))
        self.ensemble.add_scores(self.schema, features, scores, n_jobs)
        _calibrate(scores, self.scale, self.intercept)
        return scores

    def staged_decisions(self, features: Features) -> Iterator[Floats]:
        scores = np.zeros((features.rows, len(self.base)))
        schema = self.schema
        if schema.rankings and isinstance(self.ensemble, Forest):  # so that text is looked up only once
            schema, features = replace(schema, rankings={}), from_matrix(schema.matrix(features))
        for member in self.ensemble.members():
            member.add_scores(schema, features, scores)
            yield scores * self.scale + self.intercept

    @cached_property
    def intercept(self) -> Floats:
        return self.scale * self.base + self.bias

    @property
    def importances(self) -> Floats:
        gains = self.ensemble.importances(self.schema)
        return gains / (gains.sum() or 1.0)

    def winners(self, decisions: Floats) -> NDArray[Any]:
        labels: NDArray[Any] = self.schema.classes.take(probabilities(decisions).argmax(axis=1))
        return labels

    def forest(self, purpose: str) -> Forest:
        if not isinstance(self.ensemble, Forest):
            raise InputError(f"cannot {purpose} a model that was built on another library's estimator")
        return self.ensemble


@jit
def _calibrate(scores: Floats, scale: float, intercept: Floats) -> None:
    for row in range(len(scores)):
        for column in range(len(intercept)):
            scores[row, column] = scores[row, column] * scale + intercept[column]


def probabilities(decisions: Floats) -> Floats:
    """The softmax of the decisions. A single one is that of the second class, against zero for the first."""
    chances = np.zeros((len(decisions), max(decisions.shape[1], 2)))
    _softmax(decisions, chances)
    return chances


@jit
def _softmax(decisions: Floats, chances: Floats) -> None:
    for row in range(len(chances)):
        own, top, total = chances[row], -np.inf, 0.0
        for column in range(decisions.shape[1]):
            own[len(own) - decisions.shape[1] + column] = decisions[row, column]
        for column in range(len(own)):
            top = max(top, own[column])
        for column in range(len(own)):
            own[column] = np.exp(own[column] - top)
            total += own[column]
        normalise(own, total)


def exportable(classifier: Any) -> tuple[Model, Forest]:
    if not hasattr(type(classifier), "model_"):
        raise InputError(f"cannot export a {type(classifier).__name__}; export a fitted AdaBoostClassifier")
    return classifier.model_, classifier.model_.forest("export")
