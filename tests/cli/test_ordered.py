import pytest

ORDERED = """--ordered 'pay=<=10,"10,000", more' --ordered 2=b,a"""


@pytest.fixture(autouse=True)
def table(save):
    rows = [("<=10", 1.5), ("10,000", 3.5), ("more", 2.5)] * 20
    save("t.csv", "pay,kind,y", [(pay, "ab"[at % 2], y) for at, (pay, y) in enumerate(rows)])


def test_the_model_remembers_the_order(run):
    run(f"fit t.csv {ORDERED} --monotonic pay=up -o model.json")
    assert "pay <= '<=10' -> 1.5" in run("show model.json").out
    for flags in "", ORDERED:
        rows = run(f"predict model.json t.csv {flags}").rows
        assert [float(row["predicted"]) for row in rows[:3]] == [1.5, 3, 3]


def test_a_test_file_may_hold_new_levels(run, save):
    save("test.csv", "pay,kind,y", [("more", "a", 2.5), ("most", "b", 1.5), ("<=10", "b", 1.5)])
    finished = run(f"evaluate t.csv {ORDERED} --test test.csv --by pay")
    assert "2 ordinal" in finished.out + finished.err
    assert "such as 'most'" in finished.err


def test_scores_by_level_come_in_the_order(run):
    run(f"fit t.csv {ORDERED} -o model.json")
    for command in f"evaluate t.csv {ORDERED}", "score model.json t.csv":
        lines = run(f"{command} --by pay").out.split("by 'pay':")[1].splitlines()[2:5]
        assert [line.split()[0] for line in lines] == ["<=10", "10,000", "more"]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("--ordered pay", 2, "give COL=poor,fair,good"),
        ("--ordered kind=a,b --ordered kind=b,a", 2, "two orders for 'kind'"),
        ("--ordered kind=a,c", 1, "line 3: 'b' is not among the ordered levels 'a', 'c'"),
    ],
)
def test_refusals(run, flags, status, message):
    assert message in run(f"fit t.csv {flags} -o model.json", status).err
