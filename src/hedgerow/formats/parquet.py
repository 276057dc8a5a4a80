"""A Parquet file, or a folder of them."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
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
        cause = re.split(", (?:hint:|consider) ", str(error))[0]
        raise InputError(f"the Parquet data is damaged, or its files differ in their columns ({cause})") from None


def files_in(folder: Path) -> list[Path]:
    """At any depth, with part 9 before part 10. Writers keep their drafts and notes under hidden names."""
    found = [
        path
        for path in folder.rglob("*.parquet")
        if path.is_file() and not any(re.fullmatch(r"\..*|_[^=]*", name) for name in path.relative_to(folder).parts)
    ]
    if not found:
        raise InputError("this is a folder, and it has no .parquet files")
    return sorted(found, key=lambda path: [word.zfill(20) for word in re.split(r"(\d+)", str(path))])


def _stored(file: Path) -> pl.Schema:
    return pl.scan_parquet(file, glob=False, hive_partitioning=False).collect_schema()


def _scan(source: bytes | Path) -> tuple[pl.LazyFrame, int, int]:
    """Folders named as `shop=7` make a column."""
    if isinstance(source, bytes):
        table = pl.scan_parquet(io.BytesIO(source))
    else:
        files = files_in(source) if source.is_dir() else [source]
        # pandas saves whole numbers as floats in each file where one is missing.
        widest = pl.concat((pl.DataFrame(schema=_stored(file)) for file in files), how="diagonal_relaxed").schema
        widening = pl.ScanCastOptions(integer_cast=["upcast", "allow-float"], float_cast="upcast")
        table = pl.scan_parquet(
            files, glob=False, hive_partitioning=source.is_dir(), schema=widest, cast_options=widening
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


def _batch_rows(columns: int) -> int:
    require_shape(1, columns)
    return max(_CELLS_AT_A_TIME // max(columns, 8), 1)


def _spans(rows: int, columns: int, few: int = 1) -> list[tuple[int, int]]:
    """Each batch's first row and size. They are of like size, and in place of a `few` there is one."""
    count = -(-rows // _batch_rows(columns))
    starts = [rows * place // count for place in range(count)] if count > few else [0]
    return [(start, end - start) for start, end in pairwise([*starts, rows])]


def parquet_batches(path: Path, few: int) -> Iterator[Grid]:
    with _as_input_error():
        table, rows, columns = _scan(path)
        for start, size in _spans(rows, columns, few):
            yield Grid(list(table.collect_schema()), table.slice(start, size).collect(), 0, rows_before=start)
            progress.report("Reading", start / max(rows, 1))


def from_first_value(path: Path, column: str | None, alone: bool) -> Grid:
    """A batch that starts at the first row in which `column` has a value, and perhaps has that column `alone`."""
    _require_parquet(path)
    with _as_input_error():
        table, rows, columns = _scan(path)
        start = table.select(pl.col(column).is_not_null().arg_max()).collect().item() if column and rows else 0
        cells = (table.select(column) if alone else table).slice(start, _batch_rows(columns)).collect()
    return Grid(cells.columns, cells, 0, rows_before=start)


@dataclass(frozen=True)
class Slice:
    """`size` rows of one file from `start` on. The whole table has `schema`, and `rows_before` them."""

    file: Path
    start: int
    size: int
    schema: dict[str, pl.DataType]
    rows_before: int

    def read(self) -> Grid:
        if not self.file.is_file():
            raise InputError(f"a worker does not see {self.file}; it must be at that path on every machine")
        with _as_input_error():
            # The types that this file's own folder names suggest need not be those of all.
            stored = _stored(self.file)
            hive = {name: dtype for name, dtype in self.schema.items() if name not in stored}
            table = pl.scan_parquet(self.file, glob=False, hive_partitioning=bool(hive), hive_schema=hive or None)
            cells = table.select(pl.selectors.by_name(*self.schema)).slice(self.start, self.size).collect()
            cells = cells.cast(pl.Schema(self.schema))
        return Grid(cells.columns, cells, 0, rows_before=self.rows_before)


def slices(path: Path) -> list[Slice]:
    _require_parquet(path)
    found, before = [], 0
    with _as_input_error():
        schema = dict(_scan(path)[0].collect_schema())
        for file in files_in(path) if path.is_dir() else [path]:
            rows = _scan(file)[1]
            found += [Slice(file.absolute(), *span, schema, before + span[0]) for span in _spans(rows, len(schema))]
            before += rows
    return found


def _require_parquet(path: Path) -> None:
    if not (path.is_dir() or (path.suffix == ".parquet" and path.is_file())):
        raise InputError("a cluster reads a .parquet file, or a folder of them")
