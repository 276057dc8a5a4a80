"""Growing one tree from histograms, a batch of leaves at a time."""

import numpy as np

from hedgerow.boosting.portion import Rows
from hedgerow.boosting.recipe import Recipe
from hedgerow.boosting.shard import Shard
from hedgerow.boosting.splitting import SPARE_ROWS, advance
from hedgerow.boosting.trees import SPLIT, Splits
from hedgerow.boosting.weighting import PER_CLASS
from hedgerow.core.arrays import CLEARANCE, Floats, Indices, zeros_apart

# A carried histogram is summed afresh once its rounding errors may have grown by this factor.
_MOST_DRIFT = 1000.0
# In a carried histogram, a side with less than this share of the weight may be mere rounding.
_CARRIED_RESOLUTION = 1e-6


class Grower:
    """`bins` is each feature's number of bins, that of the missing values included."""

    def __init__(
        self, team: Rows, bins: Indices, classes: int, kind: int, criterion: int, recipe: Recipe, seed: int
    ) -> None:
        self._team, self._bins, self._criterion, self._recipe = team, bins, criterion, recipe
        self._rng = np.random.default_rng(seed)
        self._width = classes * (2 if kind >= PER_CLASS else 1)
        most_bins = int(np.sort(bins)[-recipe.features :].sum())
        self._cells = zeros_apart(recipe.leaves * most_bins * self._width)
        self._spare = zeros_apart(SPARE_ROWS, max(most_bins, self._width) + CLEARANCE)
        self._offers = np.zeros(recipe.leaves, SPLIT)
        self._lighter_moves, self._homes, self._wanted = np.zeros((3, recipe.leaves), dtype=np.int32)
        self._carries = recipe.may_carry and kind < PER_CLASS
        self.restart()

    def restart(self) -> None:
        self._sides: Floats | None = None
        self._drift = 1.0

    def grow(self, row_weight: float, damping: float) -> Splits:
        """Splits whose thresholds are bins. `row_weight` is the mean weight of a row."""
        recipe, wanted = self._recipe, self._wanted
        features = np.sort(self._rng.permutation(len(self._bins))[: recipe.features]).astype(np.int32)
        starts = np.zeros(len(features) + 1, dtype=np.int32)
        np.cumsum(self._bins[features], out=starts[1:])
        shape = recipe.leaves, self._width, int(starts[-1])
        histograms = self._cells[: shape[0] * shape[1] * shape[2]].reshape(shape)
        level = float(np.ceil(row_weight / recipe.row_share)) if recipe.row_share < 1 else 0.0
        tree, least = (int(self._rng.integers(2**62)), level, features, starts), recipe.least_leaf * row_weight
        splits, first, count = np.zeros(recipe.leaves - 1, SPLIT), 0, 0
        wanted[0] = self._homes[0] = 0
        if (fresh := self._carried(int(starts[1]))) is None:
            fresh = self._team.total(Shard.plant, *tree, splits[:0], wanted[:1])
        else:
            least = _CARRIED_RESOLUTION * fresh[0, : starts[1]].sum()
        rules = self._criterion, max(damping, 1.0), max(least, 1.0), features, starts
        leaves = histograms, self._offers, self._lighter_moves, self._homes
        while True:
            first, count = count, advance(*rules, fresh, *leaves, splits, first, count, wanted, self._spare)
            if count in (first, len(splits)):
                break
            fresh = self._team.total(Shard.expand, splits[:count], first, wanted[: count - first])
        if self._carries and count:
            sides = np.repeat(fresh, 2, axis=0)
            sides[wanted[0]] = self._team.total(Shard.plant, *tree, splits, wanted[:1])[0]
            sides[1 - wanted[0]] -= sides[wanted[0]]
            self._sides = sides
        splits["gain"] /= row_weight  # the unit of weight changes from round to round
        return splits[:count]

    def _carried(self, bins_of_a_feature: int) -> Floats | None:
        """The root's histogram from the last stump's two sides, each class of which has only been rescaled.

        That costs a pass over the lighter side alone.
        """
        sides, self._sides = self._sides, None
        if sides is None:
            return None
        before, now = sides[:, :bins_of_a_feature].sum(axis=1), self._team.total(Shard.sum_leaves, 2)
        factors = now / np.maximum(before, 1.0)
        self._drift *= factors.max() / factors[now > 0].min()
        if self._drift > _MOST_DRIFT:
            self._drift = 1.0
            return None
        root: Floats = np.rint((sides * factors[:, None]).sum(axis=0, keepdims=True))
        return root
