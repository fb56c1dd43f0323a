"""What the report says first: whether the model beats its real rival, in plain words."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from fasttree.export import spelling
from fasttree.harness.results import Comparison, Evaluation, verdicts
from fasttree.harness.statistics.best_constant import GUESSING
from fasttree.harness.statistics.significance import Difference
from fasttree.harness.wording import BASELINE, title
from fasttree.report.digits import score_speller, significant
from fasttree.splits.plan import Scheme

Speller = Callable[[float], str]

WEIGHTED = "Rows count by their weights."
_PHRASES = {
    "accuracy": "it is right {} of the time",
    "balanced_accuracy": "it finds {} of a class's rows on average",
    "cost": "its mistakes cost {} a row",
    "mae": "it is off by {} on average",
    "mape": "it is off by {} on average",
    "rmse": "its typical error (rmse) is {}",
}
_OF_POSITIVE = {
    "precision": "{} of the rows that it calls {positive} are so",
    "recall": "it finds {} of the rows that are {positive}",
}


@dataclass(frozen=True)
class Entrant:
    """A line of the table: for each test, a score and its interval, which may be empty."""

    name: str
    scores: list[tuple[str, str]]
    is_marked: bool = False  # as one of the two that the answer compares


@dataclass(frozen=True)
class Answer:
    claim: str
    evidence: str
    is_win: bool | None
    header: list[str]
    entrants: list[Entrant]


def answer_of(
    subject: Evaluation, comparison: Comparison | None, subtree: Evaluation | None, target: Any
) -> Answer:
    """The table also has the others of the `comparison`, and the `subtree` whose rules follow."""
    tests = _tests(subject)
    spell = score_speller(subject._run.scorer(), [(t.score(), _rival(t)[1]) for t in tests])
    ranked = [subject] if comparison is None else [comparison[n] for n in comparison.ranking()]
    algorithms = [each for each in ranked if each.name != BASELINE]
    entrants = [_entrant(title(each.name), each, spell, each is subject) for each in algorithms]
    if subtree is not None:
        entrants.append(_entrant(f"{title(subtree.name)}: the rules below", subtree, spell))
    direction = "higher" if subject.greater_is_better() else "lower"
    places = [test.tested_on for test in tests] if subject.stricter else [where_tested(subject)]
    claim, evidence = _in_words(subject, spell, target)
    if rest := [each.name for each in algorithms if each.name != subject.name]:
        assert comparison is not None
        evidence += f" {_beside(comparison, subject.name, rest[0])}"
    if subject._run.target.weights is not None:
        evidence += f" {WEIGHTED}"
    is_judged = subject.name != BASELINE and (subject.beats_baseline or not _why_untested(subject))
    return Answer(
        claim,
        evidence,
        subject.beats_baseline if is_judged else None,
        [f"{spelling.plain(subject.metric)}: {direction} is better", *places],
        [*entrants, *_rivals(tests, spell)],
    )


def called(name: str) -> str:
    """An algorithm, inside a sentence."""
    is_noun = name in ("tree", "subtree", "forest", "model", "algorithm")
    return f"the {name}" if is_noun else title(name)


def where_tested(evaluation: Evaluation, usual: str = "on held-out rows") -> str:
    """Whether a fitted model has seen a test table's rows is more than we know."""
    scheme = evaluation._run.plan.scheme
    if evaluation.stricter:
        return evaluation.tested_on.replace("on rows", "on held-out rows")
    return {Scheme.TEST_SET: "on the test rows", Scheme.TIME: "on later rows"}.get(scheme, usual)


def _tests(evaluation: Evaluation) -> list[Evaluation]:
    return [each for each in (evaluation, evaluation.stricter) if each is not None]


def _in_words(subject: Evaluation, spell: Speller, target: Any) -> tuple[str, str]:
    """A claim that all tests support, and the scores behind it."""
    who, what = called(subject.name), "" if target is None else f" {_in_quotes(target)}"
    tests, rival = _tests(subject), _rival(subject)[0]
    if subject.name == BASELINE:
        own = _phrase(subject, spell(subject.score()))
        return "Zero Rule is the baseline, which a useful model has to beat.", _sentence(own)
    findings = [_finding(test) for test in tests]
    if subject.beats_baseline:
        claim = f"{who} predicts{what} better than {rival}"
    elif findings[0] == "better":
        rival, where = _rival(tests[1])[0], tests[1].tested_on
        claim = f"{where}, {who} is not shown to predict{what} better than {rival}"
    elif set(findings) == {"worse"}:
        claim = f"{who} predicts{what} worse than {rival}"
    else:
        claim = f"{who} is not shown to predict{what} better than {rival}"
    evidence, is_agreed = [], set(findings) in ({"better"}, {"worse"})
    for test, finding in zip(tests, findings, strict=True):
        own_rival, score = _rival(test)
        where = where_tested(test, "on rows that it had not seen")
        where = where if test is subject else f"in a stricter test, {test.tested_on}"
        against = spell(score) + (f" for {own_rival}" if own_rival != rival else "")
        own = _phrase(test, spell(test.score()))
        aside = "" if is_agreed else _aside(test, finding)
        evidence.append(_sentence(f"{where}, {own}, against {against}{aside}"))
    is_name_first = claim.startswith(title(subject.name))  # which keeps its case
    return f"{claim}." if is_name_first else _sentence(claim), " ".join(evidence)


def _finding(test: Evaluation) -> str:
    standings, difference = test._run.standings(), _difference(test)
    if standings.beats_baseline(test.name):
        return "better"
    return "worse" if difference.is_clear and not standings.is_win(difference) else "unclear"


def _aside(test: Evaluation, finding: str) -> str:
    if finding != "unclear":
        return f": it is clearly {finding} there"
    if reason := _why_untested(test):
        return f"; no test is possible, because {reason}"
    return "" if test.score() == _rival(test)[1] else "; that gap may be chance"


def _why_untested(test: Evaluation) -> str:
    difference = _difference(test)
    return difference.method if math.isnan(difference.p_value) else ""


def _beside(comparison: Comparison, name: str, other: str) -> str:
    leader, who = comparison.leader(name, other), called(other)
    ranked = comparison.ranking()
    side = "ahead of" if ranked.index(name) < ranked.index(other) else "behind"
    return f"It is {'' if leader else 'not '}clearly {side} {who}."


def _phrase(test: Evaluation, score: str) -> str:
    phrases = _PHRASES | ({} if test.positive is None else _OF_POSITIVE)
    if test._run.scorer().same_as == test.metric and test.metric in phrases:
        return phrases[test.metric].format(score, positive=_in_quotes(test.positive))
    return f"its {spelling.plain(test.metric)} is {score}"


def _constant_is_rival(test: Evaluation) -> bool:
    return test.name != BASELINE and verdicts.constant_is_rival(test._run.standings(), test.name)


def _difference(test: Evaluation) -> Difference:
    return test.versus_constant if _constant_is_rival(test) else test.versus_baseline


def _rival(test: Evaluation) -> tuple[str, float]:
    """What it takes to win on this test: that answer in words, and its score."""
    if _constant_is_rival(test):
        return _of_constant(test), test.best_constant.score
    return _of_zero_rule(test), test.baseline.score()


def _of_zero_rule(test: Evaluation) -> str:
    if test.classes is None:
        return "always answering the mean"
    if test._run.scorer().needs_proba:
        return "giving all rows the same probability"
    answered = test._run.class_totals(BASELINE)[2].nonzero()[0]
    if len(answered) == 1:
        return f"always answering {_in_quotes(test.classes.tolist()[answered[0]])}"
    return f"always answering the {'cheapest' if test.costs else 'commonest'} class"


def _of_constant(test: Evaluation) -> str:
    constant, scorer = test.best_constant, test._run.scorer()
    if constant.description == GUESSING:
        return GUESSING
    if scorer.needs_proba:
        return "giving all rows the same probability"
    value = constant.entry.answers.predicted[0].item()
    if test.classes is not None:
        return f"always answering {_in_quotes(test.classes.tolist()[value])}"
    if scorer.best_number == "mean":  # Zero Rule's is that of the training rows
        return "always answering the tested rows' mean"
    if scorer.best_number == "median":
        return "always answering the median"
    return f"always answering {significant(value)}"


def _entrant(name: str, evaluation: Evaluation, spell: Speller, is_marked: bool = False) -> Entrant:
    tests = _tests(evaluation)
    scores = [(spell(t.score()), " to ".join(map(spell, t.interval() or ()))) for t in tests]
    return Entrant(name, scores, is_marked)


def _rivals(tests: Sequence[Evaluation], spell: Speller) -> list[Entrant]:
    """Zero Rule, and before it the best constant, if that is the rival on any test."""

    def line(name: str, words: set[str], scores: list[float], is_marked: bool) -> Entrant:
        name += f": {words.pop().replace(' answering', '', 1)}" if len(words) == 1 else ""
        return Entrant(name, [(spell(score), "") for score in scores], is_marked)

    is_rival = [_constant_is_rival(test) for test in tests]
    scores = [test.baseline.score() for test in tests]
    lines = [line("Zero Rule", set(map(_of_zero_rule, tests)), scores, not all(is_rival))]
    if any(is_rival):
        scores = [test.best_constant.score for test in tests]
        lines.insert(0, line("Best constant", set(map(_of_constant, tests)), scores, True))
    return lines


def _in_quotes(name: Any) -> str:
    return f"“{spelling.brief(name, 40)}”"


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
