"""Whole fits with the portable 128-bit code, which Arm takes, against the same fits with AVX2."""

import pytest

import fasttree as ft
from benchmarks.tables import SIX_SETS
from fasttree.tree.training import SIMD_LEVELS


@pytest.mark.skipif("avx2" not in SIMD_LEVELS, reason="this CPU has no AVX2")
@pytest.mark.parametrize("name", SIX_SETS)
@pytest.mark.parametrize("max_depth", [10, None])
def test_portable_against_avx2(name, max_depth, table, race, monkeypatch):
    def fit(simd_level):
        monkeypatch.setenv("FASTTREE_CPU", simd_level)
        ft.DecisionTreeClassifier(max_depth=max_depth, n_jobs=1).fit(*table)

    race(
        f"Portable code, {'depth 10' if max_depth else 'fully grown'}",
        name,
        lambda: fit("portable"),
        lambda: fit("avx2"),
        peer_name="AVX2",
        target="at least 0.71",
    )
