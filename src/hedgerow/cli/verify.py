"""`hedgerow verify`"""

from importlib import import_module
from pathlib import Path

from hedgerow.cli.options import Decimal, File
from hedgerow.cli.terminal import say, say_json

# The module of `formats`, and its function, that read the input of each kind of solution.
_READERS = {
    "max-cut": ("graphs", "read_graph"),
    "max-cut-bound": ("graphs", "read_graph"),
    "sdp": ("sdpa", "read_sdpa"),
    "sdp-sketch": ("sdpa", "read_sdpa"),
}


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
    from hedgerow.core.solution import Solution
    from hedgerow.formats.saving import load

    claim = load(solution)
    if not isinstance(claim, Solution) or claim.kind not in _READERS:
        raise InputError(f"{solution}: it holds a {type(claim).__name__}, not a solution that a command wrote")
    module, reader = _READERS[claim.kind]
    problem = getattr(import_module(f"hedgerow.formats.{module}"), reader)(
        file, **{"decimal": decimal} if module != "sdpa" else {}
    )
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
