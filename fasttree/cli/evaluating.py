"""What `evaluate` and `compare` share: their tables, their models, and the run."""

import os
from typing import Any

import click

from fasttree.cli.loading import tell_read
from fasttree.cli.methods import splitting_keywords
from fasttree.cli.model_flags import check_settings
from fasttree.cli.results import Output
from fasttree.cli.training import Training
from fasttree.harness import Comparison
from fasttree.io import is_address


class EvaluationCommand(Training):
    """`keywords` are the harness's, and the last of `datasets` is the tested one."""

    def __init__(self, flags: dict[str, Any], in_memory_flags: dict[str, Any]) -> None:
        data, test, settings = flags["data"], flags["method"].get("test"), flags["settings"]
        self.output = Output(flags["output"], data, test or data)
        check_settings(settings, flags["forest"], flags["objective"])
        if data == test == "-":
            raise click.UsageError("DATA and --test cannot both be standard input")
        splitting = splitting_keywords(flags["method"], flags["roles"], settings["random_state"])
        is_one_file = (
            data == "-" or is_address(data) or (os.path.exists(data) and not os.path.isdir(data))
        )
        tell, extra = self.output.tell, self.output.extra_columns
        sends_splits = is_one_file and not test
        super().__init__(flags, tell, in_memory_flags, sends_splits, () if test else extra)
        self.keywords = self.objective | splitting
        self.running = {"n_jobs": settings.get("n_jobs"), "progress": True}
        own = map(flags["method"].get, ["test_table", "test_query"])
        self._test = None if test is None else self.dataset.read_test(test, extra, *own)
        if self._test:
            tell_read(self._test.table, tell)
        self.datasets = list(filter(None, [self.dataset, self._test]))

    def compare(
        self, algorithms: dict[str, Any], needs_tree: bool, has_others: bool = False
    ) -> Comparison:
        """With `needs_tree`, the algorithm "tree", and no other, is also fitted on all rows."""
        keywords = self.keywords | self.output.harness_keywords(self.datasets[-1], has_others)
        keywords["refit"] = needs_tree and len(algorithms) == 1  # on the splits' own binning
        comparison = self.dataset.compare(algorithms, self._test, **keywords, **self.running)
        if needs_tree and comparison["tree"].model is None:
            comparison["tree"].model = self.dataset.fit(algorithms["tree"], **self.keywords)
        return comparison
