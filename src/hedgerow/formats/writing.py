"""Writing tables, in the format that the file's suffix names."""

import gzip
import io
import tempfile
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from hedgerow.core.errors import InputError
from hedgerow.formats.files import PathLike, replacing

Tables = pl.DataFrame | Iterable[pl.DataFrame]

_CELLS_AT_A_TIME = 4_000_000
_EXCEL_ROWS, _EXCEL_COLUMNS = 1_048_575, 16_384


def _as_text(column: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run as a formula. The reader drops it again."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    formula = text.str.contains(r"^\s*[=+\-@]") & ~text.str.contains(r"^\s*[+\-]+[\d.,:% ]*([eE][+\-]?\d+)?$")
    return ("'" + text).zip_with(formula.fill_null(False), text).alias(column.name) if formula.any() else text


def _write_text(frames: Iterable[pl.DataFrame], file: Any, separator: str = ",") -> None:
    for number, frame in enumerate(frames):
        safe = pl.DataFrame(dict(zip(_as_text(pl.Series(frame.columns)), map(_as_text, frame), strict=True)))
        for start in range(0, len(safe) or 1, rows := _CELLS_AT_A_TIME // max(safe.width, 1) + 1):
            safe[start : start + rows].write_csv(
                text := io.BytesIO(), separator=separator, include_header=not number + start
            )
            file.write(text.getbuffer())


def _write_gzip(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    with gzip.GzipFile("", "wb", compresslevel=2, fileobj=file, mtime=0) as packed:
        _write_text(frames, packed)


def _write_parquet(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Batches wait on disk beside the file, since a later one may need wider types."""
    first, second = next(batches := iter(frames)), next(batches, None)
    if second is None:
        first.write_parquet(file)
        return
    with tempfile.TemporaryDirectory(prefix=".", suffix=".part", dir=Path(file.name).parent) as folder:
        parts: list[pl.LazyFrame] = []
        for frame in chain([first, second], batches):
            frame.write_parquet(path := Path(folder, str(len(parts))), compression="lz4")
            parts.append(pl.scan_parquet(path, glob=False))
        pl.concat(parts, how="vertical_relaxed", parallel=False).sink_parquet(file)


def _write_excel(frames: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    import xlsxwriter

    parts = []
    for frame in frames:
        parts.append(frame)
        if sum(map(len, parts)) > _EXCEL_ROWS or frame.width > _EXCEL_COLUMNS:
            raise InputError(f"Excel holds {_EXCEL_ROWS:,} rows of {_EXCEL_COLUMNS:,} columns; write .csv or .parquet")
    frame = pl.concat(parts, how="vertical_relaxed")
    # Excel's numbers have 15 digits, so longer identifiers go in as text.
    long = [column.cast(pl.String) for column in frame if column.dtype.is_integer() and (column.abs() >= 10**15).any()]
    dates = {"remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    book = xlsxwriter.Workbook(packed := io.BytesIO(), {"nan_inf_to_errors": True, "in_memory": True} | dates)
    sheet = book.add_worksheet()
    for number, row in enumerate(chain([frame.columns], frame.with_columns(long).iter_rows())):
        for index, cell in enumerate(row):
            # `write` would run text that looks like a formula.
            (sheet.write_string if isinstance(cell, str) else sheet.write)(number, index, cell)
    book.close()
    file.write(packed.getbuffer())


_WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], BinaryIO], object]] = {
    ".csv": _write_text,
    ".tsv": lambda frames, file: _write_text(frames, file, "\t"),
    ".csv.gz": _write_gzip,
    ".parquet": _write_parquet,
    ".xlsx": _write_excel,
}


def table_writer(path: PathLike, others: Sequence[str] = ()) -> Callable[[Tables], None]:
    """A function that writes a table, or its batches, to `path`. Asking first finds a bad suffix before any work.

    `others` are suffixes that the caller writes by itself.
    """
    suffix = next((suffix for suffix in _WRITERS if Path(path).name.lower().endswith(suffix)), None)
    if suffix is None:
        raise InputError(f"{path}: the suffix picks the format, and must be one of {', '.join([*others, *_WRITERS])}")

    def write(table: Tables) -> None:
        with replacing(path) as file:
            try:
                _WRITERS[suffix]([table] if isinstance(table, pl.DataFrame) else table, file)
            except (pl.exceptions.PolarsError, TypeError) as error:
                raise InputError(f"{path}: cannot be written: {error}") from None

    return write
