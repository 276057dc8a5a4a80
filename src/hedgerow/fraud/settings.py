"""What a backtest and a detector must agree on to give the same scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from hedgerow.boosting.options import LARGEST_SEED
from hedgerow.core.errors import InputError, whole_number
from hedgerow.core.threads import thread_count
from hedgerow.fraud.clock import Clock

MOST_DAYS = 3660


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords that `backtest`, `Detector` and `features` share.

    Attributes:
        time, card, terminal, amount, label: The names of the log's columns.
        label_time: The column that says when each label arrived. Where it is empty, `label_delay` applies.
        label_delay: The days that a label takes to arrive.
        features: Other columns to learn from. Each must be known at the time of its transaction.
        locations: A table of terminals with `x` and `y`, or `latitude` and `longitude`.
        clusters: About how many clusters to make of them; by default the square root of their number.
        timezone: Where days begin, and the zone of times that name none.
        train_days: The days of transactions that a model learns from.
        seed: Fixes the sampling.
        n_jobs: Threads; all by default. Scores do not depend on it.
    """

    time: str = "time"
    card: str = "card"
    terminal: str = "terminal"
    amount: str = "amount"
    label: str = "label"
    label_time: str | None = None
    label_delay: int = 7
    features: Sequence[str] = ()
    locations: Any = field(default=None, repr=False)
    clusters: int | None = None
    timezone: str = "UTC"
    train_days: int = 7
    seed: int = 0
    n_jobs: int | None = None
    clock: Clock = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        for name, least, most in (
            ("label_delay", 0, MOST_DAYS),
            ("train_days", 1, MOST_DAYS),
            ("seed", 0, LARGEST_SEED),
        ):
            object.__setattr__(self, name, whole_number(name, getattr(self, name), least, most))
        thread_count(self.n_jobs)
        object.__setattr__(self, "clock", Clock(self.timezone))
        if self.clusters is not None and self.locations is None:
            raise InputError("clusters are made of locations, and none were given")
        named = [self.features] if isinstance(self.features, str) else self.features
        object.__setattr__(self, "features", tuple(dict.fromkeys(() if named is None else named)))
        roles = [self.time, self.card, self.terminal, self.amount, self.label, self.label_time]
        for name in filter(None, roles):
            if roles.count(name) > 1:
                raise InputError("it is named for two roles", column=name)
            if name in self.features and name in (self.label, self.label_time):
                raise InputError("it is not known when a transaction is made, so it cannot be a feature", column=name)
