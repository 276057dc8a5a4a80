"""Optimistic Hedge for payoffs that have a few strong directions.

Those directions limit the step for all the others. So the entropy gets a quadratic penalty along each, which takes the
strain, and the step grows to what the rest of the payoffs allow.
"""

from typing import NamedTuple

import numpy as np

from hedgerow.core.arrays import Floats
from hedgerow.core.weights import hedge_mix
from hedgerow.solvers.dynamics import OptimisticHedge, Player
from hedgerow.solvers.products import Products

# A direction counts if it is this many times as strong as the bulk. The strongest must repay the dearer rounds.
_STRONG, _WORTHWHILE = 3.0, 40.0
_STIFFNESS = 0.3


class Directions(NamedTuple):
    """A direction in each row, scaled by the root of its strength over that of the `bulk`."""

    rows: Floats
    columns: Floats
    bulk: float


def strong_directions(payoff: Floats) -> Directions | None:
    """From a random sketch. None where no few stand out."""
    rng, size = np.random.default_rng(0), min(payoff.shape)

    def across(block: Floats, matrix: Floats) -> Floats:
        """A product with the payoffs less their row and column means, which move no mix."""
        product = (block - block.mean(axis=1, keepdims=True)) @ matrix
        return np.asarray(product - product.mean(axis=1, keepdims=True))

    once = across(probes := rng.standard_normal((4, len(payoff))), payoff)
    twice = across(once, payoff.T)
    # (sum s^2)^2 / sum s^4 over the singular values s.
    rank = np.square(once).sum() ** 2 / (np.square(twice).sum() * len(probes) or 1.0)
    if (count := int(2 * rank) + 12) > min(size // 4, 200):
        return None
    basis = np.linalg.qr(across(rng.standard_normal((count, len(payoff))), payoff).T)[0].T
    left, strengths, _ = np.linalg.svd(across(basis, payoff.T).T, full_matrices=False)
    ratios = strengths / (bulk := max(strengths[-1], 1e-3 * strengths[0], 1e-300))
    if ratios[0] < _WORTHWHILE:
        return None
    roots = np.sqrt(ratios[strong := ratios > _STRONG])[:, None]
    columns = across(left.T[strong], payoff) / strengths[strong, None]
    return Directions(left.T[strong] * roots, columns * roots, bulk)


class StiffenedHedge(OptimisticHedge):
    calls = 30

    def __init__(self, products: Products, noise: float, directions: Directions, spread: float) -> None:
        super().__init__(products, noise)
        # Near the uniform mix, the entropy's own curvature is the number of strategies.
        springs = [
            (own - own.mean(axis=1, keepdims=True)) * np.sqrt(_STIFFNESS * own.shape[1]) for own in directions[:2]
        ]
        self._springs = {
            id(player): (own, np.zeros(len(own))) for player, own in zip((self.row, self.column), springs, strict=True)
        }
        self._step = _STIFFNESS * np.sqrt(np.prod(products.shape)) * spread / directions.bulk
        # The first round has nothing to go by, and must not cut the step for that.
        self._earned, self._potential = products.of_columns(self.column.mix), np.inf

    def _weigh(self, player: Player, scores: Floats, mix: Floats) -> float:
        """The mix is Hedge's on the scores less the springs' pull, which is found by Newton's method."""
        springs, pull = self._springs[id(player)]

        def potential(at: Floats) -> float:
            return hedge_mix(scores - at @ springs, player.rates, mix) + float(at @ at) / 2

        value = potential(pull)
        for _ in range(30):
            stretch = springs @ mix
            curvature = (springs * mix) @ springs.T - np.outer(stretch, stretch) + np.eye(len(pull))
            move = np.linalg.solve(curvature, stretch - pull)
            if (gain := move @ (stretch - pull)) < 1e-9:
                break
            while (trial := potential(pull + move)) > value - gain / 4 and gain > 1e-12:
                move, gain = move / 2, gain / 2
            pull += move
            value = trial
            if gain < 1e-5:
                break
        return value
