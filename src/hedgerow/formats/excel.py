"""The first visible sheet of an Excel workbook."""

import logging
from typing import Any

import fastexcel
import polars as pl

from hedgerow.core.errors import InputError
from hedgerow.formats.grid import SAMPLE_ROWS, Grid, find_header, places
from hedgerow.formats.limits import require_workbook

# It warns of each empty column, which here is an ordinary thing: an expert who sleeps.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def read_excel(data: bytes, headed: bool = True) -> Grid:
    if data.startswith(b"PK"):
        require_workbook(data)
    try:
        book = fastexcel.read_excel(data)
        shown = (own for own in range(len(book.sheet_names)) if book.load_sheet(own, n_rows=0).visible == "visible")
        first = next(shown, 0) if len(book.sheet_names) > 1 else 0
        top = book.load_sheet(first, header_row=None, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string").to_polars()
        rows = [[cell or "" for cell in row] for row in top.rows()]
        header_row = find_header(rows)
        start: dict[str, Any] = {"header_row": header_row} if headed else {"header_row": None, "skip_rows": header_row}
        cells = book.load_sheet(first, **start, schema_sample_rows=None).to_polars()
        if any(text.cast(pl.Float64, strict=False).count() for text in cells.select(pl.col(pl.String))):
            exact = book.load_sheet(first, **start, dtypes="float").to_polars()
            cells = pl.DataFrame(list(map(_unrounded, cells, exact)))
    except fastexcel.FastExcelError as error:
        raise InputError(f"this is not a readable Excel workbook ({str(error).splitlines()[0]})") from None
    # Excel has one type for dates and times.
    days = [
        column.dt.date() for column in cells.select(pl.col(pl.Datetime)) if (column == column.dt.truncate("1d")).all()
    ]
    header = rows[header_row] if headed else places(rows[header_row])
    return Grid(header, cells.with_columns(days), header_row + 1 + headed, above=rows[:header_row])


def _unrounded(column: pl.Series, exact: pl.Series) -> pl.Series:
    """In a column that also holds text, such as NA, numbers arrive cut to nine decimals."""
    if column.dtype != pl.String:
        return column
    rounded = (column.cast(pl.Float64, strict=False) != exact).fill_null(False)
    return exact.cast(pl.String).zip_with(rounded, column).alias(column.name)
