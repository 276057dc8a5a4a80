"""For a slow descent on the simplex: entropy steps, bent by the curvature that the last few have met.

It is L-BFGS in the mirror space, with the entropy's own metric as its first guess.
"""

from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from hedgerow.core.arrays import Floats
from hedgerow.solvers.mirror import MOST_BEHIND, Simplex, Visit, descend

_PLAIN_STEPS, _MEMORY, _MOST_CUTS, _MOST_FAILURES = 200, 10, 7, 10
_SIMPLEX = Simplex()


class _Step(NamedTuple):
    """The change of the scores, of the point and of the slope; and the product of the last two."""

    rise: Floats
    moved: Floats
    change: Floats
    curvature: float


def descend_simplex(evaluate: Callable[[Floats], Visit], best: Visit) -> Iterator[Visit]:
    """Plain steps, which are cheaper, come first, and again whenever the bent ones get nowhere."""
    plain_steps = _PLAIN_STEPS
    while True:
        taken = 0
        for visit in islice(descend(evaluate, _SIMPLEX, best), plain_steps):
            best, taken = visit if visit.value <= best.value else best, taken + 1
            yield visit
        if taken < plain_steps:
            return
        for visit in _bent(evaluate, best):
            best = visit if visit.value <= best.value else best
            yield visit
        plain_steps *= 2


def _direction(here: Visit, steps: deque[_Step], size: float) -> Floats:
    slope, shares = _SIMPLEX.along(here.x, here.slope), []
    for step in reversed(steps):
        shares.append(step.moved @ slope / step.curvature)
        slope -= shares[-1] * step.change
    direction = size * _SIMPLEX.along(here.x, slope)
    for step, share in zip(steps, reversed(shares), strict=True):
        direction += (share - step.change @ (here.x * _SIMPLEX.along(here.x, direction)) / step.curvature) * step.rise
    return direction


def _is_lower(there: Visit, here: Visit) -> bool:
    """Where the values differ by little more than their rounding, the mean of the two slopes tells."""
    moved = there.x - here.x
    if abs(there.value - here.value) <= 1e-10 * abs(here.value):
        return bool(_SIMPLEX.along(here.x, here.slope + there.slope) @ moved < 0)
    return bool(there.value < here.value + 1e-4 * min(float(here.slope @ moved), 0.0))


def _bent(evaluate: Callable[[Floats], Visit], here: Visit) -> Iterator[Visit]:
    scores, steps, failures = _SIMPLEX.to_mirror(here.x), deque[_Step](maxlen=_MEMORY), 0
    size = 0.1 / (float(here.slope.max() - here.slope.min()) or 1.0)
    while failures < _MOST_FAILURES:
        direction = _direction(here, steps, size)
        for cuts in range(_MOST_CUTS):
            x, new_scores = _SIMPLEX.from_mirror(scores - direction / 3**cuts, MOST_BEHIND)
            yield (there := evaluate(x))
            if _is_lower(there, here):
                break
        else:
            steps.clear()
            size, failures = size / 3, failures + 1
            continue
        moved, change = x - here.x, _SIMPLEX.along(x, there.slope - here.slope)
        if (curvature := float(moved @ change)) > 0 and (length := _SIMPLEX.metric(x, change)) > 0:
            steps.append(_Step(_SIMPLEX.along(x, new_scores - scores), moved, change, curvature))
            size = curvature / length
        else:
            size *= 4
        here, scores = there, new_scores
