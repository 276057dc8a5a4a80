"""Rows that are no data: units under the header, and totals at the end."""

import re
from collections.abc import Sequence

import polars as pl

from hedgerow.core.errors import InputError
from hedgerow.core.inputs import name_key
from hedgerow.formats.cells import blanked
from hedgerow.formats.numerals import parse_numbers

KINDS = ("units", "totals")
_TOTAL = re.compile(r"\s*(grand |sub)?(totals?|totaal|totale|sum|summe|gesamt|average):?\s*", re.IGNORECASE)
_NUMBER = re.compile(r"[^\w]*\d[\d.,' \u00a0\u202f]*([eE][-+]?\d+)?[^\w]*")


def units_row(cells: pl.DataFrame) -> InputError | None:
    """The first row is one if it has words, and no number, above columns of numbers."""
    if len(cells) < 3:
        return None
    first, *below = cells.head(12).rows()
    tops = {
        name: top
        for name, top, *rest in zip(cells.columns, first, *below, strict=True)
        if top is not None and any(rest) and all(cell is None or _NUMBER.fullmatch(str(cell)) for cell in rest)
    }
    if not tops or any(_NUMBER.fullmatch(str(top)) and str(top)[0] not in "([" for top in tops.values()):
        return None
    words = blanked(pl.Series(list(map(str, tops.values()))))
    if not (dashes := len(tops) == cells.width > 2 and set(tops.values()) == {"-"}) and not words.count():
        return None
    name = list(tops)[0 if dashes else words.is_not_null().arg_true()[0]]
    return InputError(f"{tops[name]!r} seems to mark a units row; delete it, or give --drop units", row=0, column=name)


def totals_row(cells: pl.DataFrame, keys: Sequence[str | None]) -> InputError | None:
    """The last row is one if it says so, or if it lacks its label and holds the sums of the others."""
    if len(cells) < 3:
        return None
    advice, row, (before, last) = "delete it, or give --drop totals", len(cells) - 1, cells.tail(2).rows()
    for name, cell in zip(cells.columns, last, strict=True):
        says_so = isinstance(cell, str) and _TOTAL.fullmatch(cell) and name_key(name) not in map(name_key, keys)
        if says_so and (cells[name] == cell).sum() == 1:
            return InputError(f"{cell!r} marks a totals row; {advice}", row=row, column=name)
    if len(cells) > 4 and not str(last[0] or "").strip() and before[0]:
        numeric = [
            name for name, cell in zip(cells.columns, last, strict=True) if cell and _NUMBER.fullmatch(str(cell))
        ]
        if numeric and all(_adds_up(cells[name]) for name in numeric[:5]):
            return InputError(f"it holds the sums of the rows above, so it is a totals row; {advice}", row=row)
    return None


def _adds_up(column: pl.Series) -> bool:
    readings = (parse_numbers(blanked(column.cast(pl.String)), mark) for mark in ".,")
    return any(
        own[-1] and (own != 0).sum() > 3 and abs(own[:-1].sum() - own[-1]) <= 1e-4 * abs(own[-1]) for own in readings
    )
