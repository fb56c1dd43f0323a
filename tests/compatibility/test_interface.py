"""Whatever the first release offered is still there, and means the same."""

import json
from pathlib import Path

import pytest

import fasttree as ft
from fasttree.cli import entry
from tests.compatibility import interface

RELEASE = json.loads(Path(__file__).with_name("release-0.1.0.json").read_text(encoding="utf-8"))
VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def test_each_name_exists():
    """A property may have become a plain attribute, which only an instance shows."""
    of_instances = {
        f"{name}.{attribute}"
        for name, value in interface.result_attributes().items()
        for attribute in vars(value)
    }
    assert RELEASE["names"].keys() - interface.public_objects().keys() - of_instances == set()


def test_results_keep_their_attributes():
    objects = interface.result_attributes()
    lost = [
        f"{name}.{attribute}"
        for name, attributes in RELEASE["attributes"].items()
        for attribute in attributes
        if not hasattr(objects[name], attribute)
    ]
    assert lost == []


def positional(parameters):
    return [name for name, (kind, _) in parameters.items() if kind.startswith("POSITIONAL")]


def broken_calls(before, now):
    """How a call that suited the parameters `before` could fail or differ `now`."""
    if positional(now)[: len(positional(before))] != positional(before):
        yield "the positional parameters have moved"
    for name, (kind, default) in before.items():
        if kind not in VARIADIC and name not in now:
            yield f"{name} is gone"
        elif default is not None and now[name][1] != default:
            yield f"{name} was {default} by default, and is {now[name][1]}"
    for name, (kind, default) in now.items():
        if name not in before and kind not in VARIADIC and default is None:
            yield f"{name} is new and has no default"


def test_each_call_still_suits_its_signature():
    objects = interface.public_objects()
    made_by_fasttree = ("Comparison", "Evaluation", "Table", "export.Explanation")
    faults = [
        f"{name}: {fault}"
        for name, before in RELEASE["names"].items()
        if before is not None and name not in made_by_fasttree
        for fault in broken_calls(before, interface.parameters_of(objects[name]))
    ]
    assert faults == [
        "Metric: greater_is_better was True by default, and is None",
        "Metric: needs_proba was False by default, and is None",
    ]


def test_a_metric_of_ones_own_keeps_its_defaults():
    """None differs from them only for scikit-learn's functions, which they scored wrongly."""
    metric = ft.Metric(lambda actual, predicted: 0.0)
    assert (metric.greater_is_better, metric.needs_proba) == (True, False)


@pytest.mark.parametrize("name", RELEASE["commands"])
def test_each_flag_takes_what_it_took(name):
    before, now = RELEASE["commands"][name], interface.flags_of(entry.fasttree.commands[name])
    assert now["arguments"] == before["arguments"]
    for spelling, old in before["flags"].items():
        new = now["flags"][spelling]
        assert new["takes_value"] == old["takes_value"], spelling
        assert new["repeatable"] >= old["repeatable"], spelling
        assert set(new["choices"] or old["choices"]) >= set(old["choices"]), spelling
    for spelling, new in now["flags"].items():
        assert not new["required"] or before["flags"][spelling]["required"], spelling


@pytest.mark.parametrize("flags", RELEASE["json_keys"])
def test_json_keeps_its_keys(flags):
    assert set(interface.keys_in(interface.evaluate(flags))) >= set(RELEASE["json_keys"][flags])


@pytest.mark.parametrize("flags", RELEASE["scores"])
def test_the_same_flags_give_the_same_scores(flags):
    expected = {name: pytest.approx(each) for name, each in RELEASE["scores"][flags].items()}
    assert interface.scores_in(interface.evaluate(flags)) == expected
