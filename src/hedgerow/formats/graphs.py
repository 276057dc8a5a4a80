"""Weighted graphs: the format of Gset and Biq Mac, or a table of edges."""

from typing import Any

import numpy as np
import polars as pl

from hedgerow.core.edges import edge_columns
from hedgerow.core.errors import InputError
from hedgerow.formats.files import PathLike, naming, read_bytes
from hedgerow.formats.tables import Sheet
from hedgerow.formats.tokens import Tokens, counted_numbers
from hedgerow.maxcut.graph import MOST_VERTICES, Graph, as_graph

_NO_HEADER = "the first line must be the numbers of vertices and edges, or a header: source,target,weight"


def read_graph(path: PathLike, **style: Any) -> Graph:
    """Read `n m` and then m lines `i j weight`, counted from 1; or a table with a row for each edge.

    A missing weight is 1, repeated edges are summed, and loops are dropped.
    """
    data = read_bytes(path)
    with naming(path):
        if tokens := counted_numbers(data, (2, 3)):
            del data
            with tokens.naming_lines():
                return _gset(tokens)
    sheet = Sheet(path, data=data, **style)
    with sheet.naming_places():
        sheet.require_whole()
        if sheet.cells.width == 1:
            raise InputError(_NO_HEADER)
        source, target, weight = edge_columns(sheet.cells.columns, "weight")
        return as_graph(
            pl.DataFrame([*sheet.nodes(source, target), *([sheet.numbers_or_nan(weight)] if weight else [])])
        )


def _gset(tokens: Tokens) -> Graph:
    if tokens.sizes[0] != 2:
        raise InputError(_NO_HEADER, row=0)
    size, edges = tokens.count("the number of vertices", 0, MOST_VERTICES), tokens.count("the number of edges", 0)
    starts, sizes = tokens.starts[1:], tokens.sizes[1:]
    if len(starts) != edges:
        guess = "is truncated" if len(starts) < edges else "lacks its first line, the numbers of vertices and edges"
        raise InputError(
            f"the first line announces {edges:,} edges, but {len(starts):,} follow; perhaps the file {guess}"
        )
    if (bad := (sizes < 2) | (sizes > 3)).any():
        raise InputError("an edge is two vertices and perhaps a weight", row=starts[bad.argmax()])
    if tokens.cut_short and edges > 1 and sizes[-1] < sizes[:-1].min():
        raise InputError("the file ends in the middle of an edge, so it seems truncated", row=starts[-1])
    ends = tokens.values[starts], tokens.values[starts + 1]
    for own in ends:
        if (bad := (own < 1) | (own > size) | (own != np.rint(own))).any():
            raise InputError(
                f"a vertex is a whole number from 1 to {size}, not {own[bad][0]:.15g}", row=starts[bad.argmax()]
            )
    weights = np.where(sizes == 3, tokens.values[starts + sizes - 1], 1.0)
    return Graph.of_edges(range(1, size + 1), ends[0].astype(np.int32) - 1, ends[1].astype(np.int32) - 1, weights)
