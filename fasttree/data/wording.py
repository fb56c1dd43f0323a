"""Small pieces of one-line messages."""

from collections.abc import Iterable


def quoted(item: object, width: int = 40) -> str:
    """A name, cell or label as Python spells it, with long text cut short."""
    if isinstance(item, str):
        return repr(str(item) if len(item) <= width else item[: width - 3] + "...")
    return str(item)


def listed(items: Iterable[object], limit: int = 6) -> str:
    items = list(items)
    rest = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(map(quoted, items[:limit])) + rest


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
