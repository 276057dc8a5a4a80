"""A Parquet file, or a folder of them."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from hedgerow.core import progress
from hedgerow.core.errors import InputError
from hedgerow.formats.grid import Grid
from hedgerow.formats.limits import require_shape

_CELLS_AT_A_TIME = 8_000_000


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"the Parquet data is damaged, or its files differ in their columns ({error})") from None


def files_in(folder: Path) -> list[Path]:
    """At any depth, with part 9 before part 10."""
    found = [path for path in folder.rglob("*.parquet") if path.is_file() and path.name[0] not in "._"]
    if not found:
        raise InputError("this is a folder, and it has no .parquet files")
    return sorted(found, key=lambda path: [word.zfill(20) for word in re.split(r"(\d+)", str(path))])


def _scan(source: bytes | Path, hive: bool = False) -> tuple[pl.LazyFrame, int, int]:
    """Folders named as `shop=7` make a column."""
    if isinstance(source, bytes):
        table = pl.scan_parquet(io.BytesIO(source))
    else:
        table = pl.scan_parquet(
            files_in(source) if source.is_dir() else [source], glob=False, hive_partitioning=source.is_dir() or hive
        )
    # pandas and Dask keep a frame's index under these names. One of whole numbers only counts the rows.
    for name, dtype in table.collect_schema().items():
        if name in ("__index_level_0__", "__null_dask_index__") and dtype.is_integer():
            table = table.drop(name)
    return table, table.select(pl.len()).collect().item(), len(table.collect_schema())


def read_parquet(source: bytes | Path) -> Grid:
    with _as_input_error():
        table, rows, columns = _scan(source)
        require_shape(rows, columns)
        return Grid(list(table.collect_schema()), table.collect(), 0)


def _spans(rows: int, columns: int) -> list[tuple[int, int]]:
    require_shape(1, columns)
    size = max(_CELLS_AT_A_TIME // max(columns, 8), 1)
    return [(start, size) for start in range(0, max(rows, 1), size)]


def parquet_batches(path: Path) -> Iterator[Grid]:
    with _as_input_error():
        table, rows, columns = _scan(path)
        for start, size in _spans(rows, columns):
            yield Grid(list(table.collect_schema()), table.slice(start, size).collect(), 0, rows_before=start)
            progress.report("Reading", start / max(rows, 1))


def slices(path: Path) -> list[tuple[Path, int, int]]:
    """Each file with a first row and a count, for `read_slice`."""
    if not (path.is_dir() or path.suffix == ".parquet"):
        raise InputError("a cluster reads a .parquet file, or a folder of them")
    with _as_input_error():
        return [
            (file, *span) for file in (files_in(path) if path.is_dir() else [path]) for span in _spans(*_scan(file)[1:])
        ]


def read_slice(file: Path, start: int, size: int) -> Grid:
    with _as_input_error():
        cells = _scan(file, hive=True)[0].slice(start, size).collect()
    return Grid(cells.columns, cells, 0, rows_before=start)
