"""A transaction log: checked, in time order, and with each label's time of arrival."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.core.arrays import Floats, Indices, Instants, Mask
from hedgerow.core.errors import InputError, refuse_rows
from hedgerow.fraud.clock import DAY, NEVER
from hedgerow.fraud.columns import Columns
from hedgerow.fraud.settings import Settings

LARGEST_AMOUNT = 1e13
IDENTITY = ("time", "card", "terminal", "amount")
PER_ROW = (*IDENTITY, "fraud", "arrival", "row")
_VERDICTS = dict.fromkeys(["1", "true", "t", "yes", "y", "fraud", "fraudulent"], 1) | dict.fromkeys(
    ["0", "false", "f", "no", "n", "genuine", "legit", "legitimate", "not fraud"], 0
)


@dataclass(frozen=True, eq=False)
class Log:
    """Transactions by rising time.

    Attributes:
        card, terminal: Places in `cards` and `terminals`. A missing terminal's is past the last.
        fraud, arrival: The label, and when it arrives: `NEVER` for a row without one.
        row: Each transaction's row in the user's table, and so in `extras`; -1 for one from saved history.
    """

    time: Instants
    card: Indices
    terminal: Indices
    amount: Floats
    fraud: Mask
    arrival: Instants
    row: Indices
    cards: pl.Series
    terminals: pl.Series
    extras: pl.DataFrame

    def take(self, rows: Any) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in PER_ROW})

    def in_time_order(self) -> Self:
        """Rows of equal time go by their contents, so that the order of the user's table decides nothing."""
        order = pl.Series(self.time).arg_sort().to_numpy(writable=True)
        equal = np.diff(self.time[order]) == 0
        tied = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
        contents = pl.DataFrame({name: getattr(self, name)[order[tied]] for name in IDENTITY})
        order[tied] = order[tied][contents.select(pl.arg_sort_by(IDENTITY, maintain_order=True)).to_series().to_numpy()]
        return self.take(order)

    def between(self, start: int, end: int) -> NDArray[np.int64]:
        return np.arange(*np.searchsorted(self.time, [start, end]))

    def in_input_order(self, values: NDArray[Any], rows: NDArray[Any], size: int, fill: Any) -> NDArray[Any]:
        """The `values` of `rows` at their places in the user's table of `size` rows."""
        spread = np.full(size, fill, dtype=values.dtype)
        spread[self.row[rows]] = values
        return spread


def as_log(transactions: Any, settings: Settings) -> Log:
    """A caller short of memory may read the log itself, and let go of its table."""
    return (
        transactions if isinstance(transactions, Log) else read_log(Columns(transactions, "the transactions"), settings)
    )


def read_log(table: Columns, settings: Settings, *, needs_labels: bool = True) -> Log:
    if not table.rows:
        raise InputError("there are no transactions")
    time = settings.clock.read(table.series(settings.time), settings.time)
    (cards, card), (terminals, terminal) = table.keys(settings.card), table.keys(settings.terminal)
    amount = table.numbers(settings.amount)
    refuse_rows(time == NEVER, "the time is missing", settings.time)
    refuse_rows(card == len(cards), "the card is missing", settings.card)
    refuse_rows(np.isnan(amount), "the amount is missing", settings.amount)
    refuse_rows(
        np.abs(amount) > LARGEST_AMOUNT, f"an amount can be at most {LARGEST_AMOUNT:g} in size", settings.amount
    )
    verdicts = (
        verdicts_of(table, settings.label) if needs_labels or settings.label in table.names else np.full(len(time), -1)
    )
    arrival = time + settings.label_delay * DAY
    if settings.label_time is not None and (needs_labels or (verdicts >= 0).any()):
        stated = settings.clock.read(table.series(settings.label_time), settings.label_time, late=True)
        refuse_rows((verdicts >= 0) & (stated < time), "the label precedes its transaction", settings.label_time)
        arrival = np.where(stated == NEVER, arrival, stated)
    arrival[verdicts < 0] = NEVER
    extras = pl.DataFrame({str(name): _feature(table, name) for name in settings.features})
    rows = np.arange(len(time), dtype=np.int32)
    return Log(time, card, terminal, amount, verdicts == 1, arrival, rows, cards, terminals, extras).in_time_order()


def verdicts_of(table: Columns, name: str) -> NDArray[np.int8]:
    """1 for fraud, 0 for genuine and -1 for not known."""
    values, codes = table.distinct(name)
    words = ["" if value is None else re.sub(r"\.0+$", "", str(value).strip().casefold()) for value in values]
    for code, word in enumerate(words):
        if word and word not in _VERDICTS:
            refuse_rows(
                codes == code, f"{values[code]!r} is not a label: 1 is fraud, 0 genuine, and empty unknown", name
            )
    return np.array([_VERDICTS.get(word, -1) for word in words], dtype=np.int8)[codes]


def _feature(table: Columns, name: str) -> pl.Series:
    column = table.series(name)
    if column.dtype.is_nested():
        raise InputError(f"it holds {column.dtype} values, which cannot be a feature", column=name)
    if column.dtype.is_float():
        refuse_rows(np.isinf(column.to_numpy()), "the value is infinite; leave it empty if it is missing", name)
    return column
