"""How large a file may be. Each limit is checked before the memory is taken."""

import io
import re
import zipfile
from typing import Any

from hedgerow.core.errors import InputError

MOST_BYTES, MOST_CELLS, MOST_COLUMNS, MOST_EXCEL_CELLS = 4_000_000_000, 2_000_000_000, 100_000, 50_000_000
# Past the first so many bytes, a file may unpack to so many times its size. Real tables reach about 30.
_FREE_BYTES, _MOST_RATIO = 200_000_000, 250


def require_size(size: int, packed: int | None = None) -> None:
    if size > MOST_BYTES:
        raise InputError(f"it holds more than the limit of {MOST_BYTES // 10**9} GB for a file that is read whole")
    require_ratio(size, packed)


def require_ratio(size: int, packed: int | None) -> None:
    if packed is not None and size > max(_FREE_BYTES, _MOST_RATIO * packed):
        raise InputError(f"it unpacks to more than the limit of {_MOST_RATIO} times its size; unpack it first")


def require_shape(rows: int, columns: int, most_cells: int = MOST_CELLS) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"it has {columns:,} columns, and the limit is {MOST_COLUMNS:,}")
    if rows * columns > most_cells:
        raise InputError(f"it spans {rows:,} rows of {columns:,} columns, and the limit is {most_cells:,} cells")


def read_within(stream: Any, packed: Any = None) -> bytes:
    """For a stream whose size is not known beforehand. `packed` is the stream that it unpacks."""
    contents = io.BytesIO()
    while block := stream.read(16_000_000):
        contents.write(block)
        require_size(contents.tell(), packed and packed.tell())
    return contents.getvalue()


def require_workbook(data: bytes) -> None:
    """A sheet is held as a full rectangle, so one stray cell far out can claim all memory."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as book:
            require_size(sum(part.file_size for part in book.infolist()), len(data))
            sheets = [name for name in book.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
            spans = [_span(book, name) for name in sheets]
    except Exception as error:  # zipfile lets its decompressors' own errors through
        raise InputError(f"this is not a readable Excel workbook ({error})") from None
    for rows, columns in spans:
        require_shape(rows, columns, MOST_EXCEL_CELLS)


def _span(book: zipfile.ZipFile, name: str) -> tuple[int, int]:
    """As the sheet states it, if it does and that is small. Otherwise, of the cells that hold something."""

    def of(corners: list[tuple[bytes, bytes]]) -> tuple[int, int]:
        letters = max((own for own, _ in corners), key=lambda own: (len(own), own), default=b"")
        columns = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
        return max((int(row) for _, row in corners), default=0), columns

    with book.open(name) as sheet:
        rows, columns = of(re.findall(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4000)))
    if 0 < rows * columns <= MOST_EXCEL_CELLS:
        return rows, columns
    return of(re.findall(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', book.read(name)))
