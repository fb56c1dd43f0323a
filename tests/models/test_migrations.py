"""A state of an earlier format becomes today's at load, and then needs no migration."""

import copy
import json
from pathlib import Path

import pytest

import fasttree as ft
from fasttree.models.store.file import _checksum
from fasttree.models.store.migrations import migrated
from fasttree.models.store.state import learned_state

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize(("folder", "unit"), [("format-1", "file"), ("format-2", "standard")])
@pytest.mark.parametrize("name", ["tree", "majority", "number"])
def test_what_an_earlier_release_left_unsaid_is_explicit(folder, unit, name):
    document = json.loads((SAVED / folder / f"{name}.json").read_text())
    untouched = copy.deepcopy(document)
    state = migrated(document, None)
    assert document == untouched  # its checksum is still to be checked
    assert state["settings"].get("positive") == (None if name == "number" else 1)
    model = ft.load_model(SAVED / folder / f"{name}.json")
    assert {(column.unit, column.is_checked) for column in model.columns_} == {(unit, False)}
    today = learned_state(model)
    for key in "columns", "file_style", "settings":
        assert migrated(today, None)[key] == today[key]


def test_version_1_reads_percentages_whole_and_checks_nothing(tmp_path):
    model = ft.DecisionTreeClassifier().fit({"share": [10, 30], "shop": ["1", "1"]}, ["a", "b"])
    ft.save_model(model, path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    known = ("name", "kind", "levels", "is_boolean")
    document["columns"] = [{key: column[key] for key in known} for column in document["columns"]]
    del document["settings"], document["file_style"]["target"]
    document["format_version"] = 1
    path.write_text(json.dumps(document | {"checksum": _checksum(document)}))
    (data := tmp_path / "new.csv").write_text("share,shop,y\n15%,1.0,a\n25%,1.0,b\n")
    for _ in "as it was saved", "saved again":
        model = ft.load_model(path)
        table = ft.read_table(data, like=model)
        assert table.X.column(0).tolist() == [15, 25]
        assert "never saw in 2 rows" in table.notes[-1]
        for X in table.X, ft.read_table(data).X, {"share": [15, 25], "shop": ["1", "1"]}:
            assert model.predict(X).tolist() == ["a", "b"]
        ft.save_model(model, path)
