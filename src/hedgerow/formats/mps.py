"""Linear programs in MPS, which HiGHS parses."""

import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from hedgerow.core.errors import InputError
from hedgerow.core.extras import needing
from hedgerow.core.matrices import as_matrix, as_vector
from hedgerow.formats.files import PathLike, as_utf8, naming, read_bytes
from hedgerow.solvers.lp.problem import LinearProgram

# HiGHS warns of these, and they change nothing that the file says.
_HARMLESS = re.compile("fixed format|excessively|inconsistent bounds|less than or equal to|names? with spaces", re.I)
# It would read a word that is no number as 0, or as the number that it starts with.
_NUMBER = rb"[-+]?(\d+\.?\d*|\.\d+)([eEdD][-+]?\d+)?|[-+]?(?i:inf(inity)?)|'\w+'"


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
    section, number, variables = b"", re.compile(_NUMBER), set()
    for line, cells in enumerate(text.split(b"\n"), start=1):
        if not (words := cells.split()) or cells.startswith(b"*"):
            continue
        if len(words) == 1 or (not cells[:1].isspace() and words[0] in (b"NAME", b"OBJSENSE")):
            section = words[0]
        elif section in (b"COLUMNS", b"RHS", b"RANGES") or (section == b"BOUNDS" and words[0] in b"UP LO FX LI UI"):
            # In fixed columns a name may hold spaces.
            fixed = all(number.fullmatch(cell.strip() or b"0") for cell in (cells[24:36] or b"?", cells[49:]))
            fixed = fixed and cells[22:24].isspace() and not cells[36:39].strip() and not cells[12:14].strip()
            if section == b"COLUMNS" and b"'MARKER'" not in cells:
                variables.add(cells[:12].replace(b" ", b"") if fixed and cells[14:22].strip() else words[0])
            for word in () if fixed else words[-1:] if section == b"BOUNDS" or len(words) < 4 else words[-3::2]:
                if not number.fullmatch(word):
                    raise InputError(f"line {line}: {word[:40].decode(errors='replace')!r} is not a number")
    return {name.decode(errors="replace") for name in variables}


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
