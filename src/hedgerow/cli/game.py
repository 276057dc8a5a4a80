"""`hedgerow game`"""

from pathlib import Path
from typing import Literal

from hedgerow.cli.options import Decimal, File, Header, Names, as_flag, as_names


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
    decimal: Decimal = None,
    json: bool = False,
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
        decimal: The decimal mark, where a table leaves it open.
        json: Print one JSON object instead of the summary.
    """
    import polars as pl

    from hedgerow.cli.solving import Output, interruptible, leading
    from hedgerow.formats.games import read_game
    from hedgerow.solvers.games.solving import solve_game

    output = Output([file], out, json)
    problem = read_game(file, header=as_flag(header), decimal=decimal, columns=as_names(columns))
    with interruptible():
        solution = solve_game(problem, gap=gap, method=method, seconds=seconds)
    table = {
        "player": ["row"] * len(problem.rows) + ["column"] * len(problem.columns),
        "strategy": list(map(str, [*problem.rows, *problem.columns])),
        "probability": [*solution.primal, *solution.dual],
    }
    output.give(
        solution,
        "the row player wins on average",
        lambda: pl.DataFrame(table),
        leading("The row player's mix", problem.rows, solution.primal),
        leading("The column player's mix", problem.columns, solution.dual),
    )
