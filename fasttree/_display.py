"""The notebook display of models and evaluations.

It is drawn by a higher layer, so this is the one upward import, which pyproject.toml declares.
"""


def html_of(obj: object) -> str | None:
    """The HTML for `_repr_html_`, or None to make a notebook show the plain `repr`."""
    from fasttree.report.notebook import render

    return render(obj)
