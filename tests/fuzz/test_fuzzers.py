"""The fuzzers' first cases. `make fuzz` runs them for longer."""

import pytest

from tests.fuzz import inputs, model_file


@pytest.mark.fuzz
@pytest.mark.parametrize("fuzzer", [inputs, model_file], ids=["inputs", "model_file"])
def test_each_case_is_refused_clearly_or_works(fuzzer):
    outcomes = [fuzzer.try_case(seed) for seed in range(300)]
    assert 30 < outcomes.count("refused") < 285  # else the cases would test only one side
