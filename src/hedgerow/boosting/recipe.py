"""The settings of one fit: the user's, and defaults that follow from the algorithm and the size of the table."""

import math
from dataclasses import dataclass

from hedgerow.boosting.binning import MOST_BINS
from hedgerow.boosting.options import Options

# Up to this many rows, one holdout is too noisy to go by, so each quarter takes a turn.
_FEW_ROWS = 300
# Fewer rows than this cannot spare any.
_LEAST_ROWS_TO_HOLD_OUT = 12
# With this many rows to a leaf, scores on the training rows are as good as fresh ones for calibration.
_ROWS_PER_LEAF = 50
_LEAST_ROWS_TO_CARRY = 20_000
# Up to this share, a holdout is too small to be worth a second pass over all rows.
SLIGHT_HOLDOUT = 0.05
_MOST_HELD_OUT = 100_000


@dataclass(frozen=True)
class Recipe:
    """The settings of one fit.

    Attributes:
        features: How many features each tree may use.
        holdout: The share of the distinct rows that is held out, if any are.
        rehearsals: How many trial runs, each with its own holdout, calibrate a model that is boosted on all rows.
        row_share: About what share of the rows each tree is grown on.
        least_leaf, damping: In rows of mean weight: a leaf's least weight, and what a Newton step adds to it.
        encore: With the holdout back among the rows, how many times the rounds they bear.
        may_carry: Whether one stump's histograms may be rescaled for the next. Few rows are quicker summed anew.
    """

    rounds: int
    leaves: int
    learning_rate: float
    bins: int
    features: int
    holdout: float
    rehearsals: int
    row_share: float
    least_leaf: float = 0.0
    damping: float = 0.0
    may_carry: bool = False
    encore: float = 1.0


def _within(least: float, value: float, most: float) -> float:
    return max(least, min(value, most))


def choose_recipe(options: Options, rows: int, features: int, classes: int, recurring: bool) -> Recipe:
    """`rows` counts distinct rows, so that repeating a row is the same as weighting it, unless rows recur."""
    holdout = _within(SLIGHT_HOLDOUT, (20_000 if options.stops_early else 5_000) / rows, 0.12 if rows > 1000 else 0.25)
    holdout = min(holdout, _MOST_HELD_OUT / rows)
    rehearsals = 4 if rows <= _FEW_ROWS and not options.holdout else 0
    if rows < _LEAST_ROWS_TO_HOLD_OUT:
        holdout, rehearsals = 0.0, 0
    chosen = max(1, round(features * (options.feature_share or 1)))
    if options.algorithm == "real":
        return _for_real(options, rows, features, classes, recurring, options.holdout or holdout, rehearsals, chosen)
    rounds, leaves, row_share = options.rounds or 50, options.leaves or 2, options.row_share or 1.0
    could_overfit = rows < _ROWS_PER_LEAF * rounds * leaves and not recurring
    return Recipe(
        rounds,
        leaves,
        options.learning_rate or 1.0,
        options.bins or MOST_BINS,
        chosen,
        options.holdout or holdout,
        max(rehearsals, 1) if could_overfit else 0,
        row_share,
        may_carry=leaves == 2 and chosen == features and row_share == 1 and rows >= _LEAST_ROWS_TO_CARRY,
    )


def _for_real(
    options: Options,
    rows: int,
    features: int,
    classes: int,
    recurring: bool,
    holdout: float,
    rehearsals: int,
    chosen: int,
) -> Recipe:
    # More rows bear larger trees and longer steps.
    growth = _within(1, math.sqrt(rows / 25_000), 4)
    usual_leaves = round(min(growth * (16 if classes == 2 else _within(16, rows / 160, 48)), 96))
    leaves, rounds = options.leaves or usual_leaves, options.rounds or (500 if holdout and not rehearsals else 50)
    # Fewer leaves, or fewer rounds, than usual must each do more.
    rate = (0.15 if classes == 2 else 0.3) * math.sqrt(growth * max(usual_leaves / leaves, 1))
    usual_bins = MOST_BINS if recurring else _within(100 if classes == 2 else 48, math.sqrt(rows), MOST_BINS)
    return Recipe(
        rounds,
        leaves,
        options.learning_rate or min(max(rate, 10 / rounds), 0.8),
        options.bins or round(usual_bins),
        chosen if options.feature_share else max(min(features, 8), round(features / 2)),
        holdout,
        rehearsals,
        options.row_share or (1.0 if recurring or rows <= _FEW_ROWS else _within(0.1, 25_000 / rows, 0.3)),
        least_leaf=min(rows / 30, 4),
        damping=_within(1, rows / 10, 10),
        # A small holdout is noisy, and tends to call a halt too soon.
        encore=_within(1.1, 1 + 1500 / rows, 1.4),
    )
