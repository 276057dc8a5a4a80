"""Scaling each constraint so that its entries are near 1, as a model with a "big M" or mixed units needs."""

from dataclasses import replace

import numpy as np

from hedgerow.core.arrays import Floats, totals_by
from hedgerow.sdp.problem import SemidefiniteProgram

_PASSES = 12


class Balanced:
    """`problem` has each cone, or each row of a vector of them, multiplied by a power of 2. Its x is the original's."""

    def __init__(self, problem: SemidefiniteProgram) -> None:
        entries, opens = problem.entries, problem.rows_of("diagonal", "zero")
        opens[problem.starts[:-1]] = True
        cones, matrices = opens.cumsum() - 1, len(problem.c) + 1
        # Each matrix counts once in each cone, by its largest entry there. The entries are in that order.
        keys = entries.matrix * problem.order + cones[entries.row]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        logs = np.log2(np.maximum.reduceat(np.abs(entries.value), firsts))
        matrix, cone = np.divmod(keys[firsts], problem.order)
        in_matrix, in_cone = (
            np.maximum(np.bincount(own, minlength=size), 1) for own, size in ((matrix, matrices), (cone, cones[-1] + 1))
        )
        powers = np.zeros(len(in_cone))
        for _ in range(_PASSES):  # least squares on the logarithms, by turns
            levels = totals_by(matrix, logs + powers[cone], matrices) / in_matrix
            powers = totals_by(cone, levels[matrix] - logs, len(powers)) / in_cone
        self._scales, self._starts = 2 ** np.rint(powers - np.median(powers))[cones], problem.starts
        same = (self._scales == 1).all()
        self.problem = (
            problem
            if same
            else replace(problem, entries=entries._replace(value=entries.value * self._scales[entries.row]))
        )

    def restore(self, blocks: list[Floats]) -> list[Floats]:
        """The original's dual."""
        return [
            block * self._scales[start : start + len(block)] for block, start in zip(blocks, self._starts, strict=False)
        ]
