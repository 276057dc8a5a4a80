"""How well scores put the rows of one class, the hits, above the others."""

import numpy as np
import polars as pl

from hedgerow.core.arrays import Floats, Mask


class Curves:
    """Scores as levels from the lowest up, with the hits and the other rows at each. Any `weights` are above 0."""

    def __init__(self, scores: Floats, hit: Mask, weights: Floats | None = None) -> None:
        self._hit, self._level = hit, pl.Series(scores).rank("dense").to_numpy().astype(np.int64) - 1
        self._all = np.bincount(self._level, weights)
        self._hits = np.bincount(self._level[hit], None if weights is None else weights[hit], minlength=len(self._all))

    def average_precision(self) -> tuple[float, Floats]:
        """The figure, and each row's influence on it."""
        alerts, hits = self._all[::-1].cumsum()[::-1], self._hits.sum()
        precision = self._hits[::-1].cumsum()[::-1] / alerts
        value = self._hits @ precision / hits
        # A row is an alert at the threshold of each hit that scores no higher.
        as_other = -(self._hits * precision / alerts).cumsum()
        as_hit = as_other + (self._hits / alerts).cumsum() + precision - value
        return float(value), np.where(self._hit, as_hit[self._level], as_other[self._level]) / hits

    def curve(self) -> tuple[Floats, Floats]:
        """The recall and the precision at each hit's score, from the highest down."""
        caught, steps = self._hits[::-1].cumsum(), self._hits[::-1] > 0
        return caught[steps] / caught[-1], (caught / self._all[::-1].cumsum())[steps]

    def roc_auc(self) -> tuple[float, Floats]:
        hits, others = self._hits, self._all - self._hits
        beats, beaten = (others.cumsum() - others / 2) / others.sum(), 1 - (hits.cumsum() - hits / 2) / hits.sum()
        value = hits @ beats / hits.sum()
        as_hit, as_other = (beats - value) / hits.sum(), (beaten - value) / others.sum()
        return float(value), np.where(self._hit, as_hit[self._level], as_other[self._level])
