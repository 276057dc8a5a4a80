"""`minimize`: mirror descent on a function of the user's, with the Frank-Wolfe gap as its certificate."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from hedgerow.core.arrays import Floats
from hedgerow.core.bracket import Bracket
from hedgerow.core.budget import Budget
from hedgerow.core.checks import agrees, is_mix, is_vector
from hedgerow.core.errors import InputError, fraction, unknown, whole_number
from hedgerow.core.matrices import as_bounds, as_vector
from hedgerow.core.solution import Solution, fingerprint, relative_gap
from hedgerow.solvers.curving import descend_simplex
from hedgerow.solvers.mirror import Box, Geometry, Simplex, Sphere, Visit, descend

GEOMETRIES = ("simplex", "box", "ball")


@dataclass(frozen=True, eq=False)
class Objective:
    function: Callable[[Floats], Any]
    gradient: Any
    geometry: Geometry
    start: Floats

    def at(self, x: Floats) -> Visit:
        with np.errstate(all="ignore"):
            found = self.function(x.copy())
            value, slope = found if self.gradient is True else (found, self.gradient(x.copy()))
        if np.size(value) != 1 or np.shape(slope) != x.shape:
            raise InputError(f"the objective must give one number, and the gradient {len(x)}")
        value, slope = float(np.asarray(value).item()), np.array(slope, dtype=np.float64)
        return Visit(x, value if math.isfinite(value) and np.isfinite(slope).all() else math.inf, slope)

    @cached_property
    def fingerprint(self) -> str:
        """A function cannot be hashed, so its value and slope at the start stand for it."""
        first = self.at(self.start)
        return fingerprint(self.start, np.float32(first.value), first.slope.astype("f4"), *vars(self.geometry).values())


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Minimum(Solution):
    """`primal` is the best point, worth `upper`. `lower` is the least of the tangent plane at the point `dual`.

    That bounds a convex function only. Otherwise `lower` is -inf, and `dual` is None.

    Attributes:
        stationarity: The most that the tangent plane at `primal` falls within the set. It is 0 at a local minimum.
    """

    kind = "minimum"
    outcomes = ("solved", "stopped")

    stationarity: float

    def pose(self, problem: Any) -> Objective:
        return problem if isinstance(problem, Objective) else as_objective(**problem)

    def _holds(self, problem: Objective) -> bool:
        shape = problem.geometry
        if not _contains(shape, self.primal, len(problem.start)):
            return False
        if not (self.value == self.upper and agrees(self.upper, problem.at(self.primal).value, abs(self.upper))):
            return False
        if self.lower == -math.inf or not _contains(shape, self.dual, len(problem.start)):
            return self.lower == -math.inf
        x, value, slope = problem.at(self.dual)
        if isinstance(shape, Box):
            falls = np.minimum(slope * shape.lows, slope * shape.highs)
        elif isinstance(shape, Sphere):
            falls = np.append(slope * shape.centre, -shape.radius * np.linalg.norm(slope))
        else:
            falls = slope.min(keepdims=True)
        size = abs(value) + np.abs(slope) @ np.abs(x) + np.abs(falls).sum() + self.gap_floor
        return agrees(self.lower, value - slope @ x + falls.sum(), size)


def _contains(shape: Geometry, x: Any, size: int) -> bool:
    if not is_vector(x, size):
        return False
    if isinstance(shape, Box):
        return bool(((shape.lows <= x) & (x <= shape.highs)).all())
    if isinstance(shape, Sphere):
        return bool(np.linalg.norm(x - shape.centre) <= shape.radius + 1e-12 * (shape.radius + np.linalg.norm(x)))
    return is_mix(x, size)


def minimize(
    objective: Callable[[Floats], Any],
    start: Any,
    *,
    gradient: Any = None,
    geometry: str = "simplex",
    convex: bool = False,
    bounds: Any = None,
    centre: Any = None,
    radius: float | None = None,
    gap: float = 1e-6,
    step: float | None = None,
    iterations: int = 100_000,
    seconds: float | None = None,
    callback: Callable[[Floats], object] | None = None,
) -> Minimum:
    """The least of a smooth function on a simplex, a box or a ball.

    >>> minimize(lambda x: x @ x, [0.9, 0.1], gradient=lambda x: 2 * x, convex=True).primal.round(3)
    array([0.5, 0.5])

    Args:
        objective: A function of a vector.
        start: A point in the set.
        gradient: A function, or True if `objective` returns the value and the gradient.
        geometry: "simplex"; "box", within `bounds` (default: 0 and 1); or "ball", of `radius` (1) about `centre` (0).
        convex: Your promise that the function is, on which `lower` rests.
        gap: The relative width of the bracket. Without `convex`, the like for the `stationarity`.
        step: A fixed step instead of the adaptive one. On the simplex, it is Hedge's eta.
        iterations, seconds: Limits on the points tried, and on the time.
        callback: It is called with each point that is tried after the start.
    """
    budget, gap = Budget(seconds, whole_number("iterations", iterations, least=1)), fraction("gap", gap)
    problem = as_objective(objective, start, gradient, geometry, bounds, centre, radius)
    if step is not None and not (isinstance(step, Real) and 0 < step < math.inf):
        raise InputError(f"step must be a number above 0, not {step!r}")
    if (here := problem.at(problem.start)).value == math.inf:
        raise InputError("the objective and its gradient must be finite at the start")

    def fall(visit: Visit) -> float:
        return float(visit.slope @ (visit.x - problem.geometry.lowest(visit.slope)))

    bends = geometry == "simplex" and step is None
    visits = descend_simplex(problem.at, here) if bends else descend(problem.at, problem.geometry, here, step)
    bracket, marked = Bracket(budget, gap), (math.inf, 0)
    scale = max(fall(here), abs(here.value), 1e-300)
    while True:
        if here.value < math.inf:
            bracket.lower_to(here.value, here)
            bracket.raise_to(here.value - fall(here), here)
        # Without convexity only the best point's own plane says anything.
        lower, upper = bracket.lower if convex else bracket.upper - fall(bracket.above), bracket.upper
        floor = min(scale, 1.0) if lower <= 0 and upper >= -gap * min(scale, 1.0) else 1e-300
        if convex and lower > upper + 1e-9 * max(abs(upper), scale):
            raise InputError("a tangent plane lies above the function: it is not convex, or the gradient is wrong")
        marked = (upper - lower, budget.taken) if upper - lower < 0.99 * marked[0] else marked
        budget.note(lower if convex else -math.inf, upper)
        if relative_gap(lower, upper, floor) <= gap or budget.spent or budget.taken > 5 * marked[1] + 2000:
            break
        if (visit := next(visits, None)) is None:
            break
        budget.take(1)
        here = visit
        if callback:
            callback(here.x.copy())
    return Minimum(
        status="solved" if convex and relative_gap(lower, upper, floor) <= gap else "stopped",
        value=upper,
        lower=min(lower, upper) if convex else -math.inf,
        upper=upper,
        primal=bracket.above.x,
        dual=bracket.below.x if convex else None,
        iterations=budget.taken,
        seconds=budget.elapsed,
        history=budget.history,
        wanted_gap=gap,
        gap_floor=floor,
        stationarity=fall(bracket.above),
        problem=problem,
    )


def as_objective(
    objective: Any,
    start: Any,
    gradient: Any = None,
    geometry: str = "simplex",
    bounds: Any = None,
    centre: Any = None,
    radius: float | None = None,
) -> Objective:
    x = as_vector(start, "start")
    if not callable(objective) or not (callable(gradient) or gradient is True):
        raise InputError("the objective must be a function, and gradient another, or True if the first returns both")
    if geometry not in GEOMETRIES:
        raise unknown("geometry", geometry, GEOMETRIES)
    if (bounds is not None and geometry != "box") or (
        geometry != "ball" and (centre is not None or radius is not None)
    ):
        raise InputError('bounds are for geometry="box", and a centre and a radius for geometry="ball"')
    shape: Geometry = Simplex()
    if geometry == "box":
        shape = Box(*(ends := as_bounds((0, 1) if bounds is None else bounds, len(x))))
        if not np.isfinite(ends).all():
            raise InputError("a box needs finite bounds")
    elif geometry == "ball":
        middle, radius = (
            np.zeros(len(x)) if centre is None else as_vector(centre, "centre"),
            1 if radius is None else radius,
        )
        if len(middle) != len(x) or not (isinstance(radius, Real) and 0 < radius < math.inf):
            raise InputError(f"a ball needs a centre of {len(x)} numbers and a radius above 0")
        shape = Sphere(middle, float(radius))
    elif abs(x.sum() - 1) <= 1e-6:
        x /= x.sum()
    if not len(x) or not _contains(shape, x, len(x)):
        raise InputError(
            f"the start must lie in the {geometry}" + ": at least 0, with a sum of 1" * (geometry == "simplex")
        )
    return Objective(objective, gradient, shape, x)
