"""A table as a file holds it, and finding its header below any title."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

import polars as pl

from hedgerow.core.errors import InputError

# The header, and the separator, are looked for in this many rows.
SAMPLE_ROWS = 60


@dataclass(frozen=True, eq=False)
class Grid:
    """A file's header and cells.

    Attributes:
        first_line: The line of the first row below the header, from 1. It is 0 for Parquet, which has no lines.
        separator: Empty unless the file is text.
        cut_short: Whether the text ends in the middle of a row.
        rows_before: In Parquet that is read in batches, the rows of the earlier ones.
        above: The rows above the table, such as a title.
    """

    header: list[str]
    cells: pl.DataFrame
    first_line: int
    separator: str = ""
    cut_short: bool = False
    rows_before: int = 0
    above: Sequence[list[str]] = ()


def find_header(rows: list[list[str]]) -> int:
    """The first row that is as full as a typical one. Titles and notes above a table are shorter."""
    below = [*rows[1:], []]
    filled = [
        0 if _is_comment(row, after) else sum(bool(cell.strip()) for cell in row)
        for row, after in zip(rows, below, strict=False)
    ]
    if not any(filled):
        raise InputError("the file is empty")
    typical = median_low([count for count in filled if count > 1] or [1])
    # A data frame's index is saved under an empty name.
    full = next(
        index
        for index, count in enumerate(filled)
        if count and count + min(_unnamed(rows[index]), max(count, 1)) >= typical
    )
    # If that row holds numbers, it may be data under a header that leaves some columns unnamed.
    above = max((index for index in range(full) if filled[index]), default=full)
    return (
        above
        if filled[above] > max(typical / 2, 1) and _has_numbers(rows[full]) and not _has_numbers(rows[above])
        else full
    )


def places(header: list[str]) -> list[str]:
    """Names for the columns of a table that has none. Those that the first row leaves empty stay unnamed."""
    return [str(place) if cell.strip() else "" for place, cell in enumerate(header, start=1)]


def _unnamed(row: list[str]) -> int:
    return next(place for place, cell in enumerate(row) if cell.strip())


def _is_comment(row: list[str], after: list[str]) -> bool:
    """A header may begin with "# " too. It is then as wide as the next row, and is single words or above numbers."""
    names = len(row) == len(after) > 1 and (
        _has_numbers(after) or not any(" " in cell for cell in [row[0][2:], *row[1:]])
    )
    return bool(row) and row[0].startswith("# ") and not names


def _has_numbers(row: list[str]) -> bool:
    return any(re.fullmatch(r"\s*-?\d[\d.,:/ -]*", cell) for cell in row)
