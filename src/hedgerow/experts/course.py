"""How a run went round by round, for its longest series."""

from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hedgerow.core.arrays import Floats
from hedgerow.core.guarantee import Guarantee
from hedgerow.experts.baselines import rival_losses
from hedgerow.experts.results import Record
from hedgerow.experts.schedule import time_order


class Course:
    """`rows` are that series' rows in time order. `series` is its key, or None if there is just one."""

    def __init__(self, record: Record) -> None:
        self._record, table = record, record.table
        longest = int(np.bincount(table.series, minlength=1).argmax())
        order = time_order(table.time, len(table.series))
        self.rows = order[(table.series[order] == longest) & ~record.played.already_learned[order]]
        self.series = table.keys[longest] if len(table.keys) > 1 else None
        self.experts, self.time_kind = record.experts, table.time_kind
        if table.time_kind == "date" and not -5e16 < table.time.min() <= table.time.max() < 1e17:
            self.time_kind = None  # a date such as 9999-12-31 stands for "open", and fits on no axis

    def clock(self, places: NDArray[Any]) -> Any:
        """The times of these places in `rows`, or else their rounds."""
        if self.time_kind is None:
            return places + 1
        times = self._record.table.time[self.rows[places]]
        return times.astype(np.int64).astype("datetime64[us]") if self.time_kind == "date" else times

    def mean_weights(self, firsts: NDArray[Any]) -> Floats:
        """Over the stretches that begin at these places."""
        weights = self._record.played.weights
        return np.array([weights[own].mean(axis=0) for own in np.split(self.rows, firsts[1:])])

    @cached_property
    def leads(self) -> dict[str, Floats]:
        """After each row, how much more each baseline has lost than the run. Empty if no row was scored."""
        rows, predictions = self._record.rows, self._record.played.predictions
        scored = (~np.isnan(predictions + rows.outcomes) & ~np.isnan(rows.advice).all(axis=1))[self.rows]
        if not len(own := self.rows[scored]):
            return {}
        rules, experts = rival_losses(self._record.settings, rows.advice[own], predictions[own], rows.outcomes[own])
        best, ours = int(experts.sum(axis=0).argmin()), rules.pop("combined")
        rivals = rules | {f"best: {self.experts[best]}": experts[:, best]}
        return {name: np.append(0, np.cumsum(losses - ours))[scored.cumsum()] for name, losses in rivals.items()}

    def guarantees(self, stretches: int) -> tuple[NDArray[Any], list[Guarantee]]:
        """The last place of each stretch, and the guarantee there, by playing the rows again."""
        table, blank = self._record.table, self._record.blank
        assert blank is not None
        ends = np.ceil(np.linspace(0, 1, stretches + 1) ** 1.5 * len(self.rows)).astype(np.int64)
        if len(table.time):  # rows of one time stay together
            times = table.time[self.rows]
            ends[1:] = np.searchsorted(times, times[ends[1:] - 1], side="right")
        learner, found = blank(), []
        for start, stop in pairwise(ends := np.unique(ends)):
            rows, names = self.rows[start:stop], ("advice", "outcomes", "series", "time", "known_at")
            parts = {name: column[rows] if len(column := getattr(table, name)) else column for name in names}
            parts |= {"series": 0 * parts["series"], "keys": [None], "frame": None}
            found.append(learner.play(replace(table, **parts), 1).guarantee)
        return ends[1:] - 1, found
