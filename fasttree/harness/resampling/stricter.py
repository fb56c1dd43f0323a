"""The second test, for rows that a model could look up from their neighbours."""

import numpy as np

from fasttree._arrays import in_memory, is_ascending, repeated
from fasttree._wording import counted, option, quoted
from fasttree.harness.checks.order import Neighbours, find_neighbours, time_column
from fasttree.harness.checks.ties import TiedRows
from fasttree.partitioned.cells import TypedColumns
from fasttree.schema.target import Target
from fasttree.schema.vectors import as_moments
from fasttree.splits import distant
from fasttree.splits.periods import forward_splits, with_periods
from fasttree.splits.plan import Plan, Scheme
from fasttree.splits.rules import FoldRules


def stricter_plan(
    features: TypedColumns, target: Target, ties: TiedRows, main: Plan
) -> Plan | None:
    """Splits that keep the tested rows far from the training rows, if `main` does not."""
    n_rows = len(target.values)
    rows = ties.first_rows(target)
    if dated := time_column(features, target, rows):
        column, cells = features.columns[dated[0]], dated[1]
        if not is_ascending(cells):
            purpose = f"the stricter test by {quoted(column.name)}, which the rows do not follow,"
            cells = in_memory(cells, f"{purpose} unless {option('independent', True)} skips it,")
        rules = FoldRules(is_forward=True, times=cells)
        splits = list(forward_splits(target.all_rows(), distant.N_SPLITS, rules))
        description = f"{counted(len(splits), 'forward time split')} by {quoted(column.name)}"
        times = cells.clip(cells[cells > -np.inf].min())
        times = as_moments(times) if column.kind == "date" else times
        plan = with_periods(Plan(splits, Scheme.TIME, description), times)
    elif (neighbours := find_neighbours(features, target, rows)) is not Neighbours.UNRELATED:
        in_class = neighbours is Neighbours.ALIKE_IN_CLASS
        strata = target.values if in_class else repeated(np.zeros((), np.uint8), target.values)
        n_stretches = 1 if in_class else distant.N_STRETCHES
        whose, n_blocks = "each class's" if in_class else "the", distant.N_SPLITS * n_stretches
        plan = Plan(
            distant.blocks(strata, main.rules, n_stretches),
            Scheme.BLOCKS,
            f"{whose} rows held out in {n_blocks} blocks, as neighbours are alike",
            stretches_per_split=n_stretches,
            tested_on="on distant rows",
        )
    elif ties.others:
        (name, entities), groups = ties.others, ties.groups
        if groups is None or distant.are_inside(groups, entities):
            groups = entities
        plan = Plan(
            distant.crossed(groups, entities),
            Scheme.BLOCKS,
            f"{distant.N_SPLITS} splits that keep the rows of each {name} together",
            rules=FoldRules(groups=groups),
            tested_on=f"on rows of a new {name}",
        )
    else:
        return None
    return distant.within_budget(plan, main, n_rows)
