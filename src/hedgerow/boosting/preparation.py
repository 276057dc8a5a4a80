"""From examples to shards of binned rows, and the weak learner that works on them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.boosting import binning
from hedgerow.boosting.algorithms import ALGORITHMS
from hedgerow.boosting.features import Features
from hedgerow.boosting.grower import Grower
from hedgerow.boosting.holdout import Holdout
from hedgerow.boosting.learners import DoublingStumps, ForeignEstimators, HistogramTrees, WeakLearner
from hedgerow.boosting.levels import FOLDS, Levels
from hedgerow.boosting.model import Schema
from hedgerow.boosting.options import Options
from hedgerow.boosting.portion import Portion, Rows
from hedgerow.boosting.recipe import Recipe
from hedgerow.core.arrays import Floats
from hedgerow.core.threads import Crew, shares

# Bins are cut on about this many distinct rows, or fewer in a very wide table.
_BINNING_ROWS, _BINNING_CELLS = 50_000, 25_000_000


@dataclass(frozen=True, eq=False)
class Encoding:
    schema: Schema
    cross_fitted: bool


def encode(rows: Rows, outline: Features, classes: NDArray[Any], held: Holdout | None, *, cross_fit: bool) -> Encoding:
    """Turn text into numbers, without the holdout. To `cross_fit` a column of many levels also shows their sizes."""
    rankings, width = {}, outline.count
    fitted: dict[int, tuple[int, Floats]] = {}
    for column, names in outline.levels.items():
        levels = Levels(column, names, rows.summed(Portion.level_totals, column, held))
        if not (cross_fit and levels.are_many):
            rankings[column] = levels.by_rank()
            continue
        views = [(own := levels.by_size(), own.lookup(names).repeat(FOLDS))]
        inside = rows.summed(Portion.fold_totals, column, np.ones(len(classes)))
        for direction in levels.directions:
            leanings = rows.summed(Portion.fold_totals, column, levels.pulls(direction))
            views.append((levels.by_classes(direction), levels.cross_fitted(direction, inside, leanings)))
        for feature, (ranking, numbers) in zip([column, *range(width, width + len(views) - 1)], views, strict=True):
            rankings[feature], fitted[feature] = ranking, (column, numbers)
        width += len(views) - 1
    schema = Schema(outline.count, outline.names, rankings, classes)
    rows.each(Portion.encode, {**schema.lookups(outline), **fitted}, {column for column, _ in fitted.values()})
    return Encoding(schema, bool(fitted))


def histogram_trees(
    rows: Rows, schema: Schema, distinct: int, options: Options, recipe: Recipe, threads: int
) -> WeakLearner:
    algorithm, edges = ALGORITHMS[options.algorithm], _edges(rows, schema, distinct, recipe, threads)
    rows.each(Portion.bin, edges, kind := algorithm.kind_for(len(schema.classes)))
    grower = Grower(
        rows, binning.bin_counts(edges), len(schema.classes), kind, algorithm.criterion, recipe, options.seed
    )
    return HistogramTrees(rows, grower, edges)


def _edges(rows: Rows, schema: Schema, distinct: int, recipe: Recipe, threads: int) -> Floats:
    most_rows = max(2000, min(_BINNING_ROWS, _BINNING_CELLS // len(schema.sources)))
    # The holdout has the lowest keys, so take the highest.
    columns, weights = rows.joined(Portion.sample, np.uint64(max(2**64 - 2**64 * most_rows // distinct, 0)))
    # Neighbouring ranks of a text column need not be alike, so those are merged as little as can be.
    bins = [binning.MOST_BINS if feature in schema.text else recipe.bins for feature in range(len(columns))]
    with Crew(len(parts := shares(len(columns), threads, 10 * len(weights)))) as crew:
        return np.vstack(crew.map(binning.find_edges, parts, columns, weights, bins))


def unbinned(portion: Portion, schema: Schema, options: Options) -> WeakLearner:
    """The learners that work on the raw values: another library's estimator, or else exact stumps."""
    portion.bin(None, ALGORITHMS[options.algorithm].kind_for(len(schema.classes)))
    features, (shard,) = portion.examples.features, portion.team.shards
    if options.estimator is not None:
        return ForeignEstimators(shard, options, schema.matrix(features), schema)
    return DoublingStumps(shard, features.block(0, features.rows, schema.lookups(features)))
