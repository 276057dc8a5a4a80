"""Networks and their demands: TNTP, DIMACS, or tables."""

import re

import numpy as np
import polars as pl

from hedgerow.core.arrays import Floats
from hedgerow.core.edges import Edges, edge_columns
from hedgerow.core.errors import InputError
from hedgerow.flows.network import MOST_NODES, Network, as_demands, as_network
from hedgerow.formats.files import PathLike, as_utf8, is_text, naming, read_bytes
from hedgerow.formats.grid import Grid
from hedgerow.formats.matrices import read_matrix
from hedgerow.formats.tables import Sheet, read_grid
from hedgerow.formats.tokens import Tokens

_TNTP = re.compile(rb"(?mi)^[ \t]*<(NUMBER OF \w+|END OF METADATA)>")
_DIMACS = re.compile(rb"(?m)^[ \t]*p[ \t]+(\w+)[ \t]+(\d{1,18})[ \t]+(\d{1,18})[ \t]*$")


def read_network(path: PathLike, *, decimal: str | None = None) -> Network:
    """Read a TNTP network, a DIMACS max-flow problem, or a table of source, target and capacity."""
    data = read_bytes(path)
    with naming(path):
        text = _text(data)
        if _TNTP.search(text, 0, 100_000):
            return _tntp_network(text)
        if problem := _DIMACS.search(text, 0, 100_000):
            return _dimacs(text, problem)
    sheet = Sheet(path, decimal=decimal, data=data)
    with sheet.naming_places():
        return as_network(_links(sheet, "capacity"))


def read_demands(path: PathLike, *, decimal: str | None = None) -> Edges:
    """Read TNTP trips, a table of origin, destination and demand, or a table with the nodes down and across."""
    data = read_bytes(path)
    with naming(path):
        if _TNTP.search(text := _text(data), 0, 100_000):
            return _tntp_trips(text)
        square = _names_nodes(read_grid(data))
    if square:
        matrix = read_matrix(path, header=True, decimal=decimal, data=data, labelled=True, empty=0.0)
        labels, (rows, columns) = [*matrix.rows, *matrix.columns], matrix.numbers.nonzero()
        ends = rows.astype(np.int32), (columns + len(matrix.rows)).astype(np.int32)
        with naming(path):
            return as_demands(Edges(labels, *ends, matrix.numbers[rows, columns]))
    sheet = Sheet(path, decimal=decimal, data=data)
    with sheet.naming_places():
        return as_demands(_links(sheet, "demand"))


def _text(data: bytes) -> bytes:
    return as_utf8(data, "a text, Parquet or Excel file") if is_text(data) else b""


def _names_nodes(grid: Grid) -> bool:
    """Whether the header repeats the first column."""
    across = {name.strip() for name in grid.header[1:]} - {""}
    down = grid.cells[:, 0].cast(pl.String).str.strip_chars().str.strip_suffix(".0").drop_nulls()
    return (
        len(across) > 1 and 2 * len(across & set(down.head(len(grid.header)))) > len(across) and down.is_unique().all()
    )


def _links(sheet: Sheet, number: str) -> pl.DataFrame:
    sheet.require_whole()
    source, target, column = edge_columns([name for name in sheet.cells.columns if name not in sheet.unnamed], number)
    tails, heads = sheet.nodes(source, target)
    numbers = [sheet.numbers(column).alias(number)] if column else []
    return pl.DataFrame([tails.alias("source"), heads.alias("target"), *numbers])


def _stated(text: bytes, key: str, default: float | None = None) -> float:
    found = re.search(rf"(?i)<{key}>[ \t]*(\d+\.?\d*(e[-+]?\d{{1,2}})?)\s".encode(), text[:100_000])
    if found is None and default is None:
        raise InputError(f"it does not state <{key}>; is it a TNTP file of the other kind, or truncated?")
    return float(found[1]) if found else float(default or 0)


def _arcs(tokens: Tokens, announced: float) -> tuple[Floats, Floats, Floats]:
    """The first three numbers of each line. The first line is a stand-in, since there may be no arcs."""
    starts, sizes = tokens.starts[1:], tokens.sizes[1:]
    if len(starts) != announced:
        guess = "; perhaps the file is truncated" * (len(starts) < announced)
        raise InputError(f"the header announces {announced:,.0f} arcs, but there are {len(starts):,}{guess}")
    if (short := sizes < 3).any():
        raise InputError("an arc needs two nodes and a capacity; perhaps the file is truncated", row=starts[short][0])
    if (bad := tokens.values[starts + 2] < 0).any():
        raise InputError("a capacity cannot be negative", row=starts[bad][0])
    return tokens.values[starts], tokens.values[starts + 1], tokens.values[starts + 2]


def _require_nodes(nodes: Floats, places: np.ndarray, most: float) -> None:
    if (bad := (nodes < 1) | (nodes > most) | (nodes != np.rint(nodes))).any():
        raise InputError(f"unknown node {nodes[bad][0]:.15g}: they run from 1 to {most:,.0f}", row=places[bad][0])


def _numbered(tokens: Tokens, size: float, arcs: tuple[Floats, Floats, Floats], **more: int | None) -> Network:
    if size > MOST_NODES:
        raise InputError(f"a network may have {MOST_NODES:,} nodes, not {size:,.0f}")
    for ends in arcs[:2]:
        _require_nodes(ends, tokens.starts[1:], size)
    tails, heads = (ends.astype(np.int32) - 1 for ends in arcs[:2])
    return Network(range(1, int(size) + 1), tails, heads, arcs[2], **more)  # type: ignore[arg-type]


def _tntp_network(text: bytes) -> Network:
    size, links = _stated(text, "NUMBER OF NODES"), _stated(text, "NUMBER OF LINKS")
    zones = max(int(_stated(text, "FIRST THRU NODE", 1)) - 1, 0)
    _require_ending(text)
    # What follows the capacity is not needed, and may be words.
    tokens = Tokens(b"0~" + re.sub(rb"(?m)^([ \t]*(?:[-+.\w]+[ \t]+){3}).*", rb"\1", text), r"[<~].*|;")
    with tokens.naming_lines():
        tails, heads, capacities = arcs = _arcs(tokens, links)
        nodes, places = np.unique([tails, heads], return_inverse=True)
        # Some networks number their nodes with gaps.
        if len(nodes) == size < nodes.max(initial=0) and (nodes == np.rint(nodes)).all():
            ends = places.reshape(2, -1).astype(np.int32)
            return Network(list(map(int, nodes)), ends[0], ends[1], capacities, int((nodes <= zones).sum()))
        return _numbered(tokens, size, arcs, zones=min(zones, int(size)))


def _require_ending(text: bytes) -> None:
    lines = [line.strip() for line in text[-2000:].split(b"\n")[1:] if line.strip()[:1].isdigit()]
    if len(lines) > 1 and lines[-2].endswith(b";") and not lines[-1].endswith(b";") and not text.endswith(b"\n"):
        raise InputError("the last line lacks its semicolon, so the file seems truncated")


def _tntp_trips(text: bytes) -> Edges:
    if not re.search(rb"(?i)origin\s+\d", text):
        raise InputError("it has no line such as 'Origin 1'; is it a TNTP network, or truncated?")
    _require_ending(text)
    tokens = Tokens(text, r"[<~].*|[;:]|(?i:origin)")
    with tokens.naming_lines():
        # An origin's line has one number more than its pairs of destination and demand.
        lines = text.split(b"\n")
        heading = np.array([lines[line - 1].lstrip()[:6].lower() == b"origin" for line in tokens.lines])
        if (bad := (tokens.sizes % 2 != heading) | (heading.cumsum() == 0)).any():
            raise InputError("expected 'Origin 1', or entries such as '2 : 100;'", row=tokens.starts[bad][0])
        marks = tokens.starts[heading]
        entries = np.delete(np.arange(len(tokens.values)), marks)[::2]
        named = np.append(marks, entries)
        _require_nodes(tokens.values[named], named, 2**53)
        amounts = tokens.values[entries + 1]
        if (bad := amounts < 0).any():
            raise InputError("a demand cannot be negative", row=entries[bad][0])
    total, last = _stated(text, "TOTAL OD FLOW", 0), tokens.values[marks[-1]]
    cut_off = last < _stated(text, "NUMBER OF ZONES", 0) or heading[-1] or tokens.cut_short
    if cut_off and amounts.sum() < total * (1 - 2e-5):
        raise InputError(f"the demands add up to {amounts.sum():.9g}, not {total:.9g}, so the file seems truncated")
    ends = tokens.values[marks[np.searchsorted(marks, entries) - 1]], tokens.values[entries]
    nodes, places = np.unique([own[amounts > 0] for own in ends], return_inverse=True)
    origins, destinations = places.reshape(2, -1).astype(np.int32)
    return Edges(list(map(int, nodes)), origins, destinations, amounts[amounts > 0])


def _dimacs(text: bytes, problem: re.Match[bytes]) -> Network:
    if problem[1] != b"max":
        raise InputError(f"this DIMACS problem is of the kind {problem[1].decode()!r}, not 'max'")
    ends = {
        role: [int(node) for node in re.findall(rb"\n[ \t]*n[ \t]+(\d{1,18})[ \t]+" + role, text)]
        for role in (b"s", b"t")
    }
    if max(map(len, ends.values())) > 1:
        raise InputError("it names more than one source or sink")
    tokens = Tokens(b"0#" + text, r"#.*|^\s*[cpn].*|^\s*a")
    with tokens.naming_lines():
        source, sink = (nodes[0] if nodes else None for nodes in ends.values())
        return _numbered(tokens, int(problem[2]), _arcs(tokens, int(problem[3])), source=source, sink=sink)
