"""`hedgerow game`"""

from pathlib import Path
from typing import Literal

from hedgerow.cli.options import File, Header, Json, Names, Reading, Report, as_flag, as_names, style_of


def game(
    file: File,
    /,
    *,
    gap: float = 1e-4,
    method: Literal["auto", "regret-matching", "optimistic", "hedge"] = "auto",
    seconds: float | None = None,
    columns: Names = None,
    out: Path | None = None,
    header: Header = None,
    report: Report = None,
    json: Json = False,
    reading: Reading | None = None,
) -> None:
    """Find the best mixed strategies of a two-player zero-sum game.

    Example: `hedgerow game penalties.csv --out strategies.json`

    Args:
        file: A table of what the row player wins, with or without names; or a Gambit .nfg file.
        gap: The width of the bracket, as a share of the payoffs' range. A small game comes out exact.
        method: hedge is the textbook's rule.
        seconds: A limit on the time, once the file is read.
        columns: Those that hold payoffs, separated by commas. Default: all.
        out: Write the solution here: as .json, which `hedgerow verify` checks, or as a table of probabilities.
        header: Whether the first row is names, where the table leaves it open.
    """
    import polars as pl

    from hedgerow.cli.solving import Output, interruptible, leading
    from hedgerow.formats.games import read_game
    from hedgerow.solvers.games.solving import solve_game

    output = Output([file], out, report, json)
    problem = read_game(file, header=as_flag(header), columns=as_names(columns), **style_of(reading))
    with interruptible():
        solution = solve_game(problem, gap=gap, method=method, seconds=seconds)
    table = {
        "player": ["row"] * len(problem.rows) + ["column"] * len(problem.columns),
        "strategy": list(map(str, [*problem.rows, *problem.columns])),
        "probability": [*solution.primal, *solution.dual],
    }
    output.give(
        solution,
        lambda: pl.DataFrame(table),
        leading("The row player's mix", problem.rows, solution.primal),
        leading("The column player's mix", problem.columns, solution.dual),
    )
