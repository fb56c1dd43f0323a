"""What `compare` returns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from fasttree._display import html_of
from fasttree.harness.results import as_json, summary, verdicts
from fasttree.harness.results.evaluation import Evaluation
from fasttree.harness.results.run import Run
from fasttree.harness.statistics.significance import Difference
from fasttree.harness.wording import BASELINE


class Comparison(Mapping[str, Evaluation]):
    """Each algorithm's `Evaluation` by name, as `compare` returns them.

    It is a read-only mapping, in which "zero_rule" comes last. Printed, it shows the scores, a
    ranking and the verdicts.

    Attributes
    ----------
    method : str
        The splits in words. All algorithms had the same.
    metric : str
        The name of the main metric.
    notes : list of str
        The warnings about any of the algorithms.

    Examples
    --------
    >>> import fasttree as ft
    >>> table = ft.read_table("examples/penguins.csv", target="species")
    >>> tree = ft.DecisionTreeClassifier(max_depth=4)
    >>> run = ft.compare({"tree": tree}, table.X, table.y)
    >>> list(run), run.leader("tree", "zero_rule")
    (['tree', 'zero_rule'], 'tree')
    >>> run.format_difference(run.difference("tree", "zero_rule").mean)
    '+53.20'
    """

    def __init__(
        self, run: Run, notes: Mapping[str, Sequence[str]], models: Mapping[str, Any]
    ) -> None:
        self._run = run
        self.method = run.plan.description
        self.metric = run.scorer().name
        self.notes = list(dict.fromkeys(note for name in run.outcomes for note in notes[name]))
        baseline = Evaluation(run, BASELINE, notes[BASELINE], None, models.get(BASELINE))
        self._evaluations = {
            name: Evaluation(run, name, notes[name], baseline, models.get(name))
            for name in run.outcomes
            if name != BASELINE
        } | {BASELINE: baseline}

    def __getitem__(self, name: str) -> Evaluation:
        return self._evaluations[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._evaluations)

    def __len__(self) -> int:
        return len(self._evaluations)

    def difference(self, a: str, b: str, metric: str | None = None) -> Difference:
        """`a` minus `b`, on the main test.

        Parameters
        ----------
        a, b : str
            The names of two algorithms.
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        Difference
            Holm's adjustment treats the comparisons with Zero Rule as one family, and those among
            the other algorithms as another.
        """
        return self._run.standings(metric).difference(a, b)

    def leader(self, a: str, b: str, metric: str | None = None) -> str | None:
        """The one that is clearly ahead, on the stricter test too if there is one.

        Parameters
        ----------
        a, b : str
            The names of two algorithms.
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        str or None
            Its name, or None if neither is.
        """
        leaders = {test.leader(a, b) for test in self._run.on_each_test(metric)}
        return leaders.pop() if len(leaders) == 1 else None

    def verdict(self, a: str, b: str = BASELINE, metric: str | None = None) -> str:
        """Whether `a` is better than `b`, in words.

        Parameters
        ----------
        a : str
            The name of an algorithm.
        b : str, default="zero_rule"
            That of its rival. The best constant stands beside Zero Rule.
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        str
            The wording may change; a program should ask `leader`.
        """
        return verdicts.of_pair(self._run, a, b, metric)

    def verdicts(self) -> list[str]:
        """Each algorithm against the baseline, then the best against the next.

        Returns
        -------
        list of str
            If a forest takes part, each tree's verdict also says what it gives up to the forest.
        """
        return verdicts.of_run(self._run)

    def ranking(self, metric: str | None = None) -> list[str]:
        """The algorithms by their score.

        Parameters
        ----------
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        list of str
            Their names, best first. Those without a score come last.
        """
        return self._run.standings(metric).ranking()

    def format_difference(self, difference: float, metric: str | None = None) -> str:
        """A difference of scores as reports print it.

        Parameters
        ----------
        difference : float
            One score minus another.
        metric : str, default=None
            The name of a metric that was measured. None is the main one.

        Returns
        -------
        str
            Such as "+1.25", for percentage points.
        """
        return self._run.scorer(metric).format_difference(difference)

    def to_dict(self) -> dict[str, Any]:
        """Like `Evaluation.to_dict`, with the ranking and the differences among the algorithms."""
        differences = [
            {
                "first": a,
                "second": b,
                "verdict": self.verdict(a, b),
                **asdict(self.difference(a, b)),
            }
            for a, b in self._run.standings().pairs(with_baseline=False)
        ]
        own = as_json.plain({"ranking": self.ranking(), "differences": differences})
        return as_json.of_evaluations(self._run, list(self.values()), self.notes) | own

    def report(self, notes: bool = True) -> str:
        """The scores, the ranking, the verdicts and the times as text.

        Parameters
        ----------
        notes : bool, default=True
            Whether to add the warnings.

        Returns
        -------
        str
            What `print` shows.
        """
        return summary.of_comparison(self, self.notes if notes else [])

    def __repr__(self) -> str:
        return self.report()

    def _repr_html_(self) -> str | None:
        return html_of(self)
