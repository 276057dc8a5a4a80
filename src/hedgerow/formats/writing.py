"""Writing tables, in the format that the file's suffix names."""

import gzip
import io
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl

from hedgerow.core.errors import InputError
from hedgerow.formats.files import PathLike, replacing

_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_575, 16_384


def _as_text(column: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula. The reader drops it again."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    formula = text.str.contains(r"^\s*[=+\-@]") & ~text.str.contains(r"^\s*[+\-]+[\d.,:% ]*([eE][+\-]?\d+)?$")
    return ("'" + text).zip_with(formula.fill_null(False), text).alias(column.name) if formula.any() else text


def _write_text(frame: pl.DataFrame, file: BinaryIO, separator: str = ",") -> None:
    names = _as_text(pl.Series(frame.columns))
    pl.DataFrame(dict(zip(names, map(_as_text, frame), strict=True))).write_csv(file, separator=separator)


def _write_gzip(frame: pl.DataFrame, file: BinaryIO) -> None:
    _write_text(frame, text := io.BytesIO())
    file.write(gzip.compress(text.getbuffer(), compresslevel=3))


def _write_excel(frame: pl.DataFrame, file: BinaryIO) -> None:
    import xlsxwriter

    if frame.height > _EXCEL_ROWS or frame.width > _EXCEL_COLUMNS:
        raise InputError(f"Excel holds {_EXCEL_ROWS:,} rows of {_EXCEL_COLUMNS:,} columns; write .csv or .parquet")
    # Excel's numbers have 15 digits, so longer identifiers go in as text.
    long = [column.cast(pl.String) for column in frame if column.dtype.is_integer() and (column.abs() >= 10**15).any()]
    dates = {"remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    book = xlsxwriter.Workbook(file, {"nan_inf_to_errors": True, "in_memory": True} | dates)
    sheet = book.add_worksheet()
    for number, row in enumerate(chain([frame.columns], frame.with_columns(long).iter_rows())):
        for index, cell in enumerate(row):
            # `write` would run text that looks like a formula.
            (sheet.write_string if isinstance(cell, str) else sheet.write)(number, index, cell)
    book.close()


_WRITERS: dict[str, Callable[[pl.DataFrame, BinaryIO], object]] = {
    ".csv": _write_text,
    ".tsv": lambda frame, file: _write_text(frame, file, "\t"),
    ".csv.gz": _write_gzip,
    ".parquet": lambda frame, file: frame.write_parquet(file),
    ".xlsx": _write_excel,
}


def table_writer(path: PathLike, others: Sequence[str] = ()) -> Callable[[pl.DataFrame], None]:
    """A function that writes a table to `path`. Asking for it first finds a bad suffix before any work.

    `others` are suffixes that the caller writes by itself.
    """
    suffix = next((suffix for suffix in _WRITERS if Path(path).name.lower().endswith(suffix)), None)
    if suffix is None:
        raise InputError(f"{path}: the suffix picks the format, and must be one of {', '.join([*others, *_WRITERS])}")

    def write(frame: pl.DataFrame) -> None:
        with replacing(path) as file:
            try:
                _WRITERS[suffix](frame, file)
            except (pl.exceptions.PolarsError, TypeError) as error:
                raise InputError(f"{path}: cannot be written: {error}") from None

    return write
