import pytest

import hedgerow as hr

NET = """<NUMBER OF ZONES> 2
<NUMBER OF NODES> 3
<FIRST THRU NODE> 3
<NUMBER OF LINKS> 3
<END OF METADATA>

~ init term capacity type ;
\t1\t3\t6.5\tfreeway\t;
\t3\t2\t9\tramp\t;
\t2\t1\t4\tramp\t;
"""
TRIPS = """<NUMBER OF ZONES> 2
<TOTAL OD FLOW> 4.0
<END OF METADATA>

Origin 1
  1 : 1.0;  2 : 2.0;
Origin\t2
  1 : 1.0;
"""
DIMACS = "c a comment\np max 3 2\nn 1 s\nn 3 t\na 1 2 15\na 2 3 12\n"


@pytest.fixture
def file(tmp_path):
    def write(text, name="file"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "demands", [TRIPS, "Origin;Destination;Trips\n1;2;1,5\n2;1;1\n1;2;0,5\n", "zone,1,2\n1,,2\n2,1,\n"]
)
def test_each_form_of_demand(file, demands):
    flow = hr.concurrent_flow(hr.read_network(file(NET)), hr.read_demands(file(demands, "trips")))
    assert flow.problem.network.zones == 2 and flow.value == pytest.approx(3.25)


def test_capacities_with_the_nodes_down_and_across(file):
    assert hr.max_flow(hr.read_network(file(",a,b,c\na,0,2,3\nb,2,0,4\nc,3,1,0\n")), "a", "c").value == 5


def test_dimacs_names_its_ends(file):
    assert hr.max_flow(hr.read_network(file(DIMACS))).value == 12


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (hr.read_network, NET[: NET.index("\t2\t1")], "truncated"),
        (hr.read_network, NET[:-8], "truncated"),
        (hr.read_network, NET.replace("6.5", "-6.5"), "line 8.*negative"),
        (hr.read_network, NET.replace("\t3\t2", "\t3\t7"), "line 9.*unknown node 7"),
        (hr.read_network, TRIPS, "other kind"),
        (hr.read_demands, TRIPS[: TRIPS.index("Origin\t2")], "truncated"),
        (hr.read_demands, TRIPS.replace("2 : 2.0", "2 :"), "line 6"),
        (hr.read_demands, TRIPS[:-11], "truncated"),
        (hr.read_demands, "1,2,3\n2,3,4\n3,1,5\n", "header"),
        (hr.read_network, DIMACS.replace("15", "0 15"), "no more"),
        (hr.read_demands, NET, "Origin"),
        (hr.read_network, DIMACS[:-9], "truncated"),
        (hr.read_network, DIMACS.replace("a 2 3", "a 2 4"), "line 6.*unknown node"),
        (hr.read_network, DIMACS.replace("15", "many"), "line 5"),
        (hr.read_network, DIMACS.replace("max 3", "max 999999999999"), "may have"),
        (hr.read_network, "source,target,capacity\na,b,1\nb,c,-2\n", "line 3.*negative"),
        (hr.read_network, "source,target,capacity\na,b,1\nb,c,\n", "line 3.*missing"),
    ],
)
def test_bad_files_are_refused(file, read, text, message):
    with pytest.raises(hr.InputError, match=message):
        read(file(text))
