from pathlib import Path

import pytest

import hedgerow as hr
from tests.sdp.programs import planted

CLEAN = "2\n2\n2 -1\n10 20\n0 1 1 1 1\n0 1 1 2 0.5\n1 1 1 1 1\n1 2 1 1 1\n2 1 2 2 1\n"
SAME = {
    "comments and braces": '"a problem\n* more\n2 = mDIM\n2 nBLOCK\n{2, -1} = bLOCKsTRUCT\n{+10, 2.0D+01}\n'
    + CLEAN[15:],
    "a lower triangle, CRLF": CLEAN.replace("1 2 0.5", "2 1 5d-1").replace("\n", "\r\n"),
    "both triangles, and costs on two lines": CLEAN.replace("10 20", "10\n20") + "0 1 2 1 0.5",
}


@pytest.mark.parametrize("form", SAME)
def test_each_form_is_the_same_problem(hedgerow, form):
    Path("clean.dat-s").write_text(CLEAN)
    Path("other.txt").write_bytes(SAME[form].encode())
    facts = hedgerow("sdp other.txt --out solution.json --json")
    # (x - 1) y >= 1/4, so the least 10 x + 20 y is 10 + sqrt(200).
    assert facts["status"] == "solved" and facts["value"] == pytest.approx(10 + 200**0.5) and len(facts["dimacs"]) == 6
    assert "Holds" in hedgerow("verify clean.dat-s solution.json")


@pytest.mark.parametrize("method", ["interior-point", "barrier", "multiplicative"])
def test_each_method(hedgerow, method):
    assert "Solved: the value is 2.2" in hedgerow(f"sdp pentagon.dat-s --method {method} --out theta.json")
    assert hedgerow("verify pentagon.dat-s theta.json --json")["holds"]


def test_writing_keeps_every_digit(rng):
    problem = planted(rng, [("semidefinite", 4), ("diagonal", 3)], 5)[0]
    hr.write_sdpa(problem, "own.dat-s")
    assert hr.read_sdpa("own.dat-s").fingerprint == problem.fingerprint


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.5", "NaN"), "line 6: 'NaN'"),
        (CLEAN.replace("2 1 2 2", "2 1 2 3"), "line 9: the row or the column is outside"),
        (CLEAN.replace("2 1 2 2", "3 1 2 2"), "line 9: the matrix's number"),
        (CLEAN.replace("2 1 2 2", "2 3 2 2"), "line 9: the block's number"),
        (CLEAN + "0 1 2 1 0.6\n", "line 10: an earlier line gives this entry another value"),
        (CLEAN[:-4], "line 9: an entry is a line of five"),
        (CLEAN[:-11], "truncated"),
        (CLEAN[:-10], "truncated"),
        (CLEAN.replace("2 -1", "2000000000 -1"), "line 3: a block's size"),
        (CLEAN.replace("2 -1", "900000 -1"), "GB of memory"),
        ("2000000000\n1\n2\n", "truncated"),
    ],
)
def test_bad_files(hedgerow, text, message):
    Path("bad").write_text(text)
    assert message in hedgerow("sdp bad", 2)
