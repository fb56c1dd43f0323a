"""What `evaluate` and `compare` share: their tables, their models, and the run."""

import os
from typing import Any

import click

import fasttree as ft
from fasttree.cli import forest_flags, model_flags
from fasttree.cli.loading import start_cluster, tell_read
from fasttree.cli.methods import splitting_keywords
from fasttree.cli.results import Output
from fasttree.export.descriptions import describe_aims
from fasttree.workflow.dataset import Dataset
from fasttree.workflow.estimators import default_tree
from fasttree.workflow.objective import read_objective


class EvaluationCommand:
    """`in_memory_flags` are the command's own flags that do not work on partitions."""

    def __init__(
        self,
        data: str,
        reading: dict[str, Any],
        roles: dict[str, str],
        method: dict[str, Any],
        objective: dict[str, Any],
        settings: dict[str, Any],
        forest: dict[str, Any],
        output: dict[str, Any],
        cluster: dict[str, str],
        in_memory_flags: dict[str, Any],
    ) -> None:
        test, self._n_jobs = method.get("test"), settings.get("n_jobs")
        self.output = Output(output, data, test or data)
        model_flags.check_settings(settings, forest, objective)
        if data == test == "-":
            raise click.UsageError("DATA and --test cannot both be standard input")
        splitting = splitting_keywords(method, roles, settings["random_state"])
        in_memory_flags = {
            "--time": roles.get("time"),
            "--importance": "importance" in output,
            "--forest": forest,
            "--lookahead": settings.get("lookahead"),
        } | in_memory_flags
        is_one_file = data == "-" or (os.path.exists(data) and not os.path.isdir(data))
        is_partitioned = start_cluster(
            cluster, self._n_jobs, [data, test], in_memory_flags, is_one_file and not test
        )

        extra, reading = self.output.extra_columns, reading | model_flags.with_task(roles, settings)
        with self.output.timed("reading"):
            self._training = Dataset(
                data, is_partitioned=is_partitioned, extra=() if test else extra, **reading
            )
        tell_read(self._training.table, self.output.tell)
        self._keywords = read_objective(self._training, **objective) | splitting
        tree = self.make_tree(settings)
        self.models = {"tree": tree}
        lines = describe_aims(tree, objective.get("threshold"))
        if forest:
            self.models["forest"] = forest_flags.make_forest(tree, forest)
            lines.append(forest_flags.describe_forest(self.models["forest"]))
        for line in lines:
            self.output.tell(line)
        self.datasets = [self._training]
        if test is not None:
            with self.output.timed("reading"):
                self.datasets.append(self._training.read_test(test, extra))
            tell_read(self.datasets[-1].table, self.output.tell)

    def make_tree(self, settings: dict[str, Any]) -> Any:
        positive, costs = self._keywords["positive"], self._keywords["costs"]
        return default_tree(self._training.table, positive, costs, **settings)

    def compare(self, algorithms: dict[str, Any], refit: bool = False) -> "ft.Comparison":
        keywords = self._keywords | self.output.harness_keywords(self.datasets[-1].table)
        keywords |= {"refit": refit, "n_jobs": self._n_jobs, "progress": True}
        with self.output.timed("evaluating"):
            return self._training.compare(algorithms, *self.datasets[1:], **keywords)

    def fit_tree(self) -> Any:
        with self.output.timed("evaluating"):
            return self._training.fit(self.models["tree"], **self._keywords)

    def size_curve(self) -> "ft.SizeCurve":
        keywords = self._keywords | self._training.rows | {"times": self._training.times}
        keywords |= {"forest": self.models.get("forest", True), "n_jobs": self._n_jobs}
        with self.output.timed("evaluating"):
            return ft.size_curve(self.models["tree"], **keywords, progress=True)
