"""`hedgerow lp`"""

from pathlib import Path
from typing import Literal

from hedgerow.cli.options import File, Json, Report
from hedgerow.cli.terminal import note
from hedgerow.core.words import count

_METHODS = {"multiplicative": "multiplicative weights", "hedge": "the textbook's Hedge", "highs": "HiGHS"}


def lp(
    file: File,
    /,
    *,
    gap: float = 1e-3,
    method: Literal["auto", "multiplicative", "hedge", "highs"] = "auto",
    seconds: float | None = None,
    out: Path | None = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Solve a linear program. Integer variables are taken as real ones.

    Example: `hedgerow lp diet.mps --out plan.json`

    Args:
        file: An MPS file. Reading it needs the mps extra.
        gap: The relative width of the bracket.
        method: auto is multiplicative for packing and covering programs, and highs for the rest.
        seconds: A limit on the time, once the file is read.
        out: Write the solution here: as .json, which `hedgerow verify` checks, or as a table of the variables.
    """
    import polars as pl

    from hedgerow.cli.solving import Output, interruptible, leading
    from hedgerow.formats.mps import read_lp
    from hedgerow.solvers.lp.solving import solve_lp

    output, problem = Output([file], out, report, json), read_lp(file)
    if problem.relaxed:
        note(f"Integrality is relaxed for {count(problem.relaxed, 'variable')}: this is the linear program's answer.")
    with interruptible():
        solution = solve_lp(problem, gap=gap, method=method, seconds=seconds)
    ray, x = solution.status == "unbounded", solution.primal
    if solution.status == "infeasible":
        crossed = [name for name, bad in zip(problem.variables, problem.lows > problem.highs, strict=True) if bad]
        lines = leading("No point meets this sum of constraints", problem.constraints, abs(solution.dual))
        lines = [f"The bounds of {crossed[0]!r} cross."] if crossed else lines
    else:
        lines = [] if x is None else leading("A direction of endless gain" if ray else "x", problem.variables, x)
    table = {"variable": problem.variables, "direction" if ray else "x": x}
    output.give(
        solution,
        lambda: pl.DataFrame(table),
        [f"{problem}, {'maximised' if problem.maximise else 'minimised'} by {_METHODS[solution.method]}."],
        lines,
    )
