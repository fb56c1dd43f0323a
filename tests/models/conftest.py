from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture
def penguins():
    """Numbers, text and missing values, and the species."""
    frame = pd.read_csv(Path(__file__).parents[2] / "examples" / "penguins.csv")
    return frame, frame.pop("species")
