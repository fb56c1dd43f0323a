"""Trees as CASE expressions, within a database's limits on nesting and size."""

from collections.abc import Mapping, Sequence

from fasttree._wording import names_flags, option, quoted
from fasttree.export.chains import steps
from fasttree.export.conditions import Condition
from fasttree.export.dialects import DIALECTS
from fasttree.export.inputs import inputs_of
from fasttree.export.outline import Outline, TreeOutline
from fasttree.export.sql_columns import SqlColumn
from fasttree.export.sums import Sum
from fasttree.schema.columns import Level

# What each takes of a parser's stack beyond a test of its columns, in nested CASE expressions.
_SUM_NESTING, _FORMULA_NESTING, _FOREST_NESTING = 2, 3, 2


def fewer_leaves(outline: Outline, n_leaves: object = "N") -> str:
    """What to set for smaller trees."""
    if not names_flags():
        return f"max_leaf_nodes={n_leaves}"
    if outline.is_forest:
        return option("forest_with", f"max-leaf-nodes={n_leaves}")
    return option("max_leaf_nodes", n_leaves)


class TreeWriter:
    """Writes the trees of one expression."""

    def __init__(self, outline: Outline, dialect: str) -> None:
        self.outline, self.dialect, self.spell = outline, dialect, DIALECTS[dialect]
        inputs = inputs_of(outline, "DuckDB" if dialect == "duckdb" else None)
        self.columns = {feature: SqlColumn(each, self.spell) for feature, each in inputs.items()}
        self.guards = [f"  {guard}" for each in self.columns.values() if (guard := each.guard())]
        self._size = 0  # so far, by which a huge model is refused before all of it is written

    def case(
        self, tree: TreeOutline, results: Mapping[int, Level | Sum], first: Sequence[str] = ()
    ) -> str:
        """Down to the nodes that have `results`. The branches in `first` come before its own.

        At the deepest level allowed, a chain is not nested. Its test joins each of its own:

            WHEN a THEN CASE WHEN b THEN 1 ELSE 2 END    becomes    WHEN a AND b THEN 1
                                                                    WHEN a THEN 2
        """
        if 0 in results and not first:
            return self._result(results[0])
        deepest, lines = self._deepest_level(tree), ["CASE", *first]
        tests: list[str] = []
        for step in steps(tree, results):
            level = min(step.level, deepest)
            tests[step.level - level :] = [self._test(step.condition)] if step.condition else []
            if step.opens_chain and level == deepest:
                continue
            indent, result = "  " * level, self._result(results.get(step.node))
            branch = f"WHEN {' AND '.join(tests)} THEN" if tests else "ELSE"
            lines.append(f"{indent}  {branch} {result}" + ("" if tests else f"\n{indent}END"))
            self._size += self.spell.size(lines[-1])
            self._check_size(self._size)
        return "\n".join(lines)

    def checked(self, expression: str) -> str:
        self._check_size(self.spell.size(expression))
        return expression

    def _check_size(self, size: int) -> None:
        if size > self.spell.max_size:
            raise ValueError(
                f"this model's SQL has more than the {self.spell.max_size:,} "
                f"{self.spell.size_unit} that a query for {self.dialect} has room for: fit it with "
                f"fewer leaves ({fewer_leaves(self.outline)}), or export to Python or ONNX"
            )

    def _deepest_level(self, tree: TreeOutline) -> int:
        taken = _FORMULA_NESTING if tree.tree.formulas else _SUM_NESTING * bool(tree.tree.sums)
        taken += _FOREST_NESTING * self.outline.is_forest
        room = self.spell.max_nesting - 1 - taken
        for column in self.columns.values():
            if column.nesting > room:
                raise ValueError(
                    f"reading column {quoted(column.source.column.name)} needs more nested "
                    f"expressions than {self.dialect} can parse: tidy it, so that it needs fewer "
                    f"marks in {option('missing')}, and fit again"
                )
        return room - max((column.nesting for column in self.columns.values()), default=0)

    def _test(self, condition: Condition) -> str:
        """No comparison is true of a missing value, so its negation takes them."""
        if condition.sum:
            comparison = self.spell.comparison(True, condition.threshold.value)
            test = f"{self._sum(condition.sum)} {comparison}"
        else:
            test = self.columns[condition.feature].test(condition)
        return self.spell.is_not_true.format(test) if condition.takes_missing else test

    def _result(self, result: Level | Sum | None) -> str:
        if result is None:
            return "CASE"
        return self._sum(result) if isinstance(result, Sum) else self.spell.literal(result)

    def _sum(self, terms: Sum) -> str:
        return terms.written(
            lambda term: self.columns[term.feature].operand(term),
            self.spell.literal,
            self.spell.held,
        )
