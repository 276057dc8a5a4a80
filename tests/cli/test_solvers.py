import json
from pathlib import Path

import polars as pl
import pytest

from hedgerow.cli.app import run

JOBS = [("game", "penalties.csv"), ("lp", "diet.mps"), ("cover", "shifts.csv"), ("ball", "towns.csv")]


@pytest.mark.parametrize(("command", "file"), JOBS)
def test_a_saved_solution_holds_until_it_is_changed(hedgerow, capsys, command, file):
    printed = hedgerow(f"{command} {file} --out solution.json --json")
    assert hedgerow(f"verify {file} solution.json --json")["holds"]
    saved = json.loads(Path("solution.json").read_text())
    assert saved["value"] == printed["value"]
    Path("solution.json").write_text(json.dumps(saved | {"upper": saved["upper"] * 0.99}))
    assert run(["verify", file, "solution.json"]) == 1 and "Does not hold" in capsys.readouterr().out


@pytest.mark.parametrize(("command", "file"), JOBS)
def test_the_answer_as_a_table(hedgerow, command, file):
    assert "Wrote answer.csv" in hedgerow(f"{command} {file} --out answer.csv")
    assert len(pl.read_csv("answer.csv")) >= 2


def test_flows(hedgerow):
    assert "Bottlenecks" in hedgerow("flow links.csv --demands trips.csv --out flow.json")
    assert "Holds" in hedgerow("verify links.csv flow.json --demands trips.csv")
    assert "--demands" in hedgerow("verify links.csv flow.json", status=2)
    most = hedgerow("flow links.csv --source Ashford --sink Eastgate --out flow.json --json")["value"]
    assert "Holds" in hedgerow("verify links.csv flow.json")
    hedgerow("flow links.csv --source Ashford --sink Eastgate --out flow.csv")
    assert pl.read_csv("flow.csv").filter("in_cut")["capacity"].sum() == most
    assert "did you mean 'Ashford'" in hedgerow("flow links.csv --source ashfort --sink Dale", status=2)
    assert "either" in hedgerow("flow links.csv", status=2)


def test_a_demand_without_a_path_is_named(hedgerow):
    Path("one-way.csv").write_text("from,to,capacity\n1,2,5\n")
    Path("back.csv").write_text("from,to,trips\n2,1,5\n")
    assert "no path for (2, 1)" in hedgerow("flow one-way.csv --demands back.csv")


def test_strategies_are_named(hedgerow):
    assert "shoot left" in hedgerow("game penalties.csv")


def test_a_ball_of_chosen_columns(hedgerow):
    Path("points.csv").write_text("town,x,y,people\na,0,0,900\nb,6,0,5\nc,3,1,70\n")
    assert hedgerow("ball points.csv --columns x,y --out ball.json --json")["value"] == pytest.approx(3)
    assert "Holds" in hedgerow("verify points.csv ball.json --columns x,y")


def test_a_row_number_is_no_coordinate(hedgerow):
    assert "column 'terminal': this seems to number the rows" in hedgerow("ball terminals.csv", status=2)


def test_relaxed_integers_are_announced(hedgerow, capsys):
    Path("whole.mps").write_text(Path("diet.mps").read_text().replace("UP most oats", "UI most oats"))
    assert run(["lp", "whole.mps"]) == 0 and "relaxed for 1 variable" in capsys.readouterr().err


def test_infeasible_problems_name_their_witness(hedgerow):
    Path("none.mps").write_text(
        Path("diet.mps").read_text().replace("ENDATA", " UP most beans 0\n UP most eggs 0\nENDATA")
    )
    assert "Infeasible" in hedgerow("lp none.mps --out none.json") and "Holds" in hedgerow("verify none.mps none.json")
    Path("gap.csv").write_text("set,element\na,x\n,lonely\n")
    assert "No set has 'lonely'" in hedgerow("cover gap.csv --out gap.json")
    assert "Holds" in hedgerow("verify gap.csv gap.json")
