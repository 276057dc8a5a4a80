"""The barrier method: minimise t c'x + F(S(x)) by damped Newton steps, for ever larger t."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse.linalg import lsqr

from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError
from hedgerow.sdp.barrier import LogDetBarrier
from hedgerow.sdp.iterates import Iterate
from hedgerow.sdp.layout import Layout
from hedgerow.sdp.newton import BreakdownError, NewtonSystem
from hedgerow.sdp.problem import SemidefiniteProgram, joined, on_diagonal

_GROWTH = 4.0
# With a decrement below 1 the Newton step gives a feasible dual, whose gap is about n / t.
_CENTRED = 0.5


class Visit(NamedTuple):
    point: Iterate
    t: float
    decrement: float


def follow(layout: Layout, system: NewtonSystem, x: Floats, t: float, pull: Floats | float = 0.0) -> Iterator[Visit]:
    """From a strictly feasible x. `pull` is a further cost, which does not grow with t."""
    while True:
        try:
            barrier = LogDetBarrier(layout.A_transposed @ x - layout.constant, cone=layout.cone)
        except InputError:
            raise BreakdownError from None
        inverse = -barrier.gradient
        system.factorise(inverse, inverse)
        gradient = t * layout.c + pull - layout.A @ inverse
        dx, multipliers = system.solve(-gradient, layout.h - layout.G.T @ x, 1e-9 * t)
        decrement = barrier.local_norm(dS := layout.A_transposed @ dx)
        Y = inverse - barrier.hessian_product(dS) if decrement < 1 else inverse
        yield Visit(Iterate(layout, x, barrier.point, None, Y / t, multipliers / t), t, decrement)
        x = x + dx / (1 + decrement)
        t *= _GROWTH if decrement < _CENTRED else 1


def iterates(layout: Layout, system: NewtonSystem) -> Iterator[Iterate]:
    x = yield from _phase_one(layout)
    # At this t, the cost and the barrier pull about equally hard.
    t = layout.cone.degree / (np.linalg.norm(layout.c) * np.linalg.norm(layout.A_transposed @ x - layout.constant) or 1)
    yield from (visit.point for visit in follow(layout, system, x, float(t) or 1.0))


def _phase_one(layout: Layout) -> Generator[Iterate, None, Floats]:
    """Add s I to the slack and push s below 0. If that cannot be done, the dual tends to a ray."""
    problem, count, size = layout.problem, len(layout.c), layout.problem.constant_norm or 1.0
    heads = np.isin(np.arange(problem.order), problem.starts) & problem.rows_of("second-order")
    rows = np.append(np.flatnonzero(problem.rows_of("semidefinite", "diagonal") | heads), problem.order)
    entries = joined([problem.entries, on_diagonal(count + 1, rows, 1.0), on_diagonal(0, problem.order, -size)])
    wider = Layout(
        SemidefiniteProgram(np.eye(1, count + 1, count)[0], (*problem.sizes, 1), (*problem.kinds, "diagonal"), entries)
    )
    x = lsqr(layout.G.T, layout.h, atol=1e-14, btol=1e-14)[0] if len(layout.h) and count else np.zeros(count)
    s = 2 * float(np.linalg.norm(layout.A_transposed @ x - layout.constant)) + size
    # The slack's trace is a cost too, or the centre might lie at infinity.
    pull = wider.A @ wider.cone.identity / s
    for visit in follow(wider, NewtonSystem(wider), np.append(x, s * wider.scales[-1]), 1 / s, pull):
        x, s = visit.point.x[:-1], visit.point.x[-1] / wider.scales[-1]
        if s < 0:
            break
        Y, z = layout.flat(wider.blocks(visit.point.Y, visit.point.z)[:-1])
        misfit = -s * layout.cone.identity
        yield replace(
            visit.point,
            layout=layout,
            x=x,
            S=layout.A_transposed @ x - layout.constant - misfit,
            misfit=misfit,
            Y=Y,
            z=z,
        )
    return x
