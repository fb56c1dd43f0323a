"""What `fit`, `evaluate` and `compare` start with."""

from collections.abc import Callable, Sequence
from typing import Any

from fasttree.cli import forest_flags
from fasttree.cli.loading import start_cluster, tell_read
from fasttree.cli.model_flags import for_task, in_memory_settings
from fasttree.export.descriptions import describe_aims
from fasttree.workflow.dataset import Dataset
from fasttree.workflow.estimators import TASK_OF_CRITERION, default_tree
from fasttree.workflow.objective import read_objective


class Training:
    """DATA, read as the `flags` say, and the `models` that they describe: a tree, and any forest.

    `in_memory_flags` and `sends_splits` are as for `start_cluster`. The forest also takes the
    tree's settings in `borrowed`.
    """

    def __init__(
        self,
        flags: dict[str, Any],
        tell: Callable[[str], None],
        in_memory_flags: dict[str, Any],
        sends_splits: bool = False,
        extra: Sequence[str] = (),
        **borrowed: Any,
    ) -> None:
        data, roles = flags["data"], flags["roles"]
        settings, forest = flags["settings"], flags["forest"]
        own = {"--forest-with kind=oblique": forest.get("forest_with", {}).get("kind") == "oblique"}
        in_memory_flags = own | in_memory_settings(settings) | in_memory_flags
        paths = [data, flags.get("method", {}).get("test")]
        is_partitioned = start_cluster(
            flags["cluster"], settings.get("n_jobs"), paths, in_memory_flags, sends_splits
        )
        if TASK_OF_CRITERION.get(settings.get("criterion")) == "regression":
            roles = {"task": "regression"} | roles  # or small counts would be taken for classes
        self.dataset = Dataset(
            data, is_partitioned=is_partitioned, extra=extra, **roles, **flags["reading"]
        )
        tell_read(self.dataset.table, tell)
        self.objective = read_objective(self.dataset, **flags["objective"])
        self.models = {"tree": (tree := self.make_tree(settings))}
        for line in describe_aims(tree, flags["objective"].get("threshold")):
            tell(line)
        if forest:
            self.models["forest"] = forest_flags.make_forest(tree, forest, **borrowed)
            tell(forest_flags.describe_forest(self.models["forest"]))

    def make_tree(self, settings: dict[str, Any]) -> Any:
        positive, costs = self.objective["positive"], self.objective["costs"]
        table = self.dataset.table
        cause = "the target was read as classes; if it holds numbers, add --task regression"
        return default_tree(table, positive, costs, **for_task(settings, table.task, cause))
