"""However a model file is damaged, it is refused clearly or gives a model that works."""

import base64
import copy
import json
import tempfile
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

import fasttree as ft
from fasttree.models.store.file import _checksum
from tests.fuzz.tables import pick
from tests.fuzz.verdicts import Refused, refusing

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
VALUES = [
    *[None, True, False, -2, -1, 0, 1, 2, 3, 65_535, 2**31, 2**62, 2**63, -(2**63), 10**400],
    *[0.5, -0.0, 5e-324, 1.7e308, -1.7e308, float("nan"), float("inf"), "inf", "-inf", "nan"],
    *["", "\0", "\ud800", "numeric", "categorical", "date", "bool", "int8", "float32", "str", "cv"],
    *["DecisionTreeRegressor", "RandomForestClassifier", "ZeroRuleClassifier"],
    *[[], [[]], [[0, 1]], {}, {"number": "inf"}],
]
TOKENS = [b"", b"-", b"9", b"e999", b".5", b",", b'"', b"\\", b"[", b"]", b"}", b"\0", b"\xff"]


@cache
def sound_files():
    table = ft.read_table(PENGUINS, target="species")
    days = np.arange(len(table.X))
    mixed = {"day": days.astype("M8[D]"), 1: days % 7, "far": np.where(days % 3, days, np.inf)}
    models = [
        ft.DecisionTreeClassifier(prune="cv", class_weight={"Adelie": 2}).fit(table.X, table.y),
        ft.DecisionTreeClassifier(max_depth=2, categorical_features=[1]).fit(mixed, days % 7 > 2),
        ft.DecisionTreeClassifier().fit([[0], [1], [None]], [3, 5, 7]),
        ft.DecisionTreeRegressor(max_depth=3).fit(mixed, days // 99 + days % 3),
        ft.DecisionTreeRegressor(max_depth=3, prune="1se").fit(table.X, days),
        ft.DecisionTreeClassifier(max_depth=2, shrinkage=2, costs={(0, 1): 3}).fit(mixed, days % 2),
        ft.RandomForestClassifier(2, max_depth=2, class_weight="balanced_subsample").fit(
            table.X, table.y
        ),
        ft.RandomForestRegressor(2, max_depth=2, monotonic_cst={"far": 1}).fit(mixed, days),
        ft.RandomForestRegressor(2, max_depth=4, categorical_features=[1]).fit(mixed, days % 9),
        ft.ZeroRuleClassifier().fit(table.X, table.y),
        ft.ZeroRuleRegressor().fit(mixed, days),
    ]
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(index)) for index in range(len(models))]
        for model, path in zip(models, paths, strict=True):
            ft.save_model(model, path)
        return [path.read_bytes() for path in paths]


def try_case(seed):
    rng = np.random.default_rng(seed)
    content = pick(rng, sound_files())
    for damage in pick(rng, [[_edit_bytes], [_edit_field], [_edit_field], [_edit_field] * 3]):
        content = damage(rng, content)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        path.write_bytes(_with_new_checksum(content))
        try:
            with refusing(ValueError):
                model = ft.load_model(path)
        except Refused:
            return "refused"
        with refusing():
            X = _table_for(rng, model)
            ft.save_model(model, path)
            np.testing.assert_array_equal(ft.load_model(path).predict(X), model.predict(X))
    if hasattr(model, "apply"):
        with refusing(), np.errstate(all="ignore"):
            model.shap_values(X)
        _use_tree(rng, pick(rng, getattr(model, "estimators_", [model])), X)
    return "loaded and used"


def _use_tree(rng, model, X):
    with refusing():
        assert (model.tree_.children_left[model.apply(X)] == -1).all()
        assert model.get_depth() < model.get_n_leaves()
    views = [ft.export.text, ft.export.rules, ft.export.dot, ft.export.python, ft.export.sql]
    with suppress(Refused), refusing(ValueError):
        pick(rng, [*views, lambda model: str(ft.explain(model, X)[0])])(model)


def _table_for(rng, model):
    cells = {"numeric": [0, 1, 45, 210, -np.inf], "date": [np.datetime64("1970-06-01")]}
    return {
        column.name: [pick(rng, [None, *cells.get(column.kind, column.levels)]) for _ in range(20)]
        for column in model.columns_
    }


def _edit_bytes(rng, content):
    start = rng.integers(len(content))
    end = start + pick(rng, [0, 1, 1, 2, 30, len(content)])
    elsewhere = content[rng.integers(len(content)) :][:20]
    return content[:start] + pick(rng, [*TOKENS, elsewhere, rng.bytes(1)]) + content[end:]


def _edit_field(rng, content):
    part = document = json.loads(content)
    key = pick(rng, [*document, *sorted(document.keys() & {"tree", "trees"}) * 8])
    while isinstance(part[key], dict | list) and part[key] and rng.random() < 0.92:
        part = part[key]
        key = pick(rng, list(part) if isinstance(part, dict) else range(len(part)))
    siblings = list(part.values()) if isinstance(part, dict) else part
    chance = rng.random()
    if key == "zlib" and chance < 0.9:
        part[key] = _edit_packed(rng, part[key])
    elif chance < 0.08:
        del part[key]
    elif chance < 0.16 and isinstance(part, list):
        part.insert(key, part[key])
    elif chance < 0.35 and type(part[key]) is int:
        part[key] += pick(rng, [-1, 1])
    else:
        part[key] = copy.deepcopy(pick(rng, siblings if chance < 0.5 else VALUES))
    return json.dumps(document).encode()


def _edit_packed(rng, text):
    with suppress(ValueError, TypeError, zlib.error):
        content = bytearray(zlib.decompress(base64.b64decode(text)))
        content[rng.integers(len(content))] = pick(rng, [0, 1, 2, 127, 255])
        return base64.b64encode(zlib.compress(content)).decode()
    return text


def _with_new_checksum(content):
    """Else the checksum would hide what the other checks let through."""
    with suppress(ValueError, TypeError, AttributeError):
        document = json.loads(content)
        return json.dumps(document | {"checksum": _checksum(document)}).encode()
    return content
