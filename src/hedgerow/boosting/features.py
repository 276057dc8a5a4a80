"""The feature table as the user gave it, read in blocks of floats so that it is never copied whole."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from sys import float_info
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from hedgerow.core.arrays import Floats, Indices, Keys, Mask
from hedgerow.core.errors import InputError
from hedgerow.core.hashing import GOLDEN, scramble
from hedgerow.core.jit import jit
from hedgerow.core.ranges import INFINITE, first_outside

_BLOCK_CELLS, _LEAST_BLOCK_ROWS = 50_000, 512
# For each feature made from a text column: that column, and the number that stands for each of its levels.
# The first such feature has the column's own place, and any more come after the last column.
Lookups = Mapping[int, tuple[int, Floats]]


@dataclass(eq=False, slots=True)
class Features:
    """Either a `matrix` of numbers, dense or sparse, or a list of `columns`.

    Attributes:
        levels: For each text column, its distinct texts, with None for missing. The column holds places in that list.
        given: Each row's number in the user's table, if some were dropped.
    """

    rows: int
    count: int
    names: list[str] | None = None
    matrix: Any = None
    columns: list[NDArray[Any]] = field(default_factory=list)
    levels: dict[int, list[str | None]] = field(default_factory=dict)
    given: NDArray[np.intp] | None = None

    def take(self, rows: Mask | Indices) -> "Features":
        if self.matrix is not None:
            matrix = self.matrix[rows]
            return replace(self, rows=matrix.shape[0], matrix=matrix)
        columns = [column[rows] for column in self.columns]
        return replace(self, rows=len(columns[0]), columns=columns)

    def column(self, index: int) -> NDArray[Any]:
        """One column's numbers or codes."""
        if self.matrix is None:
            return self.columns[index]
        return np.ravel(self.matrix[:, [index]].toarray() if issparse(self.matrix) else self.matrix[:, index])

    def width(self, lookups: Lookups) -> int:
        return self.count + len(lookups) - len(self.levels)

    def block(self, start: int, stop: int, lookups: Lookups, room: Floats | None = None) -> Floats:
        """Features x rows, with NaN for what is missing."""
        shape = self.width(lookups), stop - start
        block = np.empty(shape) if room is None else room[: shape[0] * shape[1]].reshape(shape)
        if self.matrix is not None:
            part = self.matrix[start:stop]
            block[:] = (part if isinstance(part, np.ndarray) else part.toarray()).T
        else:
            for feature in range(len(block)):
                source, numbers = lookups.get(feature, (feature, None))
                cells = self.columns[source][start:stop]
                block[feature] = cells if numbers is None else numbers.take(cells)
        if (index := first_outside(block.ravel(), -float_info.max, float_info.max)) >= 0:
            feature, row = divmod(index, stop - start)
            column = self.names[feature] if self.names else feature
            raise InputError(
                INFINITE,
                row=start + row if self.given is None else int(self.given[start + row]),
                column=column,
            )
        return block

    def blocks(self, rows: range, lookups: Lookups) -> Iterator[tuple[int, Floats]]:
        """Each block of `rows`, with its first row. Each takes the memory of the one before."""
        # Columns cost a call each, so their blocks are longer.
        size = max(_BLOCK_CELLS // self.count, _LEAST_BLOCK_ROWS) * (8 if self.columns else 1)
        room = np.empty(self.width(lookups) * min(size, len(rows)))
        for start in rows[::size]:
            yield start, self.block(start, min(start + size, rows.stop), lookups, room)

    def fill_keys(self, rows: range, seed: int, keys: Keys) -> None:
        """A seeded hash of each row's content."""
        lookups = {column: (column, _hashed(levels)) for column, levels in self.levels.items()}
        for start, block in self.blocks(rows, lookups):
            _hash_rows(block, seed, keys[start : start + block.shape[1]])


def _hashed(levels: list[str | None]) -> Floats:
    return np.array([np.nan if text is None else zlib.crc32(text.encode(errors="replace")) for text in levels], float)


@jit
def _hash_rows(block: Floats, seed: int, keys: Keys) -> None:
    for i in range(len(keys)):
        keys[i] = seed
    for feature in range(len(block)):
        values = block[feature]
        for i in range(len(keys)):
            # Zeros of either sign, and all NaNs, hash alike.
            bits = np.float64(values[i]).view(np.uint64) if abs(values[i]) > 0 else np.uint64(values[i] == 0)
            keys[i] = scramble(keys[i] + GOLDEN + bits)


def from_matrix(matrix: Any) -> Features:
    return Features(matrix.shape[0], matrix.shape[1], matrix=matrix)
