"""The options of `fraud backtest` and `fraud train`."""

from dataclasses import dataclass
from pathlib import Path

from cyclopts import Parameter

from hedgerow.cli.options import Json, Names, Reading, Report


@Parameter(name="*")
@dataclass(kw_only=True)
class LogOptions(Reading):
    time: str = "time"
    """The column of the transactions' times."""
    card: str = "card"
    """The column of card or account numbers."""
    terminal: str = "terminal"
    """The column of terminals or merchants."""
    amount: str = "amount"
    """The column of amounts. A refund is negative."""
    label: str = "label"
    """The column with 1 for fraud, 0 for genuine, and nothing where that is not known."""
    label_time: str | None = None
    """The column that says when each label arrived. Where it is empty, --label-delay applies."""
    label_delay: int = 7
    """The days that a label takes to arrive."""
    features: Names = None
    """Other columns to learn from, separated by commas. Each must be known when its transaction is made."""
    locations: Path | None = None
    """A table of terminals with x and y, or latitude and longitude."""
    clusters: int | None = None
    """About how many clusters to make of them. Default: the square root of their number."""
    timezone: str = "UTC"
    """Where days begin, and the zone of times that name none: Europe/Paris, say."""
    train_from: str | None = None
    """The first day of training, such as 2024-03-25. Default: as late as the log allows."""
    train_days: int = 7
    """The days of transactions that a model learns from."""
    seed: int = 0
    """Fixes the sampling."""
    jobs: int | None = None
    """Threads. Default: all."""
    report: Report = None
    json: Json = False
