"""How models and evaluations reach their notebook display, which lies in a layer above them."""

from importlib import import_module


def html_of(obj: object) -> str | None:
    """The HTML for `_repr_html_`, or None to make a notebook show the plain `repr`."""
    return import_module("fasttree.report.notebook").render(obj)
