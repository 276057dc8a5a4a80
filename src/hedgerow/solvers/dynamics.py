"""Three ways for two learners to play a zero-sum game, in which the row player maximises.

Each plays a number of rounds on request, and its players' average mixes approach an equilibrium.
"""

import math
from typing import Any

import numpy as np

from hedgerow.core.arrays import Floats
from hedgerow.core.jit import jit
from hedgerow.core.weights import dot, hedge_mix, normalise
from hedgerow.solvers.products import Products


class Player:
    """`scores` are regrets or the logarithms of weights. `rates` scale each strategy's weight."""

    def __init__(self, rates: Floats) -> None:
        self.state = np.zeros((4, len(rates)))
        self.state[0], self.state[1] = rates, rates / rates.sum()
        self.rates, self.mix, self.scores, self.total = self.state

    def average(self) -> Floats:
        weight = self.total.sum()
        return self.total / weight if weight else self.mix.copy()

    def part(self, strategies: Any) -> "Player":
        """The player with only some of its strategies, until `merge` takes that back."""
        part = Player(self.rates[strategies])
        part.state[:] = self.state[:, strategies]
        part.mix /= part.mix.sum()
        return part

    def merge(self, strategies: Any, part: "Player") -> None:
        self.state[:, strategies] = part.state


class Dynamics:
    calls = 1  # how much a round costs besides its products

    def __init__(self, products: Products, rates: tuple[Floats, Floats] | None = None) -> None:
        self.products, self.rounds = products, 0
        self.row, self.column = map(Player, rates or map(np.ones, products.shape))

    def play(self, rounds: int) -> None:
        for _ in range(rounds):
            self.rounds += 1
            self._round()

    def _round(self) -> None:
        raise NotImplementedError


class RegretMatching(Dynamics):
    """Predictive regret matching+, in turns (Farina, Kroer and Sandholm). Round t counts t^2 times in the average."""

    def _round(self) -> None:
        weight = float(self.rounds) ** 2
        _match(self.row.state, self.products.of_columns(self.column.mix), 1.0, weight)
        _match(self.column.state, self.products.of_rows(self.row.mix), -1.0, weight)


@jit
def _match(state: Floats, payoffs: Floats, sign: float, weight: float) -> None:
    rates, mix, regrets, total = state[0], state[1], state[2], state[3]
    mean, mass = dot(mix, payoffs), 0.0
    for i in range(len(mix)):
        regret = sign * (payoffs[i] - mean)
        regrets[i] = max(regrets[i] + regret, 0.0)
        # The prediction is that this round's regret comes again.
        payoffs[i] = rates[i] * max(regrets[i] + regret, 0.0)
        mass += payoffs[i]
    if mass > 0:
        normalise(payoffs, mass)
    for i in range(len(mix)):
        mix[i] = payoffs[i] if mass > 0 else mix[i]
        total[i] += weight * mix[i]


class OptimisticHedge(Dynamics):
    """Hedge that counts the payoffs it expects in advance, with a step that grows until it is refused.

    The two soft maxima of the scores bound the sum of the players' regrets, so a step must not raise their sum.
    `noise` is the rounding error of a product.
    """

    def __init__(self, products: Products, noise: float) -> None:
        super().__init__(products)
        self._noise, self._step, self._potential = noise, 4.0, 0.0
        self._earned, self._spare = np.zeros(products.shape[0]), np.empty(products.shape[0])

    def _weigh(self, player: Player, scores: Floats, mix: Floats) -> float:
        """Fill in the mix, and return the soft maximum of the scores."""
        return hedge_mix(scores, player.rates, mix)

    def _round(self) -> None:
        row, column, step = self.row, self.column, self._step
        self._weigh(row, row.scores + step * self._earned, row.mix)
        conceded = self.products.of_rows(row.mix)
        column_scores = column.scores - step * conceded
        potential = self._weigh(column, column_scores, column.mix)
        earned = self.products.of_columns(column.mix)
        row_scores = row.scores + step * earned
        potential += self._weigh(row, row_scores, self._spare)
        if potential > self._potential + step * self._noise:
            self._step *= 0.6
            return
        self._potential, self._earned, self._step = potential, earned, min(1.15 * step, 1e9)
        for player, scores in ((row, row_scores), (column, column_scores)):
            player.scores[:] = scores
            player.total += step * self.rounds**2 * player.mix


class TextbookHedge(Dynamics):
    """The column player runs Hedge at the rate `eta`, and the row player answers each mix with its best reply."""

    def __init__(self, products: Products, eta: float) -> None:
        super().__init__(products)
        self._eta = eta

    def _round(self) -> None:
        row, column = self.row, self.column
        hedge_mix(column.scores, column.rates, column.mix)
        reply = self.products.of_columns(column.mix).argmax()
        row.mix[:] = 0
        row.mix[reply] = 1
        column.scores -= self._eta * self.products.of_rows(row.mix)
        row.total[reply] += 1
        column.total += column.mix


def textbook_rounds(strategies: int, gap: float) -> int:
    """After so many rounds at the rate 4 gap, Hedge's average regret is at most `gap` of the payoffs' range."""
    return max(math.ceil(math.log(strategies) / (2 * gap**2)), 1)
