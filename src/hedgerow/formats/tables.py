"""The table reader: CSV and its relatives, Parquet and Excel, as people save them."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from hedgerow.core.errors import InputError, unknown
from hedgerow.core.inputs import as_column, as_times, name_key
from hedgerow.formats.dates import ISO, ORDERS, iso_dates
from hedgerow.formats.delimited import read_delimited
from hedgerow.formats.files import PARQUET, WORKBOOKS, PathLike, read_bytes, title_of
from hedgerow.formats.grid import Grid
from hedgerow.formats.numerals import MISSING_LABELS, NumberReader, blanked

_TOTAL = re.compile(r"\s*(grand |sub)?(totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)
_DATE = r"^(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})"
# The apostrophe that keeps a spreadsheet from running text as a formula.
_ESCAPE = r"^'([=+\-@])"


class Sheet:
    """A file's cells as they were saved, and its columns read as numbers, times or text on request.

    In the columns `keys`, a last value such as "Total" is a name like any other, not the mark of a totals row.
    `data` is the file's contents, and `grid` its cells, if they have been read already.

    Attributes:
        cells: The rows that are not blank. In a text file every cell is text.
        unnamed: The names made up for columns whose header is empty.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        decimal: str | None = None,
        date_order: str | None = None,
        keys: Sequence[str | None] = (),
        data: bytes | None = None,
        grid: Grid | None = None,
    ) -> None:
        if decimal not in (None, ".", ","):
            raise unknown("decimal mark", decimal, ".,")
        if date_order not in (None, *ORDERS):
            raise unknown("date order", date_order, ORDERS)
        self.path, self._date_order = title_of(path), date_order
        data = read_bytes(path) if data is None and grid is None else data
        with self.naming_places():
            self._grid = grid = grid or _headed(read_grid(data or b""))
            del data
            cells, self.unnamed = _named_columns(grid)
            # In Parquet a row of nulls is a round in which all sleep, not a gap in the layout.
            kept = ~_blank_rows(cells) if grid.first_line else pl.repeat(True, len(cells), eager=True)
            self.cells, self._rows = cells if kept.all() else cells.filter(kept), kept.arg_true()
            if self.cells.is_empty():
                raise InputError("there are no rows below the header")
            _refuse_totals(self.cells, keys)
        self._numbers = NumberReader(self.cells, grid.separator, decimal)

    def find(self, name: str) -> str:
        """The column that a user means by `name`, whatever its letter case and spacing."""
        if name in self.cells.columns:
            return name
        matches = [column for column in self.cells.columns if name_key(column) == name_key(name)]
        if len(matches) != 1:
            raise unknown("column", name, self.cells.columns)
        return matches[0]

    def place(self, row: int) -> str:
        """Where a row of `cells` stands in the file."""
        grid, index = self._grid, self._rows[row]
        if not grid.separator:
            return f"row {index + max(grid.first_line, 1)}"
        breaks = sum(int(column.str.count_matches("\n").sum()) for column in grid.cells.head(index))
        return f"line {grid.first_line + index + breaks}"

    @contextmanager
    def naming_places(self) -> Iterator[None]:
        """Make errors about rows of `cells` name the file and the line."""
        try:
            yield
        except InputError as error:
            row = [] if error.row is None else [self.place(error.row)]
            column = [] if error.column is None else [f"column {error.column!r}"]
            raise InputError(f"{', '.join([str(self.path), *row, *column])}: {error.cause}") from None

    def require_whole(self) -> None:
        """For tables in which a row's missing cells would pass for ordinary empty ones."""
        if self._grid.cut_short:
            raise InputError("the file ends in the middle of a row, so it seems truncated", row=len(self.cells) - 1)

    def text(self, name: str) -> pl.Series:
        """A column as trimmed text, with null for empty cells."""
        column = self.cells[name]
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            raise InputError(f"it holds {column.dtype} values, which cannot be read as text", column=name)
        return _trimmed(column)

    def labels(self, name: str) -> pl.Series:
        """The same, with null for NA and its like too."""
        return _without_missing(self.text(name))

    def codes(self, name: str) -> pl.Series:
        """`labels`, for a long column of few values. Floats stay as they are, so that lost digits can be noticed."""
        column = self.cells[name]
        if column.dtype != pl.String:
            return column if column.dtype.is_numeric() else self.labels(name)
        distinct = column.drop_nulls().unique()
        places = column.cast(pl.Enum(distinct)).to_physical()
        return _without_missing(_trimmed(distinct)).cast(pl.Categorical).gather(places)

    def nodes(self, *names: str) -> list[pl.Series]:
        """`keys` that name a graph's nodes."""
        columns = [self.text(name) for name in names]
        if self._grid.first_line and any(name.isdigit() or any(name in own for own in columns) for name in names):
            raise InputError("the first row seems to be an edge; add a header row that names the columns")
        return self.keys(*names)

    def keys(self, *names: str) -> list[pl.Series]:
        """Columns of names: as integers if all are, and else as text with plain spaces."""
        columns = [self.text(name).str.replace_all(r"\s+", " ") for name in names]
        whole = all(own.str.contains(r"^(0|-?[1-9]\d{0,17})$").all() for own in columns)
        return [own.cast(pl.Int64) for own in columns] if whole else columns

    def is_text(self, name: str) -> bool:
        """Whether a column has something in it, but not one number."""
        dtype = self.cells[name].dtype
        if dtype == pl.String:
            return self._numbers.has_only_words(name)
        return not (dtype.is_numeric() or dtype == pl.Null)

    def numbers(self, name: str) -> pl.Series:
        """A column as floats, with null for what is missing."""
        column = self.cells[name]
        if column.dtype == pl.String:
            return self._numbers.read(name)
        if self.is_text(name) and column.dtype != pl.Boolean:
            raise InputError(f"it holds {column.dtype} values, not numbers", column=name)
        return column.cast(pl.Float64)

    def numbers_or_nan(self, name: str) -> pl.Series:
        """`numbers`, with null only for an empty cell, and NaN for NA and its like."""
        return self.numbers(name).fill_null(float("nan")).set(_is_blank(self.cells[name]), None)

    def typed(self, name: str) -> pl.Series:
        """Text cells as `measurements`, unless they are words or, by leading zeros or their length, identifiers."""
        column = self.cells[name]
        if column.dtype != pl.String:
            return column
        text = blanked(column).drop_nulls()
        if len(text) and (text.str.contains(_DATE).all() or text.str.contains("(?i)^(true|false)$").all()):
            return self.measurements(name)
        codes = not text.str.contains("[.,]").any() and 100 * text.str.contains(r"^(0\d+|\d{16,})$").sum() >= max(
            len(text), 1
        )
        return self.categories(name) if codes or self._numbers.is_categorical(name) else self.numbers(name)

    def categories(self, name: str) -> pl.Series:
        """`labels`, except that NA is a name like any other where the missing values are empty cells."""
        text = self.text(name)
        return text if text.null_count() else self.labels(name)

    def measurements(self, name: str) -> pl.Series:
        """A column as dates if it holds those, and else as floats."""
        column = self.cells[name]
        if column.dtype.is_temporal():
            return column
        if column.dtype != pl.String or not column.drop_nulls().head(100).str.contains(_DATE).any():
            return self.numbers(name)
        instants = as_times(as_column(self.times(name), name), name)[0]
        return pl.Series(name, instants, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("us"))

    def times(self, name: str) -> pl.Series:
        """A column as numbers, dates or ISO text."""
        column = self.cells[name]
        if column.dtype in (pl.Date, pl.Datetime):
            return column
        if column.dtype == pl.String and column.str.contains(ISO).all():
            return column
        return iso_dates(blanked(self.text(name)), self._date_order) if self.is_text(name) else self.numbers(name)


def _trimmed(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String).str.strip_chars().str.replace(_ESCAPE, "$1")
    # Excel has no integers, nor has pandas once a cell is empty, but shop 7.0 is still shop 7.
    text = text.str.replace(r"^(-?\d+)\.0$", "$1")
    return text.set((text == "").fill_null(False), None)


def _without_missing(text: pl.Series) -> pl.Series:
    return text.set(text.str.to_lowercase().is_in(MISSING_LABELS).fill_null(False), None)


def read_grid(data: bytes, header: bool = True) -> Grid:
    """Without a `header`, the first row is among the cells, and the columns are named by their places."""
    if data.startswith(PARQUET):
        try:
            frame = pl.read_parquet(io.BytesIO(data))
        except (pl.exceptions.PolarsError, OSError) as error:
            raise InputError(f"the Parquet file is damaged ({error})") from None
        return Grid(frame.columns, frame, 0)
    if data.startswith(WORKBOOKS):
        from hedgerow.formats.excel import read_excel

        return read_excel(data, header)
    return read_delimited(data, header)


def _headed(grid: Grid) -> Grid:
    header = [name.strip() for name in grid.header]
    counted = [[str(first + index) for index in range(len(header))] for first in (0, 1)]
    numeric = pl.Series(header, dtype=pl.String).cast(pl.Float64, strict=False).count() == len(header)
    if grid.first_line and numeric and header not in counted:
        raise InputError("the first row holds only numbers; add a header row that names the columns")
    return grid


def _named_columns(grid: Grid) -> tuple[pl.DataFrame, set[str]]:
    """The cells under their names, less columns with neither a name nor a value, and the names made up."""
    header = [re.sub(_ESCAPE, r"\1", name.strip()) for name in grid.header]
    names = [name or f"column {index + 1}" for index, name in enumerate(header)]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} columns are named {name!r}")
    columns = zip(names, header, grid.cells, strict=True)
    cells = pl.DataFrame({name: column for name, given, column in columns if given or not _is_blank(column).all()})
    return cells, set(names) - set(header)


def _is_blank(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars() == "").fill_null(True) if column.dtype == pl.String else column.is_null()


def _blank_rows(cells: pl.DataFrame) -> pl.Series:
    blank = pl.repeat(True, len(cells), eager=True)
    for column in cells:
        if blank.any():
            blank &= _is_blank(column)
    return blank


def _refuse_totals(cells: pl.DataFrame, keys: Sequence[str | None]) -> None:
    for name, last in zip(cells.columns, cells.row(-1), strict=True):
        if name_key(name) in map(name_key, keys):
            continue
        if isinstance(last, str) and _TOTAL.fullmatch(last) and len(cells) > 2 and (cells[name] == last).sum() == 1:
            raise InputError(f"{last!r} marks a totals row; delete it", row=len(cells) - 1, column=name)


def read_table(
    path: PathLike, *, decimal: str | None = None, date_order: str | None = None, text: Sequence[str] = ()
) -> pl.DataFrame:
    """Read a CSV, TSV, Parquet or Excel file (its first sheet) as a polars frame. "-" is standard input.

    Each column is read as `Sheet.typed` says, except that those named in `text` stay text. `decimal` and
    `date_order` settle the decimal mark and the order of day and month where the file does not.
    """
    sheet = Sheet(path, decimal=decimal, date_order=date_order)
    with sheet.naming_places():
        as_text = set(map(sheet.find, text))
        return pl.DataFrame(
            [sheet.categories(name) if name in as_text else sheet.typed(name) for name in sheet.cells.columns]
        )
