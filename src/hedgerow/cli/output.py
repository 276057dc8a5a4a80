"""The table that `--out` gets: the input's rows, with the predictions and perhaps the weights."""

from collections import Counter, deque
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hedgerow.cli.options import Shared
from hedgerow.core.errors import InputError
from hedgerow.core.inputs import as_column, as_times
from hedgerow.experts.results import Result, Vote
from hedgerow.formats.tables import Sheet


def assemble(sheet: Sheet, roles: dict[str, str], numeric: list[str], result: Result, shared: Shared) -> pl.DataFrame:
    added = [_prediction_column(shared.out_column, result)]
    if shared.weights:
        added += weight_columns(result.experts, np.where(result.already_learned[:, None], np.nan, result.weights))
    if shared.out and shared.out.exists() and result.already_learned.any():
        added = _keep_earlier(sheet, roles, added, result.already_learned, shared)
    return extended(sheet, numeric, added)


def weight_columns(experts: list[Any], weights: NDArray[Any]) -> list[pl.Series]:
    return [pl.Series(f"weight_{name}", own, nan_to_null=True) for name, own in zip(experts, weights.T, strict=True)]


def extended(sheet: Sheet, numeric: list[str], added: list[pl.Series]) -> pl.DataFrame:
    """The sheet's rows with more columns, the first of which holds the predictions.

    `numeric` names the columns that were read as numbers, and are written as plain ones.
    """
    for name, times in Counter([*sheet.cells.columns, *(column.name for column in added)]).items():
        if times > 1:
            hint = "rename it, or choose another with --out-column" if name == added[0].name else "rename it"
            raise InputError(f"{sheet.path}: the output would replace the column {name!r}; {hint}")
    parsed = [_whole_if_it_can_be(sheet.numbers(name)) for name in numeric if sheet.cells[name].dtype == pl.String]
    return sheet.cells.with_columns(*parsed, *added)


def discard(batches: Iterable[pl.DataFrame]) -> None:
    """In the place of a writer, so that the work is still done."""
    deque(batches, maxlen=0)


def label_column(name: str, labels: list[Any]) -> pl.Series:
    if all(label is None or type(label) is int for label in labels):
        return pl.Series(name, labels, pl.Int64)
    return pl.Series(name, [None if label is None else str(label) for label in labels], pl.String)


def _prediction_column(name: str, result: Result) -> pl.Series:
    if isinstance(result, Vote):
        return label_column(name, result.predictions.tolist())
    return pl.Series(name, result.predictions, nan_to_null=True)


def _whole_if_it_can_be(numbers: pl.Series) -> pl.Series:
    whole = ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all()
    return numbers.cast(pl.Int64) if whole else numbers


def _keep_earlier(
    sheet: Sheet, roles: dict[str, str], added: list[pl.Series], learned: NDArray[Any], shared: Shared
) -> list[pl.Series]:
    """A state forgets what it issued for rows once they are learned, so take that from the earlier output."""
    try:
        earlier = Sheet(str(shared.out), decimal=".", date_order=shared.date_order, keys=[roles.get("series")])
        numbered = _identities(earlier, roles).with_row_index("row")
    except InputError:  # then the file is not an earlier output
        return added
    rows = _identities(sheet, roles).join(
        numbered, on=["series", "time", "position"], how="left", maintain_order="left"
    )["row"]

    def merged(column: pl.Series) -> pl.Series:
        if column.name not in earlier.cells.columns:
            return column
        old = earlier.text(column.name).gather(rows)
        if column.dtype == pl.Float64:
            old = old.cast(pl.Float64, strict=False)
        return old.zip_with(pl.Series(learned), column.cast(old.dtype)).alias(column.name)

    return [merged(column) for column in added]


def _identities(sheet: Sheet, roles: dict[str, str]) -> pl.DataFrame:
    time, _ = as_times(as_column(sheet.times(sheet.find(roles["time"])), "time"), roles["time"])
    series = sheet.text(sheet.find(roles["series"])) if "series" in roles else pl.repeat("", len(time), eager=True)
    frame = pl.DataFrame({"series": series, "time": time})
    return frame.with_columns(position=pl.int_range(pl.len()).over("series", "time"))
