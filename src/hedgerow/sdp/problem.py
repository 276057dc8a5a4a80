"""A semidefinite program, in the form of SDPA."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError
from hedgerow.core.matrices import as_matrix, as_vector, require_square
from hedgerow.core.solution import fingerprint

Kind = Literal["semidefinite", "diagonal", "second-order", "zero"]
KINDS: tuple[Kind, ...] = ("semidefinite", "diagonal", "second-order", "zero")
MOST_ORDER = 10_000_000
# The largest relative residual with which a point still gives its side of the bracket, and with which a ray counts.
TOLERANCE, RAY_TOLERANCE = 1e-7, 1e-8


class Entries(NamedTuple):
    """Entries of the upper triangles. Rows and columns count through all the blocks, and matrix 0 is F_0."""

    matrix: NDArray[np.int64]
    row: NDArray[np.int64]
    column: NDArray[np.int64]
    value: Floats

    def take(self, which: Any) -> "Entries":
        return Entries(self.matrix[which], self.row[which], self.column[which], self.value[which])

    def mirrored(self) -> "Entries":
        """With the lower triangles too."""
        lower = self.take(self.row != self.column)
        return joined([self, lower._replace(row=lower.column, column=lower.row)])


def joined(parts: Sequence[Entries]) -> Entries:
    matrix, row, column, value = (np.concatenate(own) for own in zip(*parts, strict=True))
    return Entries(matrix.astype(np.int64), row.astype(np.int64), column.astype(np.int64), value)


def on_diagonal(matrix: Any, places: Any, values: Any) -> Entries:
    matrix, places, values = np.broadcast_arrays(matrix, np.atleast_1d(places), values)
    return Entries(matrix, places, places, values.astype(np.float64))


@dataclass(frozen=True, eq=False, repr=False)
class SemidefiniteProgram:
    """Minimise c'x such that x_1 F_1 + ... + x_m F_m - F_0 is positive semidefinite.

    Its dual is to maximise <F_0, Y> over positive semidefinite Y with <F_i, Y> = c_i. The matrices are block diagonal.
    A block of any kind but "semidefinite" is a vector: one that is not negative, lies in the second-order cone, or is
    zero. The dual's part for a "zero" block is free.
    """

    c: Floats
    sizes: tuple[int, ...]
    kinds: tuple[Kind, ...]
    entries: Entries

    def __post_init__(self) -> None:
        entries = self.entries.take(self.entries.value != 0)
        object.__setattr__(
            self, "entries", entries.take(np.lexsort((entries.row * self.order + entries.column, entries.matrix)))
        )

    def __repr__(self) -> str:
        return (
            f"SemidefiniteProgram({len(self.c):,} variables, {len(self.sizes):,} blocks of order {self.order:,} in all)"
        )

    @property
    def order(self) -> int:
        return sum(self.sizes)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return np.cumsum([0, *self.sizes])

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.c, self.sizes, [KINDS.index(kind) for kind in self.kinds], *self.entries)

    @cached_property
    def constant_norm(self) -> float:
        return float(np.linalg.norm(self.entries.take(self.entries.matrix == 0).mirrored().value))

    @cached_property
    def constant_size(self) -> float:
        """What the primal's residual is relative to. Unlike DIMACS's 1 + largest entry, it suits small units too."""
        return _size(self.entries.value[self.entries.matrix == 0])

    @cached_property
    def cost_size(self) -> float:
        """What the dual's residual is relative to."""
        return _size(self.c)

    @cached_property
    def gap_floor(self) -> float:
        """A hundredth of the objective's natural size, or 1 if that is less."""
        largest = np.abs(self.entries.value[self.entries.matrix > 0]).max(initial=0) or 1.0
        return min(self.constant_size * self.cost_size / float(largest) / 100, 1.0)

    def rows_of(self, *kinds: Kind) -> NDArray[np.bool_]:
        return np.repeat([kind in kinds for kind in self.kinds], self.sizes).astype(bool)

    @classmethod
    def of(cls, c: Any, F0: Any, F: Sequence[Any], *, kinds: Sequence[Kind] | None = None) -> "SemidefiniteProgram":
        """From arrays. `F0` and each of `F` is a symmetric matrix, dense or sparse, or a tuple of blocks.

        A block that is a vector is "diagonal", unless `kinds` says otherwise. In `F`, None is a block of zeros.

        >>> SemidefiniteProgram.of([1], [[2, 1], [1, 2]], [np.eye(2)])
        SemidefiniteProgram(1 variables, 1 blocks of order 2 in all)
        """
        if not isinstance(F, Sequence | np.ndarray):
            raise InputError(f"F must be a list of matrices, not a {type(F).__name__}")
        costs, matrices = as_vector(c, "c"), [_blocks(own) for own in (F0, *F)]
        if len(costs) != len(F):
            raise InputError(f"unequal lengths: c has {len(costs)} entries, but there are {len(F)} matrices in F")
        shapes = [_block(block, f"block {place} of F0").shape for place, block in enumerate(matrices[0])]
        usual: list[Kind] = ["diagonal" if len(shape) == 1 else "semidefinite" for shape in shapes]
        chosen = tuple(usual if kinds is None else kinds)
        if [kind == "semidefinite" for kind in chosen] != [len(shape) == 2 for shape in shapes] or set(chosen) - set(
            KINDS
        ):
            raise InputError(f"kinds needs one of {KINDS} for each block, and the first of them for just the matrices")
        sizes = tuple(shape[0] for shape in shapes)
        if not 0 < sum(sizes) <= MOST_ORDER or 0 in sizes:
            raise InputError(f"each block needs a row, and all together may have {MOST_ORDER:,}")
        parts, starts = [], np.cumsum([0, *sizes])
        for number, blocks in enumerate(matrices):
            name = f"F[{number - 1}]" if number else "F0"
            if len(blocks) != len(shapes):
                raise InputError(f"{name} has {len(blocks)} blocks, but F0 has {len(shapes)}")
            for place, block in enumerate(blocks):
                if block is not None:
                    row, column, value = _upper(block, shapes[place], f"block {place} of {name}")
                    parts.append(Entries(np.full(len(row), number), row + starts[place], column + starts[place], value))
        return cls(costs, sizes, chosen, joined(parts))


def _size(values: Floats) -> float:
    largest = float(np.abs(values).max(initial=0))
    return largest + min(largest, 1.0) or 1.0


def _blocks(matrix: Any) -> Sequence[Any]:
    """A list of matrices is blocks, but a list of vectors is one matrix."""
    nested = isinstance(matrix, list) and any(own is None or getattr(own, "ndim", 1) == 2 for own in matrix)
    return matrix if nested or isinstance(matrix, tuple) else [matrix]


def _block(block: Any, name: str) -> Any:
    flat = (
        not sparse.issparse(block)
        and np.array(block, dtype=None if isinstance(block, np.ndarray) else object, copy=None).ndim == 1
    )
    return as_vector(block, name) if flat else as_matrix(block, name)


def _upper(block: Any, shape: tuple[int, ...], name: str) -> tuple[Any, Any, Floats]:
    checked = _block(block, name)
    if checked.shape != shape:
        raise InputError(f"{name} has the shape {checked.shape}, but that of F0 has {shape}")
    if len(shape) == 1:
        return np.arange(len(checked)), np.arange(len(checked)), checked
    require_square(checked, name)
    if abs(checked - checked.T).max() > 1e-10 * abs(checked).max():
        raise InputError(f"{name} is not symmetric")
    upper = sparse.triu(sparse.coo_array((checked + checked.T) / 2))
    return upper.row, upper.col, upper.data
