"""`hedgerow combine`"""

from typing import Literal

from hedgerow.cli.options import File, Names, Scheduler, Shared
from hedgerow.core.errors import InputError


def combine(
    file: File,
    /,
    *,
    outcome: str,
    method: Literal["auto", "mlpol", "boa", "hedge", "fixed-share"] | None = None,
    loss: Literal["square", "absolute", "percentage", "pinball", "log"] | None = None,
    quantile: float | None = None,
    prior: Names = None,
    known_at: str | None = None,
    scheduler: Scheduler = None,
    shared: Shared | None = None,
) -> None:
    """Combine several forecasts of one number into a better one.

    Example: `hedgerow combine sales.csv --outcome sold --time date --out combined.csv`

    Args:
        file: A table with a row for each round and a column for each expert; "-" for standard input. A folder of
            Parquet files is one table.
        outcome: The column of what really happened. Rows where it is empty are still forecast.
        method: The rule. Default: auto.
        loss: What an error costs. Default: square.
        quantile: The quantile that the pinball loss aims at. Default: 0.5.
        prior: Starting weights, as NAME=WEIGHT separated by commas. Other experts get 1.
        known_at: The column of each outcome's arrival time. Needs --time.
    """
    from hedgerow.cli.job import Job
    from hedgerow.cli.playing import play
    from hedgerow.experts.combination import Combiner

    if scheduler and (not shared or not shared.series or shared.state or shared.report or shared.switches is not None):
        raise InputError("--scheduler needs --series, and does not go with --state, --report or --switches")
    options = {"method": method, "loss": loss, "quantile": quantile}
    play(Job(Combiner, options, file, shared or Shared(), outcomes=outcome, known_at=known_at), prior, scheduler)
