import json
import os
import signal
from pathlib import Path

import polars as pl
import pytest

from hedgerow.cli.app import run
from hedgerow.maxcut import search

CLEAN = "4 4\n1 2 3\n2 3 1\n1 3 1\n3 4 -2\n"
SAME = {
    "comments and CRLF": "# a graph\r\n4 4\r\n\r\n1 2 3 % heavy\r\n2\t3 1\r\n1 3 1.0\r\n3 4 -2e0",
    "loops, repeats and missing weights": "4 6\n1 2 2\n2 1\n2 3\n1 3\n4 4 7\n3 4 -2\n",
    "a table": "Weight;Source;Target\n3,0;1;2\n1;2;3\n1;1;3\n-2;3;4\n",
    "names": "from,to,w\nc,d,-2\na,b,3\nb,c,\na,c,1\n",
}


@pytest.mark.parametrize("form", SAME)
def test_a_solution_holds_for_each_form_of_its_graph(hedgerow, form):
    Path("clean.txt").write_text(CLEAN)
    Path("other").write_bytes(SAME[form].encode())
    facts = hedgerow("maxcut other --out cut.json --json")
    assert (facts["status"], facts["value"], facts["upper"]) == ("solved", 4, 4)
    assert "Holds" in hedgerow("verify clean.txt cut.json")


def test_outputs(hedgerow):
    summary = hedgerow("maxcut graph.txt --out cut.csv")
    assert all(word in summary for word in ("light", "lambda", "expected cut", "promises", "proven"))
    assert pl.read_csv("cut.csv")["side"].to_list() == hedgerow("maxcut graph.txt --json")["primal"]
    assert hedgerow("maxcut graph.txt --bound-only --out bound.json --json")["gap"] <= 1e-4
    assert hedgerow("verify graph.txt bound.json --json")["holds"]
    assert ".json, .csv" in hedgerow("maxcut graph.txt --out cut.txt", 2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"upper": 1}, "do not bear out"),
        ({"primal": [1, 1]}, "do not bear out"),
        ({"fingerprint": "0"}, "another input"),
    ],
)
def test_a_false_claim_exits_with_1(hedgerow, capsys, change, message):
    Path("false.json").write_text(
        json.dumps({"format": "hedgerow", "version": 1} | hedgerow("maxcut graph.txt --json") | change)
    )
    assert run(["verify", "graph.txt", "false.json"]) == 1 and message in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("-2", "NaN"), "line 5: 'NaN'"),
        (CLEAN.replace("3 4", "3 5"), "line 5: a vertex is a whole number from 1 to 4"),
        (CLEAN.replace("2 3 1", "0 3 1"), "line 3"),
        (CLEAN[:-7], "truncated"),
        (CLEAN[:-4], "truncated"),
        ("1000000000 1\n1 2\n", "line 1: the number of vertices"),
        ("1 2 1\n2 3 1\n", "first line"),
        ("a,b,1\nb,c,1\n", "header"),
        ("u,v,weight\n1,2,1\n2,3,NaN\n", "line 3: a weight"),
        ("", "empty"),
    ],
)
def test_bad_files(hedgerow, text, message):
    Path("bad").write_text(text)
    assert message in hedgerow("maxcut bad", 2)


def test_ctrl_c_gives_the_bracket_so_far(hedgerow, monkeypatch):
    monkeypatch.setattr(
        search.progress, "report", lambda task, _: task == "Annealing" and os.kill(os.getpid(), signal.SIGINT)
    )
    monkeypatch.setattr(search, "_MOST_WORK", 0)
    hedgerow("maxcut graph.txt --seconds 10000 --out cut.json")
    assert "Holds" in hedgerow("verify graph.txt cut.json")
