"""`hedgerow sdp`"""

from pathlib import Path
from typing import Literal

from hedgerow.cli.options import File, Json, Report


def sdp(
    file: File,
    /,
    *,
    method: Literal["interior-point", "barrier", "multiplicative"] = "interior-point",
    gap: float | None = None,
    seconds: float | None = None,
    trace: float | None = None,
    seed: int = 0,
    out: Path | None = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Solve a semidefinite program: minimise c'x such that the sum of x_i F_i, less F_0, is positive semidefinite.

    Example: `hedgerow sdp problem.dat-s --out solution.json`

    Args:
        file: A problem in the sparse format of SDPA; "-" for standard input.
        method: barrier is the textbook's method. multiplicative gives a rough answer to a very large problem.
        gap: The relative width of the bracket. Default: 1e-7, or 1e-5 for barrier and 1e-2 for multiplicative.
        seconds: A limit on the time, once the file is read.
        trace: For multiplicative: a bound on the trace of the dual, unless the constraints fix it.
        seed: For multiplicative: fixes the random sketch.
        out: Write the solution here: as .json, which `hedgerow verify` checks, or as a table of x.
        json: Print one JSON object instead of the summary. It leaves the primal and the dual to --out.
    """
    import polars as pl

    from hedgerow.cli.solving import Output, interruptible
    from hedgerow.formats.files import naming
    from hedgerow.formats.sdpa import read_sdpa
    from hedgerow.sdp.solving import solve_sdp

    output, problem = Output([file], out, report, json), read_sdpa(file)
    with interruptible(), naming(file):
        solution = solve_sdp(problem, method=method, gap=gap, seconds=seconds, trace=trace, seed=seed)
    lines = [f"{problem}: {solution.iterations:,} steps of the {method} method"]
    if errors := getattr(solution, "dimacs", None):
        lines.append(f"DIMACS errors: {'  '.join(f'{error:.1e}' for error in errors)}")
    x = [] if solution.primal is None else solution.primal
    table = {"variable": range(1, len(x) + 1), "x": x}
    output.give(solution, lambda: pl.DataFrame(table), lines, points=False)
