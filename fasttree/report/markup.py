"""The templates, which escape every value."""

from functools import cache
from typing import Any

from fasttree.export import spelling


@cache
def _environment() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["plain"] = spelling.plain
    return environment


def fill(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)
