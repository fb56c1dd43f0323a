"""The checks on rows find on partitions what they find in memory."""

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from tests.harness.dependent_tables import copies, dated, slow_noise, visits
from tests.partitioned.conftest import partitioned

TABLES = {
    "each 'patient_id'": lambda rng: visits(rng, 40, 8),
    "copies of a row": lambda rng: copies(rng, 200, 320),
    "neighbours": lambda rng: slow_noise(rng, 320, as_classes=True),
    "forward time splits": lambda rng: (dated(rng.random((320, 2)), 4), rng.random(320) < 0.5),
}


@pytest.mark.parametrize("found", TABLES)
def test_the_splits_are_those_in_memory(found, client):
    X, y = TABLES[found](np.random.default_rng(0))
    frame = pd.DataFrame(X).rename(columns=str).assign(y=y)
    table, tree = partitioned(frame, [100]), ft.DecisionTreeClassifier(max_depth=2)
    local, remote = (
        ft.evaluate(tree, each.drop(columns="y"), each["y"], resampling=ft.KFold(2))
        for each in (frame, table)
    )
    assert found in remote.report()
    assert remote.report() == local.report()
