"""What a run is set beside: simple rules that need no learning, and the best choices in hindsight."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from hedgerow.core.arrays import Floats, Indices
from hedgerow.core.errors import whole_number
from hedgerow.core.threads import pieces, run_lanes
from hedgerow.experts import losses
from hedgerow.experts.best_mix import best_mixes
from hedgerow.experts.rules.rule import Settings
from hedgerow.experts.schedule import Rows
from hedgerow.experts.switching import best_path

_METRICS = {
    losses.SQUARE: "RMSE",
    losses.ABSOLUTE: "mean absolute error",
    losses.PERCENTAGE: "mean relative error",
    losses.PINBALL: "mean pinball loss",
    losses.LOG: "mean log loss",
    losses.LINEAR: "mean loss",
    losses.MISTAKE: "error rate",
}
# The search for the best mix takes memory and time in the square of the number of experts.
MOST_EXPERTS_TO_MIX = 2000
# A lead smaller than this share of the score is no gain.
_NEGLIGIBLE = 0.001


@dataclass(frozen=True)
class Comparison:
    """Scores over the rows with a prediction and an outcome; lower is better.

    Attributes:
        scores: "combined" is the run itself. "mean", "median" and "majority" need no learning. "best_expert",
            "best_fixed_mix" and "best_switching" are chosen in hindsight, for each series by itself.
        best_expert: Its name, if the same one is best in every series.
        gained: Whether the run beat every baseline that needs no learning.
    """

    metric: str
    scores: dict[str, float]
    best_expert: Any
    gained: bool
    verdict: str

    def rows(self, switches: int | None = None) -> list[tuple[str, float]]:
        """The scores under names for a person."""
        expert = "of each series" if self.best_expert is None else repr(self.best_expert)
        kind = "switching" if switches is None else f"{switches}-switch"
        labels = {
            "best_expert": f"best expert {expert} (in hindsight)",
            "best_fixed_mix": "best fixed mix (in hindsight)",
            "best_switching": f"best {kind} sequence (in hindsight)",
        }
        return [(labels.get(name, name), score) for name, score in self.scores.items()]


def rival_losses(
    settings: Settings, advice: Floats, predictions: Floats, outcomes: Floats
) -> tuple[dict[str, Floats], Floats]:
    """Each row's loss: of the run and the plain rules by name, and of the experts."""
    kind, quantile = int(settings["loss"]), float(settings["quantile"])
    plain = _plain_rules(kind, advice)
    rules = np.column_stack([predictions, *plain.values()])
    # While an expert sleeps, the first plain rule stands in for it.
    filled = np.where(asleep, rules[:, [1]], advice) if (asleep := np.isnan(advice)).any() else advice
    own = losses.loss_table(kind, quantile, rules, outcomes).T
    return dict(zip(["combined", *plain], own, strict=True)), losses.loss_table(kind, quantile, filled, outcomes)


class Tally:
    """The losses of a run and its rivals, summed over any number of batches."""

    def __init__(self, settings: Settings, experts: list[Any]) -> None:
        self._settings, self._experts, self._rows = settings, experts, 0
        self._totals: Counter[str] = Counter()
        self._by_series, self._awake = np.zeros((0, len(experts))), np.zeros((0, len(experts)), bool)

    def add(self, rows: Rows, predictions: Floats, *, whole: bool = False, switches: int | None = None) -> None:
        """The best mix and the best sequence need each series `whole`."""
        kind, quantile = int(self._settings["loss"]), float(self._settings["quantile"])
        order = np.flatnonzero(~np.isnan(predictions + rows.outcomes) & ~np.isnan(rows.advice).all(axis=1))
        if not len(order):
            return
        order = order[np.lexsort([key[order] for key in (rows.time, rows.series) if len(key)])]
        advice, outcomes, series = rows.advice[order], rows.outcomes[order], rows.series[order]
        starts = np.flatnonzero(np.diff(series, prepend=-1, append=-1)).astype(np.int32)
        rules, own_losses = rival_losses(self._settings, advice, predictions[order], outcomes)
        totals: dict[str, Any] = {name: own.sum() for name, own in rules.items()} | {"best_expert": 0.0}
        more = [(0, max(series[-1] + 1 - len(self._awake), 0)), (0, 0)]
        self._by_series, self._awake = np.pad(self._by_series, more), np.pad(self._awake, more)
        self._by_series[series[starts[:-1]]] += np.add.reduceat(own_losses, starts[:-1])
        self._awake[series[starts[:-1]]] |= ~np.logical_and.reduceat(np.isnan(advice), starts[:-1])
        if whole and kind in losses.FORECAST_LOSSES.values() and len(self._experts) <= MOST_EXPERTS_TO_MIX:
            totals["best_fixed_mix"] = _best_mix_loss(kind, quantile, advice, outcomes, starts)
        if switches is not None:
            switches = whole_number("switches", switches)
            totals["best_switching"] = sum(
                best_path(own_losses[start:end], switches).loss for start, end in pairwise(starts)
            )
        self._totals.update(totals)
        self._rows += len(order)

    def join(self, other: "Tally") -> "Tally":
        """Take in a tally of other series."""
        self._totals.update(other._totals)
        self._rows += other._rows
        self._by_series, self._awake = (
            np.vstack([self._by_series, other._by_series]),
            np.vstack([self._awake, other._awake]),
        )
        return self

    def comparison(self) -> Comparison:
        kind = int(self._settings["loss"])
        if not self._rows:
            return Comparison(_METRICS[kind], {}, None, False, "No row has both a prediction and an outcome to score.")
        by_series = np.where(self._awake, self._by_series, np.inf)[self._awake.any(axis=1)]
        totals = dict(self._totals) | {"best_expert": by_series.min(axis=1).sum()}
        means = {name: float(total) / self._rows for name, total in totals.items()}
        scores = {name: math.sqrt(mean) if kind == losses.SQUARE else mean for name, mean in means.items()}
        winners, plain = (
            np.unique(by_series.argmin(axis=1)),
            [name for name in scores if name in ("mean", "median", "majority")],
        )
        best_expert = self._experts[winners[0]] if len(winners) == 1 else None
        return Comparison(_METRICS[kind], scores, best_expert, *_verdict(scores, min(plain, key=scores.__getitem__)))


def _plain_rules(kind: int, advice: Floats) -> dict[str, Floats]:
    asleep = np.isnan(advice)
    each, awake = np.arange(len(advice)), advice.shape[1] - (asleep.sum(axis=1) if asleep.any() else 0)
    mean = np.einsum("ij->i", np.where(asleep, 0.0, advice) if asleep.any() else advice) / awake
    if kind == losses.LINEAR:
        return {"mean": mean}
    ranked = np.sort(advice, axis=1)  # sleepers last
    if kind == losses.MISTAKE:
        columns = np.arange(advice.shape[1])
        run_starts = np.maximum.accumulate(np.where(np.diff(ranked, prepend=-1) != 0, columns, 0), axis=1)
        return {"majority": ranked[each, np.argmax(columns - run_starts, axis=1)]}
    return {"mean": mean, "median": (ranked[each, (awake - 1) // 2] + ranked[each, awake // 2]) / 2}


def _best_mix_loss(kind: int, quantile: float, advice: Floats, outcomes: Floats, starts: Indices) -> float:
    found = np.empty(len(starts) - 1)
    calls = [
        partial(best_mixes, kind, quantile, advice, outcomes, starts[part.start : part.stop + 1], found[part])
        for part in pieces(len(found), 10 * advice.size // len(found))
    ]
    run_lanes("Finding the best fixed mix", [calls])
    return float(found.sum())


def _verdict(scores: dict[str, float], rival: str) -> tuple[bool, str]:
    def beats(name: str) -> bool:
        return scores[name] - scores["combined"] > _NEGLIGIBLE * abs(scores[name])

    if not beats(rival):
        return False, f"Combining gained nothing: the plain {rival} did better, or as well to within 0.1%."
    lead = f" by {1 - scores['combined'] / scores[rival]:.1%}" if scores[rival] > 0 else ""
    if beats("best_expert"):
        return True, f"Combining beat the plain {rival}{lead}, and also the best expert."
    return (
        True,
        f"Combining beat the plain {rival}{lead}, but not the best expert, who is known only in hindsight.",
    )
