"""Tables that are all numbers, with or without names for their columns and rows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import polars as pl

from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError
from hedgerow.core.inputs import name_key
from hedgerow.core.matrices import as_matrix
from hedgerow.formats.files import PathLike, naming, read_bytes
from hedgerow.formats.grid import Grid
from hedgerow.formats.numerals import blanked, parse_numbers
from hedgerow.formats.tables import Sheet, read_grid

_NAMING = re.compile(r"(.* )?(id|name|label|index|strategy|row)|unnamed: \d+|.*[\\/].*|#|")


class Matrix(NamedTuple):
    numbers: Floats
    rows: Sequence[Any]
    columns: Sequence[Any]


def read_matrix(
    path: PathLike,
    *,
    header: bool | None = None,
    decimal: str | None = None,
    columns: Sequence[str] | None = None,
    data: bytes | None = None,
    labelled: bool = False,
    empty: float | None = None,
) -> Matrix:
    """The first column names the rows if it is text, or is headed by nothing, "id" or the like.

    `header` says whether the first row names the columns, where the file leaves that open. `columns` picks some.
    `labelled` says that the first column is names in any case. A missing number is an error, unless it is `empty`.
    """
    data = read_bytes(path) if data is None else data
    with naming(path):
        grid, headed = _with_names(read_grid(data, header=False), header)
    sheet = Sheet(path, decimal=decimal, grid=grid)
    with sheet.naming_places():
        first, *others = names = sheet.cells.columns
        unnamed = first in sheet.unnamed or _NAMING.fullmatch(name_key(first))
        labelled |= bool(others and (sheet.is_text(first) or (headed and unnamed)))
        names = list(map(sheet.find, columns)) if columns else others if labelled else names
        frame = pl.DataFrame([sheet.numbers(name) for name in names])
        frame = frame if empty is None else frame.fill_null(empty)
        for column in frame:
            if column.null_count():
                cause = "a number is missing: the cell is empty or NA, or the row is shorter than the others"
                raise InputError(cause, row=column.is_null().arg_true()[0], column=column.name)
            if headed and not columns and _identifies(column):
                cause = "this seems to number the rows. If so, make it the first column and head it id"
                raise InputError(f"{cause}; if not, rename it or name it in --columns", column=column.name)
        rows = sheet.text(first).fill_null("").to_list() if labelled else range(1, len(frame) + 1)
        return Matrix(as_matrix(frame, "the table"), rows, names if headed else range(1, len(names) + 1))


def _identifies(column: pl.Series) -> bool:
    counts = len(column) > 4 and column[0] in (0, 1) and (column.diff().drop_nulls() == 1).all()
    named = name_key(column.name)
    return bool(re.fullmatch(r"(.* )?id", named) or (counts and not re.fullmatch(r"[a-z]?\d*", named)))


def _with_names(grid: Grid, header: bool | None) -> tuple[Grid, bool]:
    if not grid.first_line:
        return grid, True
    for line, row in enumerate(grid.above, start=1):
        if (filled := [cell for cell in row if cell.strip()]) and _numbers_among(filled).all():
            raise InputError(f"line {line} is shorter than those below it; the rows must be of equal length")
    first = ["" if cell is None else str(cell) for cell in grid.cells.row(0)]
    if not (_has_header(first, grid.cells) if header is None else header):
        return grid, False
    return replace(grid, header=first, cells=grid.cells[1:], first_line=grid.first_line + 1), True


def _numbers_among(cells: list[str]) -> Any:
    text = blanked(pl.Series(cells, dtype=pl.String))
    return (parse_numbers(text, ".").is_not_null() | parse_numbers(text, ",").is_not_null()).to_numpy()


def _has_header(first: list[str], cells: pl.DataFrame) -> bool:
    while len(first) > 1 and not first[-1].strip():
        first = first[:-1]
    numeric, (height, width) = _numbers_among(first), (len(cells), len(first))
    missing = blanked(pl.Series(first)).is_null().to_numpy()
    if not (numeric | missing)[1:].all() or (width == 1 and not numeric[0]):
        # One stray word among numbers is a fault in the data, to be named as such.
        return bool(2 * numeric[1:].sum() < width - 1 or not numeric[0])
    counting = any(
        [cell.strip().removesuffix(".0") for cell in first[skip:]] == list(map(str, range(base, base + width - skip)))
        for base in (0, 1)
        for skip in [int(not numeric[0])]
    )
    if not numeric[0]:
        if not first[0].strip() and (counting or height == width):
            return True
        below = _numbers_among([str(cell) for cell in cells[1:6, 0]])
        if height == width - 1 or (missing[0] and first[0].strip() and below.all()):
            return False
        if height == width and (not below.any() or counting):
            return True
    else:
        whole = all(re.fullmatch(r"\s*-?\d+(\.0)?\s*", str(cell)) for row in cells[1:20, :width].rows() for cell in row)
        if not counting or height == width or (width < 4 and whole):
            return False
    raise InputError("the first row could be names or numbers; settle it with --header yes or --header no")
