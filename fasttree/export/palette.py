"""The colours that DOT, the pictures and the report share."""

import numpy as np

from fasttree.export import settings, spelling
from fasttree.export.outline import TreeOutline

# Okabe and Ito's colour-blind-safe set, then five from Paul Tol's muted one.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#882255", "#999933", "#44aa99", "#000000"),
)
BLUE, ORANGE, GREEN = COLOURS[:3]
GREY = "#999999"
_REST = "#d6d6d6"
INK = "#222222"
_MAX_IN_KEY = 36
_MAX_IN_BAR = 12


def class_colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white; strength 1 leaves it as it is."""
    return "#" + bytes(round(255 - (255 - c) * strength) for c in bytes.fromhex(colour[1:])).hex()


def node_fill(outline: TreeOutline, node: int) -> str:
    """A pale background: the predicted class's colour, or a blue that deepens with the mean."""
    if outline.classes:
        return tint(class_colour(outline.class_index(node)), 0.2)
    return tint(BLUE, 0.04 + 0.45 * outline.height(node))


def bar(outline: TreeOutline, node: int) -> list[tuple[str, float]]:
    """The colours and lengths of a node's bar: its classes' shares, or the height of its mean."""
    if not outline.classes:
        return [(BLUE, outline.height(node)), (_REST, 1 - outline.height(node))]
    shares = outline.shares(node)
    present = shares.nonzero()[0]
    shown = np.sort(present[np.argsort(-shares[present], kind="stable")[:_MAX_IN_BAR]])
    parts = [(class_colour(k), float(shares[k])) for k in shown.tolist()]
    return parts if len(shown) == len(present) else [*parts, (_REST, 1 - shares[shown].sum())]


def key(outline: TreeOutline) -> list[tuple[str, str]]:
    """The colours of the bars, and what each means."""
    if not outline.classes:
        target = spelling.brief(outline.target_name or "target")
        average = settings.average(outline.values.settings)
        return [(BLUE, f"{average} {target}, from lowest to highest")]
    listed = outline.classes[:_MAX_IN_KEY]
    entries = [(class_colour(k), spelling.brief(label)) for k, label in enumerate(listed)]
    more = len(outline.classes) - len(listed)
    return [*entries, ("none", f"and {more:,} more")] if more else entries
