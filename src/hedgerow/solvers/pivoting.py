"""The exact finish: a dense simplex method for the few strategies that learning leaves in play."""

import numpy as np

from hedgerow.core.arrays import Floats, Indices
from hedgerow.core.budget import Budget
from hedgerow.core.jit import allocating_jit

_SLACK, _LEAST_PIVOT = 1e-13, 1e-10


def pivoting_work(rows: int, columns: int) -> int:
    """About how many cells a solve updates."""
    return 2 * min(rows, columns) * rows * columns


def solve_packing(matrix: Floats, profits: Floats, budget: Budget) -> tuple[Floats, Floats] | None:
    """The y >= 0 that maximises profits'y with matrix y <= 1, and the rows' prices. None if it is not reached."""
    rows, columns = matrix.shape
    tableau = np.zeros((rows + 1, columns + 1))
    tableau[:-1, :-1], tableau[:-1, -1], tableau[-1, :-1] = matrix, 1.0, -profits
    # The columns' variables come first, and then the rows' slacks.
    outside, inside = np.arange(columns, dtype=np.int32), np.arange(columns, columns + rows, dtype=np.int32)
    at_a_time = max(20_000_000 // tableau.size, 1)
    for _ in range(0, 10 * (rows + columns), at_a_time):
        if budget.spent:
            break
        if _pivot(tableau, outside, inside, min(at_a_time, 10 * (rows + columns))):
            point, prices = np.zeros((2, rows + columns))
            point[inside], prices[outside] = tableau[:-1, -1], tableau[-1, :-1]
            return np.maximum(point[:columns], 0), np.maximum(prices[columns:], 0)
    return None


@allocating_jit
def _pivot(tableau: Floats, outside: Indices, inside: Indices, pivots: int) -> bool:
    """Take steepest edges. Returns whether none is left."""
    rows, columns = len(inside), len(outside)
    lengths, pivot_row = np.ones(columns + 1), np.empty(columns + 1)
    for _ in range(pivots):
        column, steepest = -1, 0.0
        for j in range(columns):
            cost = tableau[rows, j]
            if cost < -_SLACK and cost * cost > steepest * lengths[j]:
                column, steepest = j, cost * cost / lengths[j]
        if column < 0:
            return True
        # Harris's test: of the rows that nearly tie, the one with the largest pivot.
        reach, row, pivot = np.inf, -1, _LEAST_PIVOT
        for i in range(rows):
            if tableau[i, column] > _LEAST_PIVOT:
                reach = min(reach, (max(tableau[i, columns], 0.0) + _SLACK) / tableau[i, column])
        for i in range(rows):
            if tableau[i, column] > pivot and tableau[i, columns] <= reach * tableau[i, column]:
                row, pivot = i, tableau[i, column]
        if row < 0:
            return True
        tableau[row, column], tableau[row, columns] = 1.0, max(tableau[row, columns], 0.0)
        for j in range(columns + 1):
            pivot_row[j], lengths[j], tableau[row, j] = tableau[row, j] / pivot, 1.0, 0.0
        for i in range(rows + 1):
            cells = tableau[i]
            factor, cells[column] = -1.0 if i == row else cells[column], 0.0
            for j in range(columns + 1):
                cells[j] -= factor * pivot_row[j]
                lengths[j] += cells[j] * cells[j]
        outside[column], inside[row] = inside[row], outside[column]
    return False
