"""A tree or a forest as one SQL expression."""

import re
from collections import defaultdict
from typing import Any

from fasttree._wording import option, quoted
from fasttree.export.dialects import DIALECTS
from fasttree.export.dialects.base import SqlDialect
from fasttree.export.outline import Outline
from fasttree.export.outputs import OutputKind, leaf_outputs, positive_index
from fasttree.export.sql_forest import forest_sql
from fasttree.export.sql_trees import TreeWriter


def sql(
    model: Any, dialect: str = "duckdb", output: OutputKind = "label", *, positive: Any = None
) -> str:
    """Writes a tree or a forest as one SQL expression, which gives the model's own answers.

    A missing value is NULL or NaN, and a date without a zone counts as UTC. The deeper child of a
    split continues its parent's CASE, so n leaves nest at most log2(n) deep. Where the database
    allows less, the deepest tests are joined by AND.

    Parameters
    ----------
    model : tree or forest
        A fitted tree, or a random forest or extra trees of up to 200 trees and 20,000 leaves in
        all (5,000 for Spark). For the label among more than two classes, the leaves count once
        for each class.
    dialect : str, default="duckdb"
        "duckdb", "sqlite", "postgres", "mysql" (also for MariaDB), "sqlserver", "bigquery",
        "snowflake" or "spark".
    output : {"label", "probability", "leaf"}, default="label"
        What `predict` gives, the probability of the class `positive`, or a tree's `apply`.
    positive : label, default=None
        For "probability". None takes the model's `positive_`, or the last of more than two classes.

    Returns
    -------
    str

    Raises
    ------
    ValueError
        If the database could not give the model's answers, or take so long a statement. The
        message names the remedy.

    Examples
    --------
    >>> import fasttree as ft
    >>> model = ft.DecisionTreeClassifier().fit({"age": [10, 20, 60]}, ["fell", "fell", "keep"])
    >>> print(ft.export.sql(model))
    CASE
      WHEN NULLIF(CAST("age" AS DOUBLE), 'NaN') > 40.0e0 THEN 'keep'
      ELSE 'fell'
    END
    """
    if dialect not in DIALECTS:
        raise ValueError(f"dialect must be one of {', '.join(DIALECTS)}, not {dialect!r}")
    outline = Outline(model)
    index = positive_index(outline, output, positive)
    _check_names(outline, DIALECTS[dialect], dialect)
    if dialect == "duckdb":
        _check_header(outline)
    writer = TreeWriter(outline, dialect)
    if outline.is_forest:
        return writer.checked(forest_sql(outline, writer, output, index))
    (tree,) = outline.trees()
    expression = writer.case(tree, leaf_outputs(tree, output, index), writer.guards)
    is_float = output == "probability" or (output == "label" and not outline.classes)
    return writer.checked(writer.spell.as_double(expression) if is_float else expression)


def _check_names(outline: Outline, spell: SqlDialect, dialect: str) -> None:
    alike = defaultdict(list)
    for column in outline.columns:
        alike[spell.identity(str(column.name))].append(column.name)
    for feature in outline.used_features:
        first, *others = alike[spell.identity(str(outline.columns[feature].name))]
        if others:
            raise ValueError(
                f"{dialect} cannot tell the columns {first!r} and {others[0]!r} apart: rename one"
            )


def _check_header(outline: Outline) -> None:
    """We count a file's unnamed columns from 1 and DuckDB from 0, so SQL would read the next one.

    DuckDB's names cannot be written instead: their padding depends on the width of the file.
    """
    names = list(map(str, outline.columns.names))
    made_up = {name for name in names if re.fullmatch(r"column\d+", name)}
    target = outline.target_name or "column1"
    is_users_series = "column0" in made_up or (
        len(made_up) == len(names) and not re.fullmatch(r"column\d+", target)
    )
    used = [names[feature] for feature in outline.used_features if names[feature] in made_up]
    if outline.columns.file_style.sep and used and not is_users_series:
        raise ValueError(
            f"{quoted(used[0])} is our name for a column without a header, and DuckDB gives it to "
            f"the next one: give the columns other names, with {option('names')}, and fit again"
        )
