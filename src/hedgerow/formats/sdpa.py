"""The sparse format of SDPA."""

import io
import re

import numpy as np
import polars as pl

from hedgerow.core.errors import InputError
from hedgerow.core.matrices import LARGEST_ENTRY
from hedgerow.formats.files import PathLike, as_utf8, naming, read_bytes, replacing
from hedgerow.formats.tokens import Tokens
from hedgerow.sdp.problem import MOST_ORDER, Entries, Kind, SemidefiniteProgram, joined, on_diagonal

# Comments, and the words that may follow a header's numbers, as in "3 = mDIM".
_SKIPPED = r'["*#%=].*'
_PUNCTUATION = bytes.maketrans(b"{}(),", b"     ")
_HEADER_WORDS = re.compile(rb"^([ \t]*[-+\d][-+\d \t]*[ \t])[A-Za-z].*", re.MULTILINE)


def read_sdpa(path: PathLike) -> SemidefiniteProgram:
    """Read a sparse SDPA file, whatever its suffix. An entry may be in either triangle, or in both if they agree."""
    data = read_bytes(path)
    with naming(path):
        stream = io.BytesIO(as_utf8(data, "a text file").translate(_PUNCTUATION))
        header: list[bytes] = []
        while sum(line.lstrip()[:1] not in b'"*#%' for line in header) < 3 and (line := stream.readline()):
            header.append(_HEADER_WORDS.sub(rb"\1", line))
        tokens = Tokens(b"".join([*header, stream.read()]), _SKIPPED)
        with tokens.naming_lines():
            return _program(tokens)


def _refuse(bad: np.ndarray, places: np.ndarray, cause: str) -> None:
    if bad.any():
        raise InputError(cause, row=int(places[bad].min()))


def _program(tokens: Tokens) -> SemidefiniteProgram:
    count, blocks = tokens.count("the number of variables", 0), tokens.count("the number of blocks")
    signed = tokens.take(blocks, "the blocks' sizes")
    bad = (signed == 0) | (signed != np.rint(signed)) | (np.abs(signed).cumsum() > MOST_ORDER)
    _refuse(
        bad, 2 + np.arange(blocks), f"a block's size is a whole number other than 0, and all may total {MOST_ORDER:,}"
    )
    c, sizes = tokens.take(count, "the costs").copy(), np.abs(signed).astype(np.int64)
    _refuse(
        np.abs(tokens.values) > LARGEST_ENTRY,
        np.arange(len(tokens.values)),
        f"a number may be at most {LARGEST_ENTRY:g}",
    )
    later = tokens.starts + tokens.sizes > tokens.taken
    places = tokens.starts[later]
    cause = "an entry is a line of five numbers: matrix, block, row, column and value"
    _refuse(
        (tokens.sizes[later] != 5) | (places < tokens.taken),
        places,
        f"{cause}; is the file truncated, or its header wrong?",
    )
    table = tokens.values[tokens.taken :].reshape(-1, 5)
    _refuse((table[:, :4] != np.rint(table[:, :4])).any(axis=1), places, f"{cause}, and the first four are whole")
    matrix, block, row, column = np.clip(table[:, :4], -1, 2**40).astype(np.int64).T
    _refuse((matrix < 0) | (matrix > count), places, f"the matrix's number must be from 0 to {count}")
    _refuse((block < 1) | (block > blocks), places, f"the block's number must be from 1 to {blocks}")
    row, column, block = np.minimum(row, column) - 1, np.maximum(row, column) - 1, block - 1
    _refuse((row < 0) | (column >= sizes[block]), places, "the row or the column is outside its block")
    _refuse((signed[block] < 0) & (row != column), places, "the block is diagonal, but this entry is not")
    if matrix.max(initial=0) < count and (tokens.cut_short or c[-1]) and (np.diff(matrix) >= 0).all():
        raise InputError(f"the file ends before any entry of matrix {count}, so it seems truncated")
    starts = (sizes.cumsum() - sizes)[block]
    entries = Entries(matrix, row + starts, column + starts, table[:, 4])
    order = np.lexsort((entries.row * sizes.sum() + entries.column, entries.matrix))
    entries = entries.take(order)
    again = np.append(False, ~np.any([np.diff(own) for own in entries[:3]], axis=0))[: len(order)]
    _refuse(
        again & (entries.value != np.roll(entries.value, 1)),
        places[order],
        "an earlier line gives this entry another value",
    )
    kinds: list[Kind] = ["diagonal" if size < 0 else "semidefinite" for size in signed]
    return SemidefiniteProgram(c, tuple(sizes.tolist()), tuple(kinds), entries.take(~again))


def write_sdpa(problem: SemidefiniteProgram, path: PathLike) -> None:
    """Write a sparse SDPA file, with every digit. The format has only semidefinite and diagonal blocks."""
    if others := set(problem.kinds) - {"semidefinite", "diagonal"}:
        raise InputError(f"an SDPA file cannot hold a {min(others)} block")
    signed = [-size if kind == "diagonal" else size for size, kind in zip(problem.sizes, problem.kinds, strict=True)]
    header = [len(problem.c), len(signed), " ".join(map(str, signed)), " ".join(map(repr, problem.c.tolist()))]
    # An entry of 0 shows that an empty last matrix is not a file cut short.
    empty = len(problem.c) > problem.entries.matrix.max(initial=0)
    matrix, row, column, value = joined([problem.entries, *[on_diagonal(len(problem.c), 0, 0.0)] * bool(empty)])
    block = np.searchsorted(problem.starts, row, side="right")
    shift = problem.starts[block - 1] - 1
    with replacing(path) as file:
        file.write("".join(f"{line}\n" for line in header).encode())
        pl.DataFrame([matrix, block, row - shift, column - shift, value], orient="col").write_csv(
            file, include_header=False, separator=" "
        )
