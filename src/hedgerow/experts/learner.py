"""What the three streaming classes share: experts by name, series by key, and rows that wait."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError, whole_number
from hedgerow.core.guarantee import Guarantee
from hedgerow.core.inputs import TimeKind, as_column, as_frame, as_key, as_named
from hedgerow.core.threads import thread_count
from hedgerow.experts import batch
from hedgerow.experts.account import Account
from hedgerow.experts.backlog import Backlog, Waiting, gather
from hedgerow.experts.coding import Labels, Numbers
from hedgerow.experts.engine import PREDICT, PREDICT_AND_LEARN, Engine
from hedgerow.experts.results import Record, Result
from hedgerow.experts.roster import Roster
from hedgerow.experts.table import Table

Run = TypeVar("Run", bound=Result)


class Learner(ABC, Generic[Run]):
    """A rule with a state for each series. One row and a whole table go through the same kernel.

    Attributes:
        options: The keywords that would make a blank learner like this one, apart from the prior.
        notes: Any JSON data, saved with the learner. The command line keeps its choice of columns here.
    """

    _result: type[Run]

    def __init__(self, roster: Roster, engine: Engine, coding: Numbers | Labels, options: dict[str, Any]) -> None:
        self.options = options
        self.notes: dict[str, Any] = {}
        self._delay = options["delay"] = whole_number("delay", options["delay"])
        self._roster, self._engine, self._coding = roster, engine, coding
        self._series: dict[Any, int] = {}
        self._backlogs: dict[int, Backlog] = {}
        self._time_kind: TimeKind | None = None

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in self.options.items())
        return f"{type(self).__name__}({len(self._roster.names)} experts, {options})"

    @property
    def experts(self) -> list[Any]:
        """The experts' names, in the order that advice without names must follow."""
        return list(self._roster.names)

    @property
    def prior(self) -> dict[Any, float]:
        """The prior weights that were given, by name."""
        return dict(self._roster.priors)

    @property
    def series(self) -> list[Any]:
        """The keys of the series seen so far. None is the key of rows given without one."""
        return list(self._series)

    @property
    def awaiting(self) -> int:
        """How many rows are kept because their outcomes are not known yet."""
        return sum(math.isnan(row.outcome) for row in self._waiting_rows())

    @property
    def guarantee(self) -> Guarantee:
        """The rule's theorem, evaluated on every outcome so far, whether or not it is due yet."""
        engine = self._engine
        due = [(series, row) for series, backlog in self._backlogs.items() for row in backlog.due(math.inf)]
        if due:
            engine = engine.fork(slice(None))
            engine.learn(gather([row for _, row in due], [series for series, _ in due], len(engine.prior)))
        account = Account(engine, self.experts, self.series)
        return self._judge(account) if account.took_part.any() else Guarantee("No outcome is known yet.", 0.0, 0.0)

    @abstractmethod
    def _judge(self, account: Account) -> Guarantee: ...

    def _waiting_rows(self) -> Iterator[Waiting]:
        return (row for backlog in self._backlogs.values() for row in backlog.waiting)

    def _series_numbers(self, keys: list[Any]) -> list[int]:
        numbers = [self._series.setdefault(key, len(self._series)) for key in keys]
        self._engine.reserve(len(self._series))
        return numbers

    def _check_width(self, names: list[Any] | None, width: int) -> None:
        if names is None and width != len(self._roster.names):
            raise InputError(f"unequal lengths: {len(self._roster.names)} experts, but {width} values in a row")

    def _widen(self, names: list[Any] | None, advice: Floats) -> Floats:
        """Advice with a column for each expert. New names join, and absent ones sleep."""
        roster = self._roster
        if names is None:
            return advice
        if names != roster.names and (joined := roster.admit(names)):
            self._engine.resize(roster.prior)
            for row in self._waiting_rows():
                row.advice = np.pad(row.advice, (0, joined), constant_values=np.nan)
                row.weights = np.pad(row.weights, (0, joined))
        if names == roster.names:
            return advice
        wide = np.full((len(advice), len(roster.names)), np.nan)
        wide[:, [roster.columns[name] for name in names]] = advice
        return wide

    def play(self, table: Table, n_jobs: int | None = None, *, last: bool = False) -> Run:
        """Play a checked table. With `last`, it is the learner's only one, and nothing is kept for a later one."""
        threads, names = thread_count(n_jobs), self._roster.meant(table.names)
        self._check_width(names, table.advice.shape[1])
        advice, outcomes = self._coding.encode(table.advice, table.outcomes, table.names, table.outcome_name)
        self._check_times(table, outcomes)
        advice = self._widen(names, advice)
        self._time_kind = table.time_kind or self._time_kind
        kind: Any = type(self)
        prior = {"prior": self.prior} if self.prior else {}
        blank = None if self._series else partial(kind, self.experts, **self.options, **prior)
        numbers = self._series_numbers(table.keys if len(advice) else [])
        same_numbers = numbers == list(range(len(numbers)))
        series = table.series if same_numbers else np.array(numbers, dtype=np.int32)[table.series]
        rows = batch.new_rows(series, table.time, table.known_at, advice, outcomes.copy())
        if last:
            played = batch.play_to_the_end(self._engine, rows, self._delay, threads)
        else:
            backlogs = {number: self._backlogs.setdefault(number, Backlog()) for number in numbers}
            played = batch.play_on(self._engine, backlogs, rows, self._delay, threads)
        labels = self._coding.decode(played.predictions)
        return self._result(
            Record(table, rows, played, labels, self.experts, self._engine.settings[0], self.guarantee, blank)
        )

    def _check_times(self, table: Table, outcomes: Floats) -> None:
        if self._time_kind and table.time_kind and table.time_kind != self._time_kind:
            raise InputError(f"these times are {table.time_kind}s, but the earlier ones were {self._time_kind}s")
        if len(table.known_at):
            if self._delay:
                raise InputError("give either a delay or the outcomes' arrival times, not both")
            if (undated := np.isnan(table.known_at) & ~np.isnan(outcomes)).any():
                raise InputError("the outcome has no arrival time", row=int(np.argmax(undated)))

    def _load_plain(self, advice: Any, outcome: Any) -> bool:
        """A short cut for `_load`, which costs several times the round itself. Returns whether it applied."""
        if type(advice) is dict and len(advice) == len(self._roster.names):
            try:
                advice = [advice[name] for name in self._roster.names]
            except KeyError:
                return False
        one = self._engine.one
        return self._coding.fill_plain(advice, outcome, one.advice[0], one.outcomes)

    def _load(self, names: list[Any] | None, cells: NDArray[Any], outcome: Any) -> None:
        """Put one round into the engine's own row."""
        self._check_width(names, len(cells))
        with _without_row_number():
            values, outcomes = self._coding.encode(cells[None], np.fromiter([outcome], object), names, "outcome")
        values = self._widen(names, values)
        self._engine.one.advice[:], self._engine.one.outcomes[:] = values, outcomes

    def _predict(self, advice: Any, key: Any) -> Self:
        """Predict a series' next round, and return the learner whose engine's own row holds the result.

        That is a copy wherever predicting would change something: new names or labels, or rows to learn first.
        """
        number = self._series.get(as_key(key), -1)
        backlog = self._backlogs.get(number)
        learner = self._copy_of(number) if backlog and backlog.waiting and self._due(backlog) else self
        if not learner._load_plain(advice, math.nan):
            names, cells = self._one_row(advice)
            if learner is self and (self._roster.lacks(names) or self._coding.lacks(cells)):
                learner = self._copy_of(number)
            learner._load(names, cells, None)
        if learner is not self:
            learner._catch_up(number := 0)
        engine = learner._engine
        engine.one.series[0], engine.one.serials[0] = number, backlog.serial + 1 if backlog else 0.0
        engine.play(PREDICT, engine.one)
        return learner

    def _copy_of(self, number: int) -> Self:
        """A copy that has just one series, as its series 0."""
        # Standing in for the big members in the memo keeps `deepcopy` from visiting the other series.
        stand_ins = {
            id(self._engine): self._engine.fork([number]),
            id(self._series): {},
            id(self._backlogs): {0: copy.deepcopy(self._backlogs.get(number, Backlog()))},
        }
        return copy.deepcopy(self, stand_ins)

    def _update(self, advice: Any, outcome: Any, key: Any) -> None:
        """Play a series' next round."""
        key = as_key(key)
        if not self._load_plain(advice, outcome):
            self._load(*self._one_row(advice), outcome)
        engine, one = self._engine, self._engine.one
        number = self._series.get(key)
        if number is None:
            (number,) = self._series_numbers([key])
            self._backlogs[number] = Backlog()
        backlog = self._backlogs[number]
        if backlog.waiting:
            self._catch_up(number)
            backlog.close_time()
        backlog.serial += 1
        backlog.round += 1
        one.series[0], one.serials[0] = number, backlog.serial
        outcome = one.outcomes.item()
        if math.isnan(outcome):
            self._catch_up(number)
        elif self._delay == 0:
            engine.play(PREDICT_AND_LEARN, one)
        else:
            engine.play(PREDICT, one)
            issued = (one.advice[0].copy(), outcome, one.predictions.item(), one.weights[0].copy())
            backlog.waiting.append(Waiting(backlog.serial, backlog.round, -math.inf, 0, math.nan, *issued))
            self._catch_up(number)

    def _due(self, backlog: Backlog) -> list[Waiting]:
        return backlog.due(backlog.round + 1 - self._delay)

    def _catch_up(self, number: int) -> None:
        backlog = self._backlogs[number]
        if due := self._due(backlog):
            self._engine.learn(gather(due, [number] * len(due), len(self._engine.prior)))
            learned = set(due)
            backlog.waiting = [row for row in backlog.waiting if row not in learned]

    def _one_row(self, advice: Any) -> tuple[list[Any] | None, NDArray[Any]]:
        """The names, if any, and the cells of a sequence, anything with names, or a frame of one row."""
        if (frame := as_frame(advice)) is not None:
            if len(frame) != 1:
                raise InputError(f"expected one row of advice, not {len(frame)}; `run` takes a table")
            advice = dict(zip(frame.columns, frame.row(0), strict=True))
        if (named := as_named(advice)) is None:
            return None, as_column(advice, "one round's advice")
        return self._roster.meant(list(named)), np.fromiter(named.values(), object, len(named))


@contextmanager
def _without_row_number() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, column=error.column) from None
