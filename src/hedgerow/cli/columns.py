"""Deciding which of a file's columns are experts, and reading them."""

import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.cli.terminal import abridged, note
from hedgerow.core.errors import InputError
from hedgerow.core.inputs import IDENTIFIER, as_column, as_times, name_key
from hedgerow.formats.tables import Sheet

_ENOUGH_ROWS = 8
_BOOKKEEPING = re.compile(
    rf"{IDENTIFIER}|.+ index|round|step|t|series|store|shop|sku|horizon"
    r"|(date ?)?time( ?stamp)?|unix|epoch|date|year|quarter|month|week|(week)?day|hour|period|known at"
)


def listed(sheet: Sheet, entries: list[str] | None) -> list[str]:
    """The columns that an option names. A name may itself hold a comma."""
    parts = [[entry] if entry in sheet.cells.columns else entry.split(",") for entry in entries or []]
    return list(dict.fromkeys(sheet.find(name) for names in parts for name in names))


def forecasters(sheet: Sheet, candidates: list[str], known: Collection[str], outcome: str | None) -> list[str]:
    """The columns of numbers, less those that only label rows. Experts `known` from a state always count."""
    chosen = _without(sheet, candidates, known, sheet.is_text)
    for name in chosen:
        if name not in known and _counts_rows(sheet.numbers(name), sheet.numbers(outcome) if outcome else None):
            raise InputError(
                "it looks like row numbers; name it in --ignore or --time, or else in --experts", column=name
            )
    return chosen


def refuse_late_text(sheet: Sheet, experts: list[str]) -> None:
    """For columns that were taken for sleeping experts, being empty in a large file's first batch."""
    for name in filter(sheet.is_text, experts):
        row = sheet.labels(name).is_not_null().arg_true()[0]
        raise InputError("it is empty at first and then holds text; name it in --ignore", row=row, column=name)


def voters(sheet: Sheet, candidates: list[str], known: Collection[str], outcome: str) -> list[str]:
    """The columns that name one of the outcome's labels, or that have too few values to tell."""

    def words(name: str) -> set[Any]:
        return {_label(word.casefold()) for word in sheet.labels(name).drop_nulls().unique()}

    true_labels = words(outcome)

    def is_foreign(name: str) -> bool:
        enough_outcomes = sheet.labels(outcome).count() >= _ENOUGH_ROWS
        own = words(name)
        return bool(own) and own.isdisjoint(true_labels) and (enough_outcomes or len(own) > len(true_labels) > 1)

    return _without(sheet, candidates, known, is_foreign)


def _without(sheet: Sheet, candidates: list[str], known: Collection[str], misfit: Callable[[str], bool]) -> list[str]:
    earlier_output = any(f"weight_{name}" in candidates for name in candidates)

    def labels_rows(name: str) -> bool:
        added = earlier_output and (name == "prediction" or name.startswith("weight_"))
        return name in sheet.unnamed or added or bool(_BOOKKEEPING.fullmatch(_spaced(name)))

    unfit = [name for name in candidates if name not in known and (labels_rows(name) or misfit(name))]
    if unfit:
        note(f"Not used as experts: {abridged(unfit)}. To choose, use --experts or --ignore.")
    return [name for name in candidates if name not in unfit]


def identifies_rows(sheet: Sheet, column: pl.Series) -> bool:
    """Whether a column only tells rows apart, so that a classifier could learn nothing from it but their order."""
    if column.dtype.is_nested() or column.n_unique() < len(column):
        return False
    named = column.name in sheet.unnamed or bool(re.fullmatch(IDENTIFIER, _spaced(column.name)))
    return named or (len(column) > 50 and column.dtype == pl.String)


def _spaced(name: str) -> str:
    return name_key(re.sub(r"(?<=[a-z])(?=I[Dd]$)", " ", name))


def refuse_newest_first(sheet: Sheet, unused: list[str]) -> None:
    """Without --time, such a file would be learned backwards, from the future to the past."""
    for name in unused:
        if sheet.is_text(name) or name_key(name) in ("t", "time", "date", "year", "timestamp"):
            try:
                steps = np.diff(as_times(as_column(sheet.times(name), name), name)[0])
            except InputError:  # then it holds no times
                continue
            if (steps <= 0).all() and (steps < 0).any():
                raise InputError(
                    "the rows run from newest to oldest; name it in --time, or else in --ignore", column=name
                )


def _counts_rows(column: pl.Series, outcomes: pl.Series | None) -> bool:
    if (
        len(column) < _ENOUGH_ROWS
        or column.null_count()
        or (column.diff().abs() != 1).any()
        or column.n_unique() < len(column)
    ):
        return False
    if outcomes is None or outcomes.count() < 2:
        return True
    # A forecast of something that itself rises by one each round is told apart by being close to it.
    truth = outcomes.to_numpy()
    return bool(np.nanmean(np.abs(column.to_numpy() - truth)) > np.nanstd(truth))


def labels(sheet: Sheet, name: str, outcome: str) -> NDArray[Any]:
    """A column of labels, in the letter case that the outcomes use. 1.5 and 1.50 are one number; 01 is text."""
    text = sheet.labels(name)
    words = text.drop_nulls().unique()
    spellings = sheet.labels(outcome).drop_nulls().unique(maintain_order=True).to_list()
    spelled = {word.casefold(): word for word in spellings} | {word: word for word in spellings}
    found = [_label(spelled.get(word) or spelled.get(word.casefold(), word)) for word in words]
    codes = text.cast(pl.Enum(words)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    cells: NDArray[Any] = np.fromiter([*found, None], dtype=object)[codes]
    return cells


def _label(word: str) -> float | str:
    if len(word) > 15 or not re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", word):
        return word
    return int(float(word)) if float(word).is_integer() else float(word)
