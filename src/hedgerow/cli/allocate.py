"""`hedgerow allocate`"""

from dataclasses import replace
from typing import Literal

from hedgerow.cli.options import File, Names, Shared


def allocate(
    file: File,
    /,
    *,
    method: Literal["adahedge", "hedge", "fixed-share"] | None = None,
    prior: Names = None,
    shared: Shared | None = None,
) -> None:
    """Spread a budget over options whose losses are revealed each round.

    Example: `hedgerow allocate losses.csv --method fixed-share --switches 3 --out weights.csv`

    Args:
        file: A table with a row for each round and a column of losses for each expert; "-" for standard input.
        method: The rule. Default: adahedge.
        prior: Starting weights, as NAME=WEIGHT separated by commas. Other experts get 1.
    """
    from hedgerow.cli.job import Job
    from hedgerow.cli.playing import play
    from hedgerow.experts.allocation import Allocator

    play(Job(Allocator, {"method": method}, file, replace(shared or Shared(), weights=True)), prior)
