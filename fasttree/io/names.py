"""Naming columns, and finding the ones that a user means."""

import difflib
import operator
from collections.abc import Sequence
from typing import Any

from fasttree._wording import listed, quoted
from fasttree.io.options import Reference, several
from fasttree.schema.file_column import tidy


def default_name(index: int) -> str:
    return f"column{index + 1}"


def unique_names(titles: Sequence[str]) -> list[str]:
    """Name the unnamed columns by position, and number the repeats of a name."""
    names: dict[str, None] = {}
    taken = set(titles)
    for index, title in enumerate(titles):
        name = stem = title or default_name(index)
        copy = 1
        while name in names or (name != title and name in taken):
            copy += 1
            name = f"{stem}_{copy}"
        names[name] = None
    return list(names)


def match(name: str, names: Sequence[str]) -> int | None:
    """The index of a name. Letter case matters only where it tells two columns apart."""
    if name in names:
        return names.index(name)
    wanted = tidy(name).casefold()
    found = [index for index, other in enumerate(names) if tidy(other).casefold() == wanted]
    if len(found) > 1:
        raise ValueError(f"{quoted(name)} could be any of {listed(names[i] for i in found)}")
    return found[0] if found else None


def nearest(name: str, names: Sequence[str], taken: Sequence[str] = ()) -> str:
    """A hint at what was meant by `name`, which cannot be one of `taken`."""
    folded = {other.casefold(): other for other in names if other not in taken}
    near = difflib.get_close_matches(name.casefold(), folded)
    if near:
        return f"did you mean {' or '.join(quoted(folded[other]) for other in near)}?"
    return f"the columns are {listed(names, 10)}"


def find(reference: Reference, names: Sequence[str]) -> int:
    """The index that an int gives from 0, or that text gives as a name or a number from 1."""
    if not isinstance(reference, str):
        index = operator.index(reference)
        if -len(names) <= index < len(names):
            return index % len(names)
        raise ValueError(f"there is no column at index {index}: the table has {len(names)}")
    found = match(reference, names)
    if found is not None:
        return found
    if not reference.strip().isdecimal():
        raise ValueError(f"there is no column {quoted(reference)}; {nearest(reference, names)}")
    if not 1 <= int(reference) <= len(names):
        raise ValueError(f"there is no column {reference}: they run from 1 to {len(names)}")
    return int(reference) - 1


def find_all(references: Any, names: Sequence[str]) -> list[int]:
    """Like `find`; text that is no column's name may list several, with commas between them."""
    found: list[int] = []
    for reference in several(references):
        is_list = isinstance(reference, str) and match(reference, names) is None
        found += [find(part, names) for part in (reference.split(",") if is_list else [reference])]
    return list(dict.fromkeys(found))
