"""Reports on solutions: the bracket as it closed, and what each kind of answer is made of."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hedgerow.core.solution import Solution
from hedgerow.reports.drawing import COLOURS, GREY, MOST_SHAPES, bars, spaced
from hedgerow.reports.page import Claim, Page, Picture, Table

Parts = tuple[list[Picture], list[Table]]


def of_solution(solution: Solution, verdict: Claim | None = None) -> Page:
    """A loaded solution lacks its input, and shows only what it holds itself."""
    claim = verdict or Claim(solution.bracket_in_words, f"The proof is {solution.proof_in_words}.", None)
    title, parts = _KINDS.get(solution.kind, ("Solution", None))
    posed = not isinstance(solution.problem, str) or solution.kind == "game"
    pictures, tables = parts(solution) if parts and posed and claim.holds is not False else ([], [])
    caption = "The optimum lies between the two lines."
    if solution.kind == "sdp":
        caption = "The two objectives at each step. They are bounds once their points are feasible."
    if math.isfinite(solution.value) and (solution.history or not verdict or not pictures):
        pictures.insert(0, Picture("The closing bracket", caption, partial(_bracket, solution)))
    return Page(title, f"{solution.headline}.", claim, pictures, tables)


def _bracket(solution: Solution, axes: Any) -> None:
    history = np.array([own[1:] for own in solution.history] + [(solution.lower, solution.upper)], dtype=float)
    lower, upper = np.where(np.isfinite(history), history, np.nan)[shown := spaced(len(history))].T
    for bound, name in ((upper, "upper"), (lower, "lower")):
        axes.plot(shown + 1, bound, marker="o", markersize=3, label=name)
    axes.xaxis.get_major_locator().set_params(integer=True)
    # The first bounds may be so far out that they would hide the rest.
    reach = 4 * max(abs(solution.value), solution.gap_floor, np.nan_to_num(upper[-1] - lower[-1]))
    low, high = axes.get_ylim()
    if reach > 1e-200:
        axes.set_ylim(max(low, solution.value - reach), min(high, solution.value + reach))
    axes.set(xlabel=f"each change, over {solution.seconds:.2g} seconds", ylabel="objective")
    axes.legend()


def _ranked(title: str, caption: str, names: Any, values: Any, unit: str) -> Picture:
    return Picture(title, caption, partial(bars, names=names, values=values, unit=unit))


def _game(game: Any) -> Parts:
    return [
        _ranked("The row player's mix", f"It wins at least {game.lower:.6g}.", game.rows, game.primal, "probability"),
        _ranked(
            "The column player's mix", f"It pays at most {game.upper:.6g}.", game.columns, game.dual, "probability"
        ),
    ], []


def _program(solution: Any) -> Parts:
    problem, pictures = solution.problem, []
    if solution.primal is not None:
        caption = "A direction of endless gain." if solution.status == "unbounded" else "The point that was found."
        pictures.append(_ranked("Variables", caption, problem.variables, solution.primal, "value"))
    if solution.dual is not None:
        infeasible = solution.status == "infeasible"
        caption = (
            "No point meets this sum of constraints." if infeasible else "What a unit more of each limit is worth."
        )
        pictures.append(_ranked("Prices", caption, problem.constraints, np.abs(solution.dual), "price"))
    return pictures, []


def _cover(cover: Any) -> Parts:
    if cover.status == "infeasible":
        return [], [Table.of("In no set", ["element"], zip(cover.uncovered), len(cover.uncovered))]
    problem, caption = cover.problem, "No set is worth more than it costs at these prices, so their sum is a bound."
    names = getattr(problem, "elements", range(len(cover.dual)))
    costs = problem.costs[cover.primal] if hasattr(problem, "costs") else np.ones(len(cover.primal))
    table = Table.of("Chosen", ["name", "cost"], zip(cover.chosen, costs, strict=True), len(costs))
    return [_ranked("The dearest to cover", caption, names, cover.dual, "price")], [table]


def _ball(ball: Any) -> Parts:
    points = ball.problem.points

    def draw(axes: Any) -> None:
        core, shown = points[ball.core] - ball.primal, points[spaced(len(points), 5000)] - ball.primal
        size = points.shape[1]
        plane = np.eye(2, size) if size <= 2 else np.linalg.svd(np.vstack([core, 0 * core]), full_matrices=False)[2][:2]
        middle, turn = plane @ ball.primal * (size <= 2), np.linspace(0, 2 * np.pi, 200)
        axes.scatter(*(shown @ plane.T + middle).T, 8, GREY, linewidths=0, rasterized=len(shown) > MOST_SHAPES)
        axes.scatter(*(core[:MOST_SHAPES] @ plane.T + middle).T, 20, COLOURS[1], label="core set")
        axes.plot(middle[0] + ball.value * np.cos(turn), middle[1] + ball.value * np.sin(turn))
        axes.set_aspect("equal", "datalim")
        axes.legend(loc="upper right")

    caption = "The ball and its points" + ", seen in the plane where the core set spreads most" * (points.shape[1] > 2)
    return [Picture("The ball", f"{caption}.", draw)], []


def _links(title: str, links: list[Any], field: str, caption: str) -> Parts:
    names, values = [f"{link.tail} \u2192 {link.head}" for link in links], [getattr(link, field) for link in links]
    table = Table.of(title, ["from", "to", "capacity", "load", "price"], links, len(links))
    return ([_ranked(title, caption, names, values, field)], [table]) if links else ([], [])


def _concurrent(flow: Any) -> Parts:
    if flow.unroutable:
        return [], [Table.of("Without a path", ["origin", "destination"], flow.unroutable, len(flow.unroutable))]
    return _links("Bottlenecks", flow.bottlenecks, "price", "What a unit more capacity would add to the multiple.")


def _cut(cut: Any) -> Parts:
    def draw(axes: Any) -> None:
        axes.plot(*cut.expectations, label="expected cut")
        axes.plot(cut.lam, cut.expected_cut, "o", color=COLOURS[0], label=f"rounded at {cut.lam:.3g}")
        axes.axhline(cut.value, color=COLOURS[2], label="the final cut")
        axes.axhline(cut.upper, color=COLOURS[1], linestyle="--", label="bound")
        axes.set(xlabel="lambda", ylabel="weight")
        axes.legend()

    caption = "At 1 a hyperplane cuts the vectors. At 0 the cut is random."
    rows = [("relaxation", cut.relaxation), ("expected cut", cut.expected_cut), ("rounded cut", cut.rounded_cut)]
    rows += [
        ("final cut", cut.value),
        (f"vertices on one side, of {len(cut.primal):,}", int((cut.primal > 0).sum())),
    ]
    pictures = [Picture("Expected cut against lambda", caption, draw)] if len(cut.expectations) else []
    return pictures, [Table.of("From vectors to a cut", ["stage", "value"], rows)]


def _vector(solution: Any) -> Parts:
    if solution.primal is None:
        return [], []
    names = getattr(solution, "labels", None) or [f"x{place + 1}" for place in range(len(solution.primal))]
    return [_ranked("Variables", "The largest entries of the primal.", names, solution.primal, "value")], []


_KINDS: dict[str, tuple[str, Callable[[Any], Parts] | None]] = {
    "game": ("Zero-sum game", _game),
    "lp": ("Linear program", _program),
    "set-cover": ("Set cover", _cover),
    "hitting-set": ("Hitting set", _cover),
    "ball": ("Enclosing ball", _ball),
    "minimum": ("Minimum", _vector),
    "max-flow": ("Maximum flow", lambda flow: _links("The cut", flow.cut, "capacity", "All flow crosses these links.")),
    "concurrent-flow": ("Concurrent flow", _concurrent),
    "max-cut": ("Max cut", _cut),
    "max-cut-bound": ("Max cut's relaxation", None),
    "qubo": ("QUBO", _vector),
    "sdp": ("Semidefinite program", _vector),
    "sdp-sketch": ("Semidefinite program", _vector),
}
