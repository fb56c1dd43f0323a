"""Where a file has a model's columns and its target."""

import re
from collections import Counter
from collections.abc import Sequence

from fasttree._wording import counted, listed, option, quoted
from fasttree.io import checks
from fasttree.io.like import Schema
from fasttree.io.names import default_name, find, match, nearest
from fasttree.io.source import Source
from fasttree.schema.columns import Column
from fasttree.schema.file_column import tidy
from fasttree.schema.spellings import is_value

_POSITIONAL = re.compile(r"(?:column|x)\d+")  # the names of columns that came without any


def settle_header(source: Source, columns: Sequence[Column]) -> None:
    """The model's names and levels tell a header from data, even in a file of one line."""
    if source.typed or source.options.header is not None or source.options.skip_after_header:
        return
    own = source.first_row[: len(source.first_row) - source.n_key_columns]
    first = {tidy(cell).casefold() for cell in own}
    names = {tidy(str(column.name)).casefold() for column in columns}
    levels = {str(level).casefold() for column in columns for level in column.levels}
    if names <= first or any(not is_value(name) for name in names & first - levels):
        source.header = True
    elif first & levels or any(map(is_value, first)):
        source.header = False


def find_features(
    source: Source, columns: Sequence[Column], ignored: list[int], trained_target: str | None
) -> list[int]:
    """The index in the file of each of the model's columns."""
    wanted = [str(column.name) for column in columns]
    names = source.names
    free = [index for index in range(len(names)) if index not in ignored]
    free = [index for index in free if index not in source.index_columns]
    has_names = any(source.titles)
    was_unnamed = all(_POSITIONAL.fullmatch(name) or name.isdecimal() for name in wanted)
    if not has_names and trained_target and was_unnamed:
        # Without the target, the columns after it have moved up by one.
        layout_names = [default_name(index) for index in range(len(names) + 1)]
        if trained_target in layout_names and layout_names[-1] in wanted:
            names = [name for name in layout_names if name != trained_target]
    place_of = {name: place for place, name in enumerate(names)}
    found = [place_of[name] if name in place_of else match(name, names) for name in wanted]
    by_position = len(free) == len(wanted) and (was_unnamed or not has_names)
    if by_position and (None in found or not has_names):
        source.notes.append("Matched the columns by position, for want of names.")
        return free
    absent = [name for name, index in zip(wanted, found, strict=True) if index is None]
    if absent and len(names) == 1 and len(wanted) > 1:
        top = quoted(source.first_row[0])
        raise ValueError(
            f"the model needs {len(wanted):,} columns, but found only {top}; see {option('sep')} "
            f"(which takes 'whitespace' too), and {option('skip')} for lines above the table"
        )
    if absent and (was_unnamed or not has_names):
        raise ValueError(
            f"the model needs {counted(len(wanted), 'column')}, and the file's {len(free)} cannot "
            f"be matched by name; name them with {option('names')}, pass over others with "
            f"{option('drop')}, or see {option('sep')}"
        )
    if absent:
        hint = nearest(absent[0], names, taken=wanted)
        if len(names) == 1 or 2 * source.titles.count("") >= len(names):
            hint = f"see {option('sep')}, and {option('skip')} for lines above the header"
        raise ValueError(f"the file lacks {listed(absent)}, which the model needs; {hint}")
    counts = Counter(found)
    for name, index in zip(wanted, found, strict=True):
        if counts[index] > 1:
            raise ValueError(f"the file has no column of its own for {quoted(name)}; mind the case")
    return [index for index in found if index is not None]


def find_target(source: Source, schema: Schema, ignored: list[int]) -> int | None:
    """None for a file with no labels, unless the `target` was asked for."""
    names, features = source.names, [str(column.name) for column in schema.columns]
    if (target := source.options.target) is not None:
        try:
            return find(target, names)
        except ValueError as error:
            raise ValueError(
                f"the table lacks its target (see {option('target')}): {error}"
            ) from None
    free = [index for index in range(len(names)) if index not in ignored]
    has_moved = not any(source.titles) and default_name(len(names)) in features
    if has_moved or len(set(free) - set(source.index_columns)) == len(features):
        return None
    if schema.target_name is not None:
        return match(schema.target_name, names)
    last = checks.default_target(source, free)
    return None if any(source.titles) and match(names[last], features) is not None else last
