"""What the exports that run return: the prediction, one class's probability, or the leaf."""

from collections.abc import Iterator
from typing import Any, Literal, get_args

import numpy as np

from fasttree._types import Floats
from fasttree._wording import listed, quoted
from fasttree.export.outline import Outline, TreeOutline

OutputKind = Literal["label", "probability", "leaf"]


def positive_index(outline: Outline, output: str, positive: Any) -> int:
    """Checks the two arguments, and gives the index of the class whose probability is wanted."""
    if output not in get_args(OutputKind):
        raise ValueError(f"output must be 'label', 'probability' or 'leaf', not {output!r}")
    if output == "probability" and not outline.classes:
        raise ValueError("a probability needs classes, but this is a regression model")
    if positive is None:
        own: int | None = outline.model.settings_.positive
        return len(outline.classes) - 1 if own is None else own
    if output != "probability":
        raise ValueError("positive chooses the class for output='probability'")
    if positive not in outline.classes:
        raise ValueError(
            f"positive is {quoted(positive)}, but the classes are {listed(outline.classes)}"
        )
    return outline.classes.index(positive)


def leaf_values(tree: TreeOutline) -> Iterator[Floats]:
    """Each leaf's probabilities or its one number, a few leaves at a time: classes may be many."""
    leaves = tree.tree.leaf_nodes
    if tree.classes:
        yield from (values for _, values in tree.values.probability_pieces(leaves))
    else:
        yield tree.values.predictions[leaves, np.newaxis]


def leaf_outputs(tree: TreeOutline, output: OutputKind, positive: int) -> dict[int, Any]:
    """What a single tree returns, by leaf: a value, or the `Sum` of a formula."""
    leaves = tree.tree.leaf_nodes.tolist()
    if output == "probability":
        results = [p for part in leaf_values(tree) for p in part[:, positive].tolist()]
    else:
        results = leaves if output == "leaf" else list(map(tree.prediction, leaves))
    return dict(zip(leaves, results, strict=True))
