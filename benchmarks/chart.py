"""Draws the docs' chart: `python benchmarks/chart.py RATIOS.json OUT.png`."""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

ROWS = {
    "Entropy fit, depth 10, one thread": ("depth 10", "#0072B2"),
    "Entropy fit, fully grown, one thread": ("fully grown", "#E69F00"),
}
BAR = 0.4


def draw(results):
    figure = Figure(figsize=(7.5, 3.8), layout="constrained")
    ax = figure.subplots()
    for place, (row, (label, colour)) in enumerate(ROWS.items()):
        ratios = {r["case"]: r["peer"] / r["ours"] for r in results if r["row"] == row}
        places = [i + (place - 0.5) * BAR for i in range(len(ratios))]
        bars = ax.barh(places, list(ratios.values()), BAR, color=colour, label=label)
        ax.bar_label(bars, fmt="%.0f", padding=3)
        ax.set_yticks(range(len(ratios)), list(ratios))
    ax.invert_yaxis()
    ax.margins(x=0.08)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_xlabel("scikit-learn's time over fasttree's: entropy fit, one thread")
    ax.legend(frameon=False, loc="lower right")
    return figure


if __name__ == "__main__":
    draw(json.loads(Path(sys.argv[1]).read_text())).savefig(sys.argv[2], dpi=110)
