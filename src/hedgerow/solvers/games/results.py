"""What `solve_game` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hedgerow.core.checks import agrees, is_mix
from hedgerow.core.solution import Solution
from hedgerow.solvers.games.problem import Game, as_game


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Equilibrium(Solution):
    """The row player's mix `primal` earns at least `lower`. The column player's mix `dual` concedes at most `upper`.

    Attributes:
        gap_floor: The range of the payoffs, of which `gap` is a share.
        method: What found the last improvement.
        rows, columns: The strategies' names.
    """

    kind = "game"
    value_is = "the row player wins on average"
    outcomes = ("solved", "stopped")

    method: str
    rows: Sequence[Any]
    columns: Sequence[Any]

    @property
    def gap(self) -> float:
        return (self.upper - self.lower) / self.gap_floor

    @property
    def strategies(self) -> tuple[dict[Any, float], dict[Any, float]]:
        """Each player's probabilities by name, the largest first, without those that are zero."""
        return _by_name(self.rows, self.primal), _by_name(self.columns, self.dual)

    def pose(self, problem: Any) -> Game:
        return as_game(problem)

    def _holds(self, problem: Game) -> bool:
        if not (is_mix(self.primal, len(problem.rows)) and is_mix(self.dual, len(problem.columns))):
            return False
        conceded, earned = problem.of_rows(self.primal), problem.of_columns(self.dual)
        size = max(map(abs, problem.extremes))
        return (
            agrees(self.lower, conceded.min(), size)
            and agrees(self.upper, earned.max(), size)
            and agrees(self.value, self.primal @ earned, size)
            and agrees(self.gap_floor, problem.spread, size)
        )


def _by_name(names: Sequence[Any], mix: Any) -> dict[Any, float]:
    chances: dict[Any, float] = {}
    for place in (-mix).argsort(kind="stable")[: (mix > 0).sum()]:
        chances[names[place]] = chances.get(names[place], 0.0) + float(mix[place])
    return chances
