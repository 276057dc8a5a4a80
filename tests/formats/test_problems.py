"""Reading games, covers and linear programs."""

import numpy as np
import pandas as pd
import pytest

import hedgerow as hr

PAYOFF = [[1.5, -2, 0], [3, 4, -1000.25]]
MPS = """NAME demo
OBJSENSE
    MAX
ROWS
 N gain
 L wood
 G least
 E ratio
COLUMNS
    MARKER 'MARKER' 'INTORG'
    x gain 3 wood 1
    x least 1 ratio 1
    MARKER 'MARKER' 'INTEND'
    y gain 2 wood 2
    y ratio -1
RHS
    rhs wood 10 least 1
    rhs gain -7
RANGES
    range least 1.5
BOUNDS
 UP bound x 8
ENDATA
"""


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "file").write_bytes(text.encode(encoding))
        return tmp_path / "file"

    return write


@pytest.mark.parametrize(
    ("text", "rows", "columns"),
    [
        ("1.5,-2,0\n3,4,-1000.25\n", [1, 2], [1, 2, 3]),
        ("1,5;-2;0;\r\n\r\n3;4;-1.000,25;\r\n", [1, 2], [1, 2, 3]),
        ("# saved\n1.5e0 -2 0\n  3   4 -1000.25\n", [1, 2], [1, 2, 3]),
        ("My game\n\n1.5,-2,0\n3,4,-1000.25\n", [1, 2], [1, 2, 3]),
        ("a,b,c\n1.5,-2,0\n3,4,-1000.25\n", [1, 2], ["a", "b", "c"]),
        (",a,b,c\nup,1.5,-2,0\ndown,3,4,-1000.25\n", ["up", "down"], ["a", "b", "c"]),
        (",0,1,2\n0,1.5,-2,0\n1,3,4,-1000.25\n", ["0", "1"], ["0", "1", "2"]),
        ("strategy,a,b,c\n7,1.5,-2,0\n9,3,4,-1000.25\n", ["7", "9"], ["a", "b", "c"]),
    ],
)
def test_tables_of_payoffs(file, text, rows, columns):
    game = hr.read_game(file(text))
    assert (game.payoff.tolist(), list(game.rows), list(game.columns)) == (PAYOFF, rows, columns)


@pytest.mark.parametrize("text", ["1,2\n3,4\n", "0,1\n1,0\n", "0,1,2,3\n1,0,1,2\n2,1,0,1\n3,2,1,0\n", "5\n"])
def test_a_first_row_that_counts_is_payoffs_in_a_square_table(file, text):
    assert np.array_equal(hr.read_game(file(text)).payoff, np.loadtxt(text.split(), delimiter=",", ndmin=2))


def test_a_first_row_that_could_be_either_is_settled_by_the_option(file):
    path = file(pd.DataFrame(PAYOFF).to_csv(index=False) + "1,1,1\n")
    with pytest.raises(hr.InputError, match="--header"):
        hr.read_game(path)
    assert [len(hr.read_game(path, header=header).rows) for header in (True, False)] == [3, 4]


@pytest.mark.parametrize("header", [True, False])
def test_payoffs_in_excel(tmp_path, header):
    frame = pd.DataFrame(np.array(PAYOFF) / 3, ["up", "down"], ["a", "b", "c"])
    frame.to_excel(tmp_path / "game.xlsx", header=header, index=header, engine="xlsxwriter")
    assert hr.read_game(tmp_path / "game.xlsx").payoff == pytest.approx(frame.to_numpy(), rel=1e-14)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "body",
    [
        '{ 2 3 } "a note" 3/2 -3/2 3 -3 -2 2 4 -4 0 0 -1000.25 1000.25',
        '{ { "u" "d \\" }" } { "a" "b" "c" } } "" { { "" 1.5, -1.5 } { "" 3 -3 } { "" -2, 2 } { "" 4, -4 }'
        '{ "" -1000.25, 1000.25 } } 1 2 3 4 0 5',
    ],
)
def test_both_gambit_forms(file, body, encoding):
    assert hr.read_game(file(f'NFG 1 R "title" {{ "one" "two" }} {body}', encoding)).payoff.tolist() == PAYOFF


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('NFG 1 R "" { "a" "b" } { 2 1 } 1 1 3 0', "general-sum"),
        ('NFG 1 R "" { "a" "b" "c" } { 1 1 1 } 1 1 1', "3 players"),
        ('NFG 1 R "" { "a" "b" } { 99999999 99999999 } 1 1', "should follow"),
        ('NFG 1 R "" { "a" "b" } { 1 1 } { { "" 1 1 }', "truncated"),
        ('EFG 2 R "" { "a" "b" }', "extensive"),
        ("1,2,3\n4,5\n6,7,8\n", "line 2.*shorter"),
        ("1,2\n4,5,6\n6,7,8\n", "line 1.*shorter"),
        ("1,7\n4,5\n6,7,8\n", "line 3 has 3 cells"),
        (',L,R\nU,"3,1","0,2"\nD,"1,2","2,1"\n', "general-sum"),
        ("1/2,1/3\n1/4,1\n", "'1/2' is not a number"),
        ("0,1,2\n1,-1,0\n-1,1,2\n3,0,1\n", "--header"),
        ("fingers,one,two\n1,2,-3\n2,-3,4\n", "number the rows"),
        ("1,nan\n4,5\n", "line 1.*missing"),
        ("3,1,x,4\n4,5,6,7\n", "line 1.*'x' is not a number"),
    ],
)
def test_bad_games_are_refused(file, text, message):
    with pytest.raises(hr.InputError, match=message):
        hr.read_game(file(text))


@pytest.mark.parametrize(
    "text",
    [
        "3 2\n5 7\n1 1\n2 1 2\n1 2\n",
        "3 2\n5 2 1 2\n7 2 2 3\n",
        "Set;Element;Cost\nb;3;7\na;1;5,0\na;2;\nb;2;7\nb;2;7\n",
    ],
)
def test_the_three_forms_of_a_cover(file, text):
    problem = hr.read_cover(file(text))
    assert (problem.incidence.toarray().tolist(), problem.costs.tolist()) == ([[1, 0], [1, 1], [0, 1]], [5, 7])


def test_a_cover_that_fits_both_layouts_is_settled_by_the_option(file):
    path = file("2 2\n3 1 1 2 2 1 2\n")
    with pytest.raises(hr.InputError, match="--layout"):
        hr.read_cover(path)
    assert [hr.read_cover(path, layout=layout).costs.tolist() for layout in ("scp", "rail")] == [[3, 1], [3, 2]]


def test_an_element_without_a_set_is_uncovered(file):
    assert hr.set_cover(hr.read_cover(file("set,element\na,x\n,y\n"))).uncovered == ["y"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 2\n5 7\n1 1\n2 1 9\n1 2\n", "line 4.*from 1 to 2"),
        ("3 2\n5 2 1 2\n7 2 2\n", "truncated"),
        ("3 2000000000\n5\n", "truncated"),
        ("set,element,cost\na,1,5\na,2,6\n", "line 3.*another cost"),
        ("set,element,cost\na,1,\nb,1,2\n", "line 2.*no cost"),
        ('set,element\na,"1,2"\nb,2\n', "line 2.*a list"),
        ("set,element,fee\na,1,5\n", "perhaps cost"),
    ],
)
def test_bad_covers_are_refused(file, text, message):
    with pytest.raises(hr.InputError, match=message):
        hr.read_cover(file(text))


@pytest.mark.parametrize(
    "text", [MPS, MPS.replace("\n    MAX", " MAXIMIZE"), "*SENSE:Maximize\n" + MPS.replace("OBJSENSE\n    MAX\n", "")]
)
def test_mps_keeps_its_sense_ranges_and_constant(file, text):
    solution = hr.solve_lp(hr.read_lp(file(text)))
    assert solution.verify() and solution.value == pytest.approx(19.5) and solution.relaxed == 1
    assert solution.primal == pytest.approx([2.5, 2.5])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ENDATA", "", "truncated"),
        ("wood 10", "wood 1,5", "line 17.*not a number"),
        ("x 8", "x eight", "not a number"),
        ("y ratio", "y nothing", "nothing"),
        ("bound x 8", "bound z 8", "'z' has a bound"),
        ("ROWS", "OBJNAME gain\nROWS", "OBJNAME"),
        ("ROWS", "", "not an MPS"),
        ("ENDATA", "QUADOBJ\n    x x 1\nENDATA", "quadratic"),
    ],
)
def test_bad_mps_is_refused(file, old, new, message):
    with pytest.raises(hr.InputError, match=message):
        hr.read_lp(file(MPS.replace(old, new)))
