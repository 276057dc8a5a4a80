"""Covering programs as games: minimise the sum of z >= 0 such that B z >= b, where each b is 1 or, to pack, -1.

One player spreads a budget over the variables, and the other prices the rows. Their averages, once repaired, are the
two sides of the bracket: the prices y >= 0 have B'y <= 1, and are worth b'y.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from hedgerow.core.adjacency import Adjacency
from hedgerow.core.arrays import Floats
from hedgerow.core.bracket import Bracket
from hedgerow.core.matrices import row_maxima
from hedgerow.solvers.dynamics import RegretMatching, TextbookHedge
from hedgerow.solvers.lp.repair import repair
from hedgerow.solvers.pivoting import pivoting_work, solve_packing
from hedgerow.solvers.products import sparse_products

_ENTRIES_AT_A_TIME, _LONG = 20_000_000, 1500
# A finish that updates no more cells than this is always made.
_SMALL, _MOST_TABLEAU = 4_000_000, 20_000_000


class Covering:
    """`variables` is B', with a row for each variable. Each has a positive entry, and so has each row that covers."""

    def __init__(self, variables: sparse.csr_array, limits: Floats, bracket: Bracket) -> None:
        self._variables, self._limits, self.bracket, self.rounds = variables, limits, bracket, 0
        self._mixed = bool((limits < 0).any())
        self._loads = np.zeros(variables.shape[0])
        self.ray: Floats | None = None
        self._rows = rows = variables.T.tocsr()
        best = np.flatnonzero(rows.data >= row_maxima(rows.indptr, rows.data).repeat(np.diff(rows.indptr)))
        self._cheapest = rows.indices[best[np.searchsorted(best, rows.indptr[:-1][limits > 0])]]
        bracket.raise_to(0.0, np.zeros(len(limits)))

    def match_regrets(self, patience: int, outrun: Callable[[], bool]) -> None:
        """Play until the bracket closes, or a fourfold count of rounds and `patience` more fail to halve it.

        Once play has been long, `outrun` is asked whether another method has finished.
        """
        bracket, variables = self.bracket, self._variables
        dynamics = RegretMatching(sparse_products(variables, self._rows), self._rates())
        spender, work, pivoted, marked_gap, marked_rounds = dynamics.row, 0, 0, math.inf, 0
        chosen, rows, columns = np.arange(len(spender.mix)), self._rows, variables
        while True:
            dynamics.products, dynamics.row = self._products(rows, columns), spender.part(chosen)
            rounds = min(max(dynamics.rounds // 6, 30) if dynamics.rounds else 4, _ENTRIES_AT_A_TIME // rows.nnz + 2)
            dynamics.play(rounds)
            spender.merge(chosen, dynamics.row)
            self.rounds, work = dynamics.rounds, work + rounds * (rows.nnz + 5000)
            z, y = dynamics.row.average(), dynamics.column.average()
            self._offer_mixes(chosen, rows, columns, z, y)
            playing, binding = chosen[z > 1e-3 * (z @ z)], np.flatnonzero(y > 1e-3 * (y @ y))
            if bracket.gap > 1e-12 and (cost := pivoting_work(len(playing), len(binding))) * 3 < work / 2 - pivoted:
                pivoted += cost + work // 8
                self._finish(playing, binding, 4)
            if bracket.gap < marked_gap / 2:
                marked_gap, marked_rounds = bracket.gap, self.rounds
            if not bracket.goes_on("Pricing") or self.rounds > 4 * marked_rounds + patience:
                break
            if self._mixed and bracket.above is None and self._proves_empty(y):
                return
            if self.rounds > _LONG and outrun():
                return
            if (working := self._working_set(spender.scores + spender.mix, dynamics.column.mix)) is not None:
                chosen, columns = working, variables[working]
                rows = columns.T.tocsr()
        if pivoting_work(len(playing), len(binding)) <= _SMALL or not bracket.closed:
            self._finish(playing, binding, 30)

    def hedge(self) -> None:
        """The textbook rule: Hedge on the rows, against the variable that is cheapest at their prices.

        With the rate gap / (largest entry), it takes at most 2 width ln(rows) / gap^2 rounds, where the width is the
        largest entry times the optimum.
        """
        columns, rows, everything = self._variables, self._rows, np.arange(len(self._loads))
        dynamics = TextbookHedge(sparse_products(columns, rows), self.bracket.wanted / columns.data.max())
        while not dynamics.rounds or self.bracket.goes_on("Pricing"):
            dynamics.play(min(dynamics.rounds // 10 + 1, _ENTRIES_AT_A_TIME // (rows.nnz + 5000) + 1))
            for y in (dynamics.column.average(), dynamics.column.mix.copy()):
                self._offer_mixes(everything, rows, columns, dynamics.row.average(), y)
        self.rounds = dynamics.rounds

    def _rates(self) -> tuple[Floats, Floats]:
        """Pock and Chambolle's steps, in natural units: a row's is what covering it alone would cost.

        A variable's is the mean of its rows', by what each pays it. Rows of very unequal worth need a thousand times
        the rounds without them.
        """
        variables, rows = (abs(own) if self._mixed else own for own in (self._variables, self._rows))
        prices = 1 / row_maxima(rows.indptr, rows.data)
        loads = variables @ prices
        sizes = variables @ prices**2 / loads
        spending, pricing = sizes / loads, prices / (rows @ sizes)
        return np.maximum(spending / spending.max(), 1e-100), np.maximum(pricing / pricing.max(), 1e-100)

    def _products(self, rows: sparse.csr_array, columns: sparse.csr_array) -> Any:
        products = sparse_products(columns, rows)
        if not self._mixed:
            return products
        # Each row is judged by its slack if the lower bound were spent. Where all cover, that changes nothing.
        needs = self._limits / (self.bracket.lower or 1 / columns.data.max())
        return products._replace(of_rows=lambda z: products.of_rows(z) - needs)

    def _proves_empty(self, y: Floats) -> bool:
        """Prices that are worth something, yet pay no variable anything, are a `ray`."""
        graphs, zeros = (Adjacency.of(self._variables), Adjacency.of(self._rows)), np.zeros(len(self._loads))
        if repair(*graphs, -1.0, zeros, -self._limits, y) and self._limits @ y > 1e-9 * y.sum():
            self.ray = y
        return self.ray is not None

    def _working_set(self, in_play: Floats, prices: Floats) -> Any:
        """The variables in play, and those that the prices favour most. None where that would save little."""
        size, spare = len(in_play), 2 * len(self._limits) + 50
        if size < 3 * spare or self._mixed:
            return None
        kept = in_play > 0
        if self.rounds % 3 == 1 or self.rounds < 200:
            kept[np.argpartition(self._variables @ prices, -spare // 2)[-spare // 2 :]] = True
        kept[np.argpartition(self._loads, -spare)[-spare:]] = True
        # Each row keeps a variable that can cover it.
        kept[self._cheapest] = True
        return np.flatnonzero(kept)

    def _offer_mixes(self, chosen: Any, rows: Any, columns: Any, z: Floats, y: Floats) -> None:
        """Scale the two mixes to the size of a solution, and offer them."""
        loads = columns @ y
        if (worth := float(z @ loads)) > 0:
            budget = max(float(self._limits @ y) / worth, self.bracket.lower)
            self._offer(chosen, rows, columns, z * budget, y / worth)
            if self._mixed and loads.max() > 0:
                self._offer_prices(y / loads.max(), keep_loads=False)

    def _offer(self, chosen: Any, rows: Any, columns: Any, z: Floats, y: Floats) -> None:
        by_row, by_variable, ones = Adjacency.of(rows), Adjacency.of(columns), np.ones(len(z))
        # Rounding from a large first point can spoil a repair, which a second one mends.
        if any(repair(by_row, by_variable, 1.0, self._limits, ones, z) for _ in range(2)):
            point = np.zeros(len(self._loads))
            point[chosen] = z
            self.bracket.lower_to(z.sum(), point)
        repair(by_variable, by_row, -1.0, -ones, -self._limits, y)
        self._offer_prices(y, keep_loads=True)

    def _offer_prices(self, y: Floats, *, keep_loads: bool) -> None:
        loads = self._variables @ y
        if keep_loads:
            self._loads = loads
        if loads.max() > 0:
            self.bracket.raise_to(self._limits @ y / loads.max(), y / loads.max())

    def _finish(self, playing: Any, binding: Any, solves: int) -> None:
        """Solve exactly among some variables and rows, and add those that the answer violates."""
        variables, limits, bracket = self._variables, self._limits, self.bracket
        if bracket.above is not None:  # which keeps the smaller program feasible
            playing = np.union1d(playing, np.flatnonzero(bracket.above > 1e-3 * bracket.above.mean()))
        for _ in range(solves):
            if bracket.gap <= 1e-12 or bracket.budget.spent or not 0 < len(playing) * len(binding) <= _MOST_TABLEAU:
                return
            columns = variables[playing]
            block = columns[:, binding].toarray()
            units = np.abs(block).max(axis=0)
            units[units == 0] = np.abs(columns.data).max()
            profits = limits[binding] / units
            if (found := solve_packing(block / units, profits / np.abs(profits).max(), bracket.budget)) is None:
                return
            z, y = found[1] * np.abs(profits).max(), np.zeros(len(limits))
            y[binding] = found[0] / units
            short, cheap = np.flatnonzero(z @ columns < limits - 1e-12), np.flatnonzero(variables @ y > 1 + 1e-12)
            self._offer(playing, columns.T.tocsr(), columns, z, y)
            size = len(playing) + len(binding)
            playing, binding = np.union1d(playing, cheap[:size]), np.union1d(binding, short[:size])
            if len(playing) + len(binding) == size:
                return
