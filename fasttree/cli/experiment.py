"""What `evaluate` and `compare` share: their flags, their tables, and the run."""

from __future__ import annotations

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from fasttree.cli import forest_flags, model_flags, trees
from fasttree.cli.flags import Command
from fasttree.cli.labels import Classes
from fasttree.cli.loading import Loader, cluster_options, is_one_file
from fasttree.cli.methods import make_resampling, method_options
from fasttree.cli.objective import (
    check_objective,
    describe_costs,
    objective_keywords,
    objective_options,
)
from fasttree.cli.reading import reading_options
from fasttree.cli.results import Output, Results, output_options
from fasttree.cli.sample import role_options
from fasttree.cli.screen import say, show_trees_grown

if TYPE_CHECKING:
    from fasttree.harness import Comparison


def experiment_options(command: Command) -> Command:
    """Give a command the keywords of `Experiment`."""
    for add_options in (
        cluster_options,
        output_options,
        forest_flags.forest_options,
        model_flags.tree_options,
        objective_options,
        method_options,
        role_options,
        reading_options,
    ):
        command = add_options(command)
    return command


class Experiment:
    """A table, read as the flags say, and the splits on which algorithms are tested."""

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
        """`in_memory_flags` are the command's own flags that do not work on partitions."""
        self._data, self._test, self._forest = data, method.get("test"), forest
        self.settings, self._n_jobs = settings, settings.get("n_jobs")
        self.output = Output(output, data, self._test or data)
        self._scheduler = cluster.get("scheduler") if is_one_file(data) and not self._test else None
        self._loader = Loader(
            reading,
            model_flags.with_implied_task(roles, settings),
            cluster,
            self._n_jobs,
            sends_splits=self._scheduler is not None,
            tell=self.output.tell,
        )
        self._loader.refuse_on_partitions(
            {
                "--importance": self.output.has_importance,
                "--forest": forest,
                "--lookahead": settings.get("lookahead"),
                **in_memory_flags,
            }
        )
        model_flags.check_settings(settings, forest)
        check_objective(objective)
        if data == self._test == "-":
            raise click.UsageError("DATA and --test cannot both be standard input")
        if "independent" in method and roles.keys() & {"group", "time"}:
            raise click.UsageError("--independent excludes --group and --time")
        resampling = make_resampling(method, settings["random_state"], "time" in roles)

        self.seconds = {"reading": 0.0, "evaluating": 0.0}
        self._loader.start_cluster()
        with self._timed("reading"):
            extra = () if self._test else self.output.extra_columns
            self._sample = self._loader.training_sample(data, extra)
        table = self._sample.table
        classes = Classes(table.task, table.y, weights=self._sample.weights)
        self._objective = objective_keywords(objective, classes)
        self._keywords = self._sample.keywords | self._objective
        if self._test is None or "time" in roles:
            self._keywords["resampling"] = resampling
        self._keywords |= {"times": self._sample.times, "independent": "independent" in method}
        self.description, self.notes = table.describe(), list(table.notes)
        lines = describe_costs(self._objective["costs"], objective.get("threshold"))
        lines.append(trees.describe_limits(self.make_tree(settings)))
        lines += map(trees.describe_forest, self.make_forests().values())
        for line in filter(None, lines):
            self.output.tell(line)
        self._fitted: dict[str, Any] = {}

    def make_tree(self, settings: dict[str, Any]) -> Any:
        return trees.make_tree(self._sample.table, settings, self._objective)

    def make_forests(self) -> dict[str, Any]:
        """The forest by its name, if the flags ask for one."""
        if not self._forest:
            return {}
        table, n_trees = self._sample.table, self._forest.get("trees")
        settings = trees.without_size_limits(self.settings)
        own = self._forest.get("forest_with")
        return {"forest": trees.make_forest(table, settings, self._objective, n_trees, own)}

    def run(self, algorithms: dict[str, Any], refit: bool = False) -> tuple[Comparison, Results]:
        """With `refit`, each algorithm is also fitted on all rows, for `fitted` to give."""
        if self._test is not None:
            return self._score_on_test_table(algorithms)
        from fasttree.harness import compare

        table = self._sample.table
        with self._evaluating():
            comparison = compare(
                algorithms,
                **self._keywords,
                **self.output.harness_keywords(table),
                task=table.task,
                refit=refit,
                n_jobs=self._n_jobs,
                progress=True,
            )
        if refit:
            self._fitted = {name: comparison[name].model for name in algorithms}
        return comparison, Results(self.output, comparison, table, self._data)

    def fitted(self, name: str, algorithm: Any) -> Any:
        """The algorithm fitted on all rows of DATA, and tuned as it is inside a split."""
        from fasttree.harness import fit_all_rows

        if name not in self._fitted:
            doing = f"Fitting the {name} on all rows"
            with self._timed("evaluating"), self._loader.busy(doing) as display:
                progress = partial(show_trees_grown, display)
                self._fitted[name] = fit_all_rows(algorithm, **self._keywords, progress=progress)
        self._fitted[name].target_name_ = self._sample.table.target_name
        return self._fitted[name]

    def size_curve(self, tree: Any) -> Any:
        from fasttree import size_curve

        forest, task = self.make_forests().get("forest", True), self._sample.table.task
        with self._evaluating():
            return size_curve(
                tree, **self._keywords, forest=forest, task=task, n_jobs=self._n_jobs, progress=True
            )

    def json_fields(self) -> dict[str, Any]:
        return {"seed": self.settings["random_state"], "seconds": self.seconds}

    def print_times(self) -> None:
        reading, evaluating = self.seconds.values()
        say(f"Read in {reading:.2f} s, evaluated in {evaluating:.2f} s.", "dim")

    def _score_on_test_table(self, algorithms: dict[str, Any]) -> tuple[Comparison, Results]:
        from fasttree.harness import compare

        assert self._test is not None
        with self._timed("reading"):  # first, so that a bad file does not waste a fit
            test = self._loader.test_sample_like(
                self._test, self._sample.table, self.output.extra_columns
            )
        self.description += test.table.describe()
        self.notes += test.table.notes
        with self._evaluating():
            comparison = compare(
                algorithms,
                **self._keywords,
                **self.output.harness_keywords(test.table),
                test=tuple(test.keywords.values()),
                task=test.table.task,
                progress=True,
            )
        self._fitted = {name: comparison[name].model for name in algorithms}
        return comparison, Results(self.output, comparison, test.table, self._test)

    @contextmanager
    def _evaluating(self) -> Iterator[None]:
        from fasttree.harness import EvaluationWarning
        from fasttree.harness.execution.cluster import on_cluster

        with (
            self._timed("evaluating"),
            nullcontext() if self._scheduler is None else on_cluster(self._scheduler),
            warnings.catch_warnings(action="ignore", category=EvaluationWarning),  # printed later
        ):
            yield

    @contextmanager
    def _timed(self, step: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[step] += time.perf_counter() - start
