"""The templates, which escape every value, and the tables that they show."""

from dataclasses import dataclass
from typing import Any

import jinja2

from fasttree.export import spelling

Lines = list[list[str]]  # a table's cells, with the header first

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["plain"] = spelling.plain


@dataclass(frozen=True)
class TitledTable:
    heading: str
    lines: Lines
    remark: str = ""


def fill(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(values)
