"""The colours that DOT, the pictures and the report share."""

from fasttree.export import spelling
from fasttree.export.outline import Outline

# Okabe and Ito's colour-blind-safe set, then five from Paul Tol's muted one.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"),
    *("#332288", "#882255", "#999933", "#44aa99", "#000000"),
)
BLUE, ORANGE = COLOURS[:2]
GREY = "#999999"
INK = "#222222"
_MOST_IN_KEY = 36


def class_colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def tint(colour: str, strength: float) -> str:
    """The colour mixed with white; strength 1 leaves it as it is."""
    return "#" + bytes(round(255 - (255 - c) * strength) for c in bytes.fromhex(colour[1:])).hex()


def node_fill(outline: Outline, node: int) -> str:
    """A pale background: the predicted class's colour, or a blue that deepens with the mean."""
    if outline.classes:
        return tint(class_colour(int(outline.tree.heaviest_class[node])), 0.2)
    return tint(BLUE, 0.04 + 0.45 * outline.height(node))


def bar(outline: Outline, node: int) -> list[tuple[str, float]]:
    """The colours and lengths of a node's bar: its classes' shares, or the height of its mean."""
    if outline.classes:
        return [(class_colour(k), share) for k, share in enumerate(outline.shares(node)) if share]
    return [(BLUE, outline.height(node)), (tint(GREY, 0.4), 1 - outline.height(node))]


def key(outline: Outline) -> list[tuple[str, str]]:
    """The colours of the bars, and what each means."""
    if not outline.classes:
        target = spelling.brief(outline.target_name or "target")
        return [(BLUE, f"mean {target}, from lowest to highest")]
    listed = outline.classes[:_MOST_IN_KEY]
    entries = [(class_colour(k), spelling.brief(label)) for k, label in enumerate(listed)]
    more = len(outline.classes) - len(listed)
    return [*entries, ("none", f"and {more:,} more")] if more else entries
