"""`hedgerow verify`"""

from pathlib import Path
from typing import Any

from hedgerow.cli.options import Decimal, File
from hedgerow.cli.terminal import say, say_json


def _input_of(claim: Any, file: Path, decimal: Decimal) -> Any:
    """The problem, read as the claim's command reads it. None if no command writes such a thing."""
    kind = getattr(claim, "kind", None)
    if kind in ("max-cut", "max-cut-bound"):
        from hedgerow.formats.graphs import read_graph

        return read_graph(file, decimal=decimal)
    if kind in ("sdp", "sdp-sketch"):
        from hedgerow.formats.sdpa import read_sdpa

        return read_sdpa(file)
    return None


def verify(file: File, solution: Path, /, *, decimal: Decimal = None, json: bool = False) -> int:
    """Check a saved solution against its input. The exit status is 1 if it does not hold.

    Example: `hedgerow verify graph.txt cut.json`

    Args:
        file: The input that was solved.
        solution: The .json file that --out wrote.
        decimal: The decimal mark, where a table leaves it open.
        json: Print one JSON object instead of the summary.
    """
    from hedgerow.core.errors import InputError
    from hedgerow.formats.saving import load

    claim = load(solution)
    if (problem := _input_of(claim, file, decimal)) is None:
        raise InputError(f"{solution}: it holds a {type(claim).__name__}, not a solution that a command wrote")
    same = claim.pose(problem).fingerprint == claim.fingerprint
    holds = same and claim.verify(problem)
    if not same:
        verdict = f"Does not hold: it solves another input than {file}, whose fingerprint differs."
    elif not holds:
        verdict = "Does not hold: its primal and dual do not bear out its bounds and status."
    else:
        verdict = f"Holds ({claim.status}): the optimum is from {claim.lower:,.10g} to {claim.upper:,.10g}."
    if json:
        say_json({"holds": holds, "same_input": same, "verdict": verdict})
    else:
        say(verdict)
    return int(not holds)
