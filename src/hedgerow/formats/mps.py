"""Linear programs in MPS, which HiGHS parses."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from hedgerow.core.errors import InputError
from hedgerow.core.extras import needing
from hedgerow.core.matrices import as_matrix, as_vector
from hedgerow.formats.files import PathLike, as_utf8, naming, read_bytes
from hedgerow.solvers.lp.problem import LinearProgram

# HiGHS warns of these, and they change nothing that the file says.
_HARMLESS = re.compile("fixed format|excessively|inconsistent bounds|less than or equal to|names? with spaces", re.I)
# It would read a word that is no number as 0, or as the number that it starts with.
_NUMBER = r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eEdD][-+]?[0-9]+)?|[-+]?(?i:inf(inity)?)|'\w+'"
_FREE_ROW = rf"^\s*(\S+\s+)?\S+\s+({_NUMBER})(\s+\S+\s+({_NUMBER}))?\s*$"


def read_lp(path: PathLike) -> LinearProgram:
    """Read an MPS file, fixed or free. Integer variables become real ones, which `relaxed` counts.

    A row with two limits becomes two inequalities, and one of the form >= is negated. Needs the `mps` extra.
    """
    data = read_bytes(path)
    with naming(path):
        text = as_utf8(data, "an MPS file")
        variables = _check(text)
        # HiGHS overlooks a sense on the header's own line, and the one that PuLP writes as a comment.
        text = re.sub(rb"(?mi)^(OBJSENSE)[ \t]+(\w+)", rb"\1\n    \2", text)
        model = _parse(text)
        if lost := {name.replace(" ", "") for name in model.col_names_} ^ variables:
            raise InputError(f"the variable {min(lost)!r} has a bound but no column, or is named like a section")
        program = _program(model)
        return (
            replace(program, maximise=True) if text.startswith(b"*SENSE:Max") and b"\nOBJSENSE" not in text else program
        )


def _check(text: bytes) -> set[str]:
    """Returns the variables' names, without spaces."""
    if re.search(rb"(?m)^OBJNAME\b", text):
        raise InputError("OBJNAME is not supported; delete it, and make that objective the first N row")
    if not re.search(rb"(?m)^\s*ROWS\b", text):
        raise InputError("this is not an MPS file: it has no ROWS section")
    if not re.search(rb"(?m)^\s*ENDATA\b", text):
        raise InputError("the file does not end with ENDATA, so it seems truncated")
    lines = pl.Series([text.decode()]).str.split("\n")[0]
    headings = lines.str.extract(r"^\s*([A-Z]+)\s*$").fill_null(lines.str.extract(r"^(NAME|OBJSENSE|Q[A-Z]+)\s"))
    sections, body = headings.forward_fill(), headings.is_null() & lines.str.contains(r"^(\s+\S|[^*\s])")
    valued = sections.is_in(["COLUMNS", "RHS", "RANGES"])
    bounded = (sections == "BOUNDS") & lines.str.contains(r"^\s*(UP|LO|FX|LI|UI)\s")
    free = (valued & lines.str.contains(_FREE_ROW)) | (bounded & lines.str.contains(rf"\s({_NUMBER})\s*$"))
    doubtful = (body & (valued | bounded) & ~free).fill_null(False)
    for line in doubtful.arg_true():
        # In fixed columns a name may hold spaces.
        cells = lines[line]
        if cells[22:24].strip() or not all(
            re.fullmatch(_NUMBER, own.strip()) for own in (cells[24:36], cells[49:].strip() or "0")
        ):
            raise InputError(f"line {line + 1}: a value in {cells.strip()[:80]!r} is not a number")
    names = lines.str.slice(0, 12).str.replace_all(" ", "").zip_with(doubtful, lines.str.extract(r"(\S+)"))
    return set(names.filter(body & (sections == "COLUMNS") & ~lines.str.contains("'MARKER'", literal=True)).unique())


def _parse(text: bytes) -> Any:
    with needing("mps"):
        import highspy

    reader = highspy.Highs()
    with tempfile.TemporaryDirectory() as folder:
        model, log = Path(folder, "model.mps"), Path(folder, "log")
        model.write_bytes(text)
        options = {"log_to_console": False, "log_file": str(log), "small_matrix_value": 1e-12}
        for name, value in (options | {"large_matrix_value": 1e100}).items():
            reader.setOptionValue(name, value)
        status = reader.readModel(str(model))
        reader.setOptionValue("log_file", "")
        complaints = re.findall(r"(?:ERROR|WARNING): *(.*)", log.read_text(errors="replace").replace(str(model), ""))
    serious = [complaint for complaint in complaints if not _HARMLESS.search(complaint)]
    if serious or status == highspy.HighsStatus.kError:
        raise InputError(f"this is not valid MPS: {(serious or complaints or ['it cannot be parsed'])[0]}")
    if reader.getModel().hessian_.dim_:
        raise InputError("the objective is quadratic, not linear")
    return reader.getLp()


def _program(model: Any) -> LinearProgram:
    if not model.num_col_:
        raise InputError("the program has no variables")
    stored, kinds = model.a_matrix_, [kind.name for kind in model.integrality_]
    if any(kind.startswith("kSemi") for kind in kinds):
        raise InputError("semi-continuous variables are not linear")
    columns = sparse.csc_array((stored.value_, stored.index_, stored.start_), (model.num_row_, model.num_col_), float)
    rows, lows, highs = as_matrix(columns, "the matrix"), np.array(model.row_lower_), np.array(model.row_upper_)
    groups = [np.flatnonzero(own) for own in ((highs < np.inf) & (lows != highs), (lows > -np.inf) & (lows != highs))]
    split = sum(map(len, groups))
    order = np.append(
        by_row := np.argsort(np.concatenate(groups), kind="stable"), np.arange((lows == highs).sum()) + split
    )
    places = np.concatenate([*groups, np.flatnonzero(lows == highs)])[order]
    signs = np.append(np.where(by_row < len(groups[0]), 1.0, -1.0), np.ones(len(order) - split))
    names = model.row_names_
    return LinearProgram(
        c=as_vector(np.array(model.col_cost_), "the objective"),
        matrix=sparse.csr_array(sparse.diags_array(signs) @ rows[places]),
        limits=as_vector(np.where(signs > 0, highs[places], -lows[places]), "the right-hand side"),
        inequalities=split,
        lows=np.array(model.col_lower_),
        highs=np.array(model.col_upper_),
        variables=model.col_names_,
        constraints=[names[place] for place in places],
        maximise=model.sense_.name == "kMaximize",
        offset=model.offset_,
        relaxed=kinds.count("kInteger"),
    )
