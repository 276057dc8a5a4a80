"""Turning a point that nearly meets the rows G x >= h, x >= 0, into a cheap one that does.

Scaling the whole point would pay for its worst row everywhere. Mending row by row needs a tenth of the rounds.
"""

from typing import Any

import numpy as np

from hedgerow.core.adjacency import Adjacency
from hedgerow.core.arrays import Floats
from hedgerow.core.jit import allocating_jit, step


@allocating_jit
def repair(rows: Adjacency, columns: Adjacency, sign: float, limits: Floats, costs: Floats, x: Floats) -> bool:
    """Mend x in place, and lower costs'x. G is `sign` times the matrix. Returns whether x is feasible."""
    slack = -limits
    for j in range(len(x)):
        _shift(columns, sign, j, x[j], slack)
    for i in range(len(slack)):
        if slack[i] < 0:
            _shrink(rows, columns, sign, i, x, slack)
    for i in range(len(slack)):
        if slack[i] < 0:
            _patch(rows, columns, sign, i, costs, x, slack)
    for j in range(len(x)):
        direction = -1.0 if costs[j] > 0 else 1.0
        if direction > 0 or x[j] > 0:
            move = min(_room(columns, sign * direction, j, slack), x[j] if direction < 0 else np.inf)
            if move < np.inf:
                x[j] += direction * move
                _shift(columns, sign, j, direction * move, slack)
    for i in range(len(slack)):
        total, size = -limits[i], abs(limits[i])
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            term = sign * rows.weights[entry] * x[rows.ends[entry]]
            total, size = total + term, size + abs(term)
        if not total >= -1e-13 * size:
            return False
    return True


@step
def _shift(columns: Adjacency, sign: float, j: Any, change: float, slack: Floats) -> None:
    if change:
        for entry in range(columns.starts[j], columns.starts[j + 1]):
            slack[columns.ends[entry]] += sign * change * columns.weights[entry]


@step
def _room(columns: Adjacency, sign: float, j: int, slack: Floats) -> float:
    room = np.inf
    for entry in range(columns.starts[j], columns.starts[j + 1]):
        use = -sign * columns.weights[entry]
        if use > 0 and slack[columns.ends[entry]] < room * use:
            room = slack[columns.ends[entry]] / use
    return max(room, 0.0)


@step
def _shrink(rows: Adjacency, columns: Adjacency, sign: float, i: int, x: Floats, slack: Floats) -> None:
    """Scale down the variables that load row i."""
    load = 0.0
    for entry in range(rows.starts[i], rows.starts[i + 1]):
        load += max(-sign * rows.weights[entry], 0.0) * x[rows.ends[entry]]
    if load > 0:
        share = min(-slack[i] / load, 1.0)
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            if sign * rows.weights[entry] < 0:
                j = rows.ends[entry]
                _shift(columns, sign, j, -share * x[j], slack)
                x[j] -= share * x[j]


@step
def _patch(rows: Adjacency, columns: Adjacency, sign: float, i: int, costs: Floats, x: Floats, slack: Floats) -> None:
    """Fill row i with the cheapest variables that other rows leave room for."""
    for _ in range(rows.starts[i], rows.starts[i + 1]):
        best, price, amount, fills = np.int64(-1), np.inf, 0.0, False
        for entry in range(rows.starts[i], rows.starts[i + 1]):
            j, gain = rows.ends[entry], sign * rows.weights[entry]
            if gain > 0 and costs[j] < price * gain:
                room, need = _room(columns, sign, j, slack), -slack[i] / gain
                if room > 1e-9 * need:
                    best, price, amount, fills = np.int64(j), costs[j] / gain, min(room, need), room >= need
        if best < 0:
            return
        x[best] += amount
        _shift(columns, sign, best, amount, slack)
        if fills:
            return
