"""Sharing a decision out among the features, and folding stumps into a scorecard.

Each node is worth the mean of the leaves below it, weighted by their cover. A row's path credits each change in
that worth to the feature that was split on, so the credits and the roots' worth sum to the decision.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hedgerow.boosting.features import Features
from hedgerow.boosting.model import Model
from hedgerow.boosting.trees import Splits, children, route
from hedgerow.core.arrays import Bytes, Floats, Indices
from hedgerow.core.errors import InputError
from hedgerow.core.jit import jit
from hedgerow.core.threads import pieces, run_lanes, shares

BASE_COLUMN = "(base)"


@jit
def _credit(
    splits: Splits,
    starts: Indices,
    entries: Indices,
    parents: Indices,
    columns: Indices,
    changes: Floats,
    block: Floats,
    leaves: Bytes,
    credits: Floats,
) -> None:
    """Branch 2s of split s is staying, and 2s + 1 moving.

    `entries` has the branch that leads to each leaf, `parents` that to each split, and `columns` each split's column.
    """
    for tree in range(len(starts) - 1):
        route(splits[starts[tree] : starts[tree + 1]], block, 0, -np.inf, leaves)
        for row in range(len(leaves)):
            branch = entries[starts[tree] + tree + leaves[row]]
            while branch >= 0:
                for column in range(changes.shape[1]):
                    credits[row, columns[branch // 2], column] += changes[branch, column]
                branch = parents[branch // 2]


class Explainer:
    def __init__(self, model: Model) -> None:
        self._schema, self._forest = model.schema, (forest := model.forest("explain"))
        self._entries, self._parents = (
            np.full(len(forest.values), -1, np.int32),
            np.full(len(forest.splits), -1, np.int32),
        )
        self._changes, self.base = np.zeros((2 * len(forest.splits), len(model.base))), model.intercept
        self._columns = model.schema.sources[forest.splits["feature"]]
        for tree, (splits, values, cover) in enumerate(forest.trees()):
            start = int(forest.starts[tree])
            for branch, child in enumerate(children(splits).ravel().tolist(), start=2 * start):
                if child < 0:
                    self._entries[start + tree + ~child] = branch
                else:
                    self._parents[start + child] = branch
            worth, mass = values * model.scale, cover + 1e-300
            # Undoing the splits, last first, merges each new leaf back into the one that it left.
            for number, leaf in reversed(list(enumerate(splits["leaf"].tolist()))):
                pair = [leaf, number + 1]
                merged = mass[pair] / mass[pair].sum() @ worth[pair]
                self._changes[2 * (start + number) :][:2] = worth[pair] - merged
                worth[leaf], mass[leaf] = merged, mass[pair].sum()
            self.base = self.base + worth[0]

    def _fill(self, block: Floats, credits: Floats) -> None:
        forest, leaves = self._forest, np.empty(block.shape[1], dtype=np.uint8)
        _credit(
            forest.splits,
            forest.starts,
            self._entries,
            self._parents,
            self._columns,
            self._changes,
            block,
            leaves,
            credits,
        )

    def contributions(self, features: Features, n_jobs: int | None = 1) -> Floats:
        """Rows x (features, and then the base) x score columns."""
        credits = np.zeros((features.rows, features.count + 1, len(self.base)))
        credits[:, -1] = self.base
        lookups = self._schema.lookups(features)

        def fill(rows: range) -> None:
            for start, block in features.blocks(rows, lookups):
                self._fill(block, credits[start : start + block.shape[1]])

        parts = shares(features.rows, n_jobs, 20 * len(self._forest))
        runs = [[part[piece] for piece in pieces(len(part), len(self._forest))] for part in parts]
        run_lanes("Explaining", [[partial(fill, rows) for rows in own] for own in runs])
        return credits

    def scorecard(self) -> "Scorecard":
        if not self._forest.is_stumps:
            raise InputError("only a model of stumps folds into a scorecard; fit it with max_leaf_nodes=2")
        bands = []
        for column in np.unique(self._columns).tolist():
            bands += self._text_bands(column) if column in self._schema.text else self._number_bands(column)
        return Scorecard(_squeezed(self.base), bands)

    def _points(self, column: int, features: dict[int, Any]) -> list[Any]:
        """What a column earns for each of some values of the features that are made from it."""
        rows = len(features[column])
        block, credits = (
            np.zeros((len(self._schema.sources), rows)),
            np.zeros((rows, self._schema.count, len(self.base))),
        )
        block[list(features)] = list(features.values())
        self._fill(block, credits)
        return [_squeezed(points) for points in credits[:, column]]

    def _number_bands(self, column: int) -> list["Band"]:
        title, top = self._schema.titles[column], np.finfo(np.float64).max
        cuts = np.unique(self._forest.splits["threshold"][self._columns == column])
        cuts = cuts[cuts < top].tolist()
        # A band's points are what its own upper end gets.
        *points, missing = self._points(column, {column: [*cuts, top, np.nan]})
        ends = zip(points, [-np.inf, *cuts], [*cuts, np.inf], strict=True)
        return [*(Band(title, own, low, high) for own, low, high in ends), Band(title, missing, missing=True)]

    def _text_bands(self, column: int) -> list["Band"]:
        title, levels = self._schema.titles[column], list(self._schema.rankings[column].ranks)
        rankings = {feature: own for feature, own in self._schema.rankings.items() if own.column == column}
        # No level starts with a space, so that stands for an unseen one.
        *points, missing = self._points(
            column, {feature: own.lookup([*levels, " ", None]) for feature, own in rankings.items()}
        )
        groups: dict[str, list[int]] = {}
        for place, own in enumerate(points):
            groups.setdefault(repr(own), []).append(place)
        bands = [
            Band(
                title,
                points[places[0]],
                levels=tuple(levels[place] for place in places if place < len(levels)),
                other=len(levels) in places,
            )
            for places in groups.values()
        ]
        return [*bands, Band(title, missing, missing=True)]


def _squeezed(points: Floats) -> Any:
    return points.item() if len(points) == 1 else points.tolist()


@dataclass(frozen=True)
class Band:
    """The points for `low < x <= high`; or for `levels`, and with `other` any level not listed; or for `missing`."""

    feature: str
    points: Any
    low: float | None = None
    high: float | None = None
    levels: tuple[str, ...] = ()
    other: bool = False
    missing: bool = False

    @property
    def condition(self) -> str:
        if self.low is None or self.high is None:
            return "missing" if self.missing else ", ".join([*map(repr, self.levels), *["any other"] * self.other])
        ends = [f"above {self.low:.12g}"] * (self.low > -np.inf) + [f"up to {self.high:.12g}"] * (self.high < np.inf)
        return ", ".join(ends) or "any number"


@dataclass(frozen=True)
class Scorecard:
    """A row's decision is `base` plus, for each feature, the points of the band that it falls in."""

    base: Any
    bands: list[Band]

    def rows(self) -> list[tuple[Any, ...]]:
        """The feature, the condition, and the points in each column of the decision."""
        banded = [(band.feature, band.condition, *np.atleast_1d(band.points)) for band in self.bands]
        return [(BASE_COLUMN, "", *np.atleast_1d(self.base)), *banded]
