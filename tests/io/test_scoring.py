"""Reading a test file as a model's training file was read."""

import pytest

import fasttree as ft
from fasttree.io import read_table
from tests.io.tables import values


@pytest.fixture
def read_after(write):
    def read_after(labels, content, **flags):
        training = "code,x,y\n" + "".join(f"007,1.5,{label}\n" for label in labels)
        table = read_table(write(training), categorical="code", task="classification")
        return read_table(write(content, "test.csv"), like=table, **flags)

    return read_after


def test_columns_are_the_models_and_unlabelled_rows_are_left_out(read_after):
    content = "y,x,code,who\na,2,007,\n,3,007,p\nnew,4,8,q\n"
    table = read_after("ab", content, extra="who", set_aside="x")
    assert values(table.X) == [["007", None], [2, 4]]
    assert (table.y.tolist(), table.rows.tolist()) == (["a", "new"], [0, 2])
    assert (table.extra["who"].tolist(), table.set_aside["x"].tolist()) == ([None, "q"], [2, 4])
    assert "1 row with no label" in table.notes[0]
    assert "never saw in 1 row" in table.notes[1]


@pytest.mark.parametrize(
    ("classes", "written", "expected"),
    [
        ([1, 2], ["1.0", "3"], [1, 3]),
        (["01", "1"], ["1", "001"], ["1", "001"]),
        (["1", "1.5"], ["1.0", "1.50"], ["1", "1.5"]),
        (["False", "True"], ["TRUE", " False"], ["True", "False"]),
    ],
)
def test_labels_take_the_type_of_the_classes(read_after, classes, written, expected):
    content = "code,x,y\n" + "".join(f"007,1,{label}\n" for label in written)
    assert read_after(classes, content).y.tolist() == expected


@pytest.mark.parametrize(
    ("content", "flags", "complaint"),
    [
        ("code,x\n007,1\n", {"target": "y"}, "lacks its target.*no column 'y'"),
        ("code,y\n007,1\n", {}, "lacks 'x'"),
        ("code,x,y\n007,1,oak\n", {}, "holds 'oak', but the model's classes are such as 1"),
        ("code,x,y\n007,1,\n", {"target": "y"}, "no rows with a label"),
        ("code,x,y\n007,1,1\n", {"target": "x"}, "'x' is one of the model's features"),
    ],
)
def test_refusals(read_after, content, flags, complaint):
    with pytest.raises(ValueError, match=complaint):
        read_after([1, 2], content, **flags)


@pytest.mark.parametrize(
    ("training", "labelled", "unlabelled"),
    [
        ("x,y\n1,a\n2,b\n", "x,y\n2,b\n", "x\n2\n"),
        ("x,z,y\n1,5,a\n2,5,b\n", "z,x,y\n5,2,b\n", "id,z,x\n9,5,2\n"),
        ("y,x,z\na,1,5\nb,2,5\n", "y,x,z,id\nb,2,5,9\n", "x,z,id\n2,5,9\n"),
        ("x,y\n1,a\n2,b\n", "x,y\n2,b\n", "x,y\n2,\n"),
        ("1.5,5,a\n2,5,b\n1,5,a\n2,5,b\n", "2,5,b\n", "2,5\n"),
    ],
)
def test_like_a_model_with_or_without_the_target(write, training, labelled, unlabelled):
    table = read_table(write(training), target="y" if training[0] == "y" else None)
    model = ft.DecisionTreeClassifier().fit(table.X, table.y)
    test = read_table(write(labelled, "test.csv"), like=model)
    assert model.predict(test.X).tolist() == test.y.tolist() == ["b"]
    new = read_table(write(unlabelled, "new.csv"), like=model)
    assert (model.predict(new.X).tolist(), new.y) == (["b"], None)
    with pytest.raises(ValueError, match="lacks its target"):
        new.check_labelled()


def test_like_needs_a_fitted_model(write):
    with pytest.raises(TypeError, match="fitted fasttree model or a Table"):
        read_table(write("x,y\n1,a\n"), like=ft.DecisionTreeClassifier())
