"""The file holds results that release 0.1.0 made on 24 random rows, with the scores it gave."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest

import fasttree as ft

SAVED = Path(__file__).parent / "saved" / "results-0.1.0.pickle"


@pytest.mark.parametrize("name", ["comparison", "time", "bootstrap", "hold_out"])
def test_an_old_result_opens_whole(name):
    results, scores, _ = pickle.loads(SAVED.read_bytes())
    for result in (results[name], copy.deepcopy(results[name])):
        for algorithm, metrics in result.to_dict()["results"].items():
            for metric, found in metrics.items():
                for key, value in found.items():
                    assert value == pytest.approx(scores[name][algorithm][metric][key])
        evaluation = result["tree"] if name == "comparison" else result
        assert evaluation.verdict in repr(result)
        assert evaluation.baseline.baseline is evaluation.baseline
        assert np.isfinite([evaluation.pooled(metric) for metric in evaluation.scores]).all()


def test_the_other_public_objects_open():
    metric, *resamplings, difference, error, _ = pickle.loads(SAVED.read_bytes())[2]
    assert metric == ft.Metric(np.array_equal, name="own")
    assert resamplings == [
        ft.KFold(3),
        ft.HoldOut(),
        ft.LeaveOneOut(),
        ft.Bootstrap(),
        ft.TimeSplit(),
    ]
    assert difference.method == "McNemar's exact test"
    assert isinstance(error, ft.AlgorithmError)
