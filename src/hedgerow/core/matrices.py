"""Matrices as users give them: dense, sparse or a frame."""

from typing import Any

import numpy as np
from scipy import sparse

from hedgerow.core.arrays import Floats
from hedgerow.core.errors import InputError
from hedgerow.core.inputs import as_column, as_frame, as_numbers, unmasked

LARGEST_ENTRY = 1e100


def as_matrix(matrix: Any, what: str) -> Any:
    """A finite float64 matrix that the caller may keep: a CSR array if it came sparse, and else dense."""
    if sparse.issparse(matrix) and matrix.ndim == 2 and matrix.dtype.kind in "biuf":
        checked = sparse.csr_array(matrix.astype(np.float64, copy=False), copy=matrix.format == "csr")
        checked.sum_duplicates()
        values = checked.data
    else:
        frame = as_frame(matrix)
        cells = frame.to_numpy() if frame is not None else matrix
        cells = unmasked(cells) if isinstance(cells, np.ndarray) else np.array(cells, dtype=object)
        if cells.ndim != 2:
            raise InputError(f"{what} must be a matrix of real numbers, with rows of equal length")
        checked = values = as_numbers(cells)
        checked = checked.copy() if np.may_share_memory(checked, cells) else checked
    if values.size and not (values.min() >= -LARGEST_ENTRY and values.max() <= LARGEST_ENTRY):
        entries = sparse.coo_array(checked)
        bad = np.argmax(~(np.abs(entries.data) <= LARGEST_ENTRY))
        cause = f"{what} must hold finite numbers up to {LARGEST_ENTRY:g} in size, not {entries.data[bad]}"
        raise InputError(cause, row=int(entries.row[bad]), column=int(entries.col[bad]))
    return checked


def as_vector(vector: Any, what: str) -> Floats:
    numbers = as_numbers(as_column(vector, what), [what]).copy()
    if (bad := ~(np.abs(numbers) <= LARGEST_ENTRY)).any():
        cause = f"{what} must hold finite numbers up to {LARGEST_ENTRY:g} in size, not {numbers[bad][0]}"
        raise InputError(cause, row=int(bad.argmax()))
    return numbers


def require_square(matrix: Any, what: str, advice: str = "") -> None:
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{what} must be square, not {matrix.shape[0]} x {matrix.shape[1]}{advice}")
