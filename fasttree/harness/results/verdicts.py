"""Differences in words."""

import numpy as np

from fasttree._wording import counted
from fasttree.harness.results.run import Run
from fasttree.harness.statistics.best_constant import GUESSING
from fasttree.harness.statistics.significance import LEVEL, Difference
from fasttree.harness.statistics.standings import Standings
from fasttree.harness.wording import BASELINE, title
from fasttree.metrics.scorer import Scorer
from fasttree.splits.plan import Scheme

# The mean or the class shares of the test rows always score a little better than those of the
# training rows. The best constant is named only if it leads by this share of the score.
_NOTABLE_LEAD = 0.01


def of_algorithm(run: Run, name: str) -> str:
    """Whether it beats the baseline and, for a tree beside a forest, what it gives up."""
    if name == BASELINE:
        return "Zero Rule is the baseline: a useful algorithm has to beat it."
    verdict, forest = of_pair(run, name, BASELINE), run.forest_beside(name)
    if forest is None:
        return verdict
    where = f"{_where(run.standings())}, " if run.stricter else ""
    return f"{verdict} {where}{_given_up(run.standings(), name, forest)}"


def of_run(run: Run) -> list[str]:
    """Each algorithm against the baseline, then the best against the next."""
    ranked = [name for name in run.standings().ranking() if name != BASELINE]
    sentences = [of_algorithm(run, name) for name in run.outcomes if name != BASELINE]
    leaders = [name for name in run.outcomes if name in ranked[:2]]
    is_told = set(leaders) & set(run.trees) and set(leaders) & set(run.forests)
    if len(leaders) == 2 and not is_told:
        sentences.append(of_pair(run, leaders[0], leaders[1]))
    return sentences


def of_pair(run: Run, a: str, b: str, metric: str | None = None) -> str:
    """With a stricter test, what each test found. A lead that only one shows is no win."""
    if run.stricter is None:
        return _on_one_test(run.standings(metric), a, b)
    tests = run.on_each_test(metric)
    agree = len({test.leader(a, b) for test in tests}) == 1

    def finding(test: Standings) -> str:
        if agree or (ahead := test.leader(a, b)) is None:
            return _on_one_test(test, a, b).replace("There is", "there is", 1)
        scorer, other = test.scorer, b if ahead == a else a
        own, rival = (scorer.format(test.score(name)) for name in (ahead, other))
        return f"{title(ahead)} leads {title(other)} in {scorer.name}, with {own} against {rival}."

    findings = " ".join(f"{_where(test)}, {finding(test)}" for test in tests)
    return findings if agree else f"{findings} That is no win: a win needs both tests."


def constant_is_rival(test: Standings, name: str) -> bool:
    """Whether the best constant, and not Zero Rule, is what the algorithm has to beat."""
    beats_zero_rule = test.is_win(test.difference(name, BASELINE))
    return _constant_is_stronger(test) or (beats_zero_rule and not test.beats_baseline(name))


def _where(test: Standings) -> str:
    return _capitalised(test.tested.plan.tested_on)


def _on_one_test(test: Standings, a: str, b: str) -> str:
    difference = test.difference(a, b)
    if b == BASELINE != a and constant_is_rival(test, a):
        sentence = _with_constant(test, a)
    else:
        sentence = _sentence(title(a), title(b), difference, test)
    if test.tested.plan.scheme is Scheme.TIME and not np.isnan(difference.mean):
        sentence += " " + _periods_won(test, a, b)
    return sentence


def _constant_is_stronger(test: Standings) -> bool:
    scorer, zero_rule, constant = test.scorer, test.score(BASELINE), test.constant.score
    if np.isnan(zero_rule):
        return not np.isnan(constant)
    lead = scorer.sign * (constant - zero_rule)
    if not (test.tested.truth.target.is_regression or scorer.needs_proba):
        return lead > 1e-9 * abs(constant)
    return lead > _NOTABLE_LEAD * (1 if scorer.is_relative else abs(constant))


def _with_constant(test: Standings, name: str) -> str:
    best, who = test.constant, title(name)
    constant = (
        GUESSING if best.description == GUESSING else f"the best constant ({best.description})"
    )
    to_zero_rule, to_constant = test.difference(name, BASELINE), test.versus_constant(name)
    if to_zero_rule.is_clear and to_constant.is_clear and to_zero_rule.mean * to_constant.mean > 0:
        rivals = f"Zero Rule and than {constant}"
        return _sentence(who, rivals, to_constant, test, " against the latter")
    if np.isnan(test.score(BASELINE)):
        aside = f" It cannot be compared with Zero Rule, which has no {test.scorer.name}."
        return _sentence(who, constant, to_constant, test) + aside
    if test.is_win(to_constant):  # so Zero Rule decides
        aside = f" {_capitalised(constant)} scores {test.scorer.format(best.score)}."
        return _sentence(who, "Zero Rule", to_zero_rule, test) + aside
    return _sentence(who, constant, to_constant, test)


def _sentence(
    first: str, second: str, difference: Difference, test: Standings, against: str = ""
) -> str:
    scorer = test.scorer
    if np.isnan(difference.mean):
        return f"{first} and {second} cannot be compared by {scorer.name}: {difference.method}."
    size = f"{scorer.name} {scorer.format_difference(difference.mean)}{_unit(scorer)}{against}"
    if np.isnan(difference.p_value):
        if difference.mean and not scorer.greater_is_better:  # a plus sign would look like a gain
            size += " (behind)" if difference.mean > 0 else " (ahead)"
        return f"{first} against {second}: {size}, with no interval because {difference.method}."
    size += f" ({_evidence(difference, scorer)})"
    if not difference.is_clear:
        size += _why(difference)
        return f"There is no clear difference between {first} and {second}: {size}."
    return f"{first} is {'better' if test.is_win(difference) else 'worse'} than {second}: {size}."


def _given_up(test: Standings, tree: str, forest: str) -> str:
    scorer, difference = test.scorer, test.difference(forest, tree)
    if np.isnan(difference.mean):
        return _on_one_test(test, tree, forest)
    size = f"{scorer.format_difference(difference.mean)[1:]}{_unit(scorer)} in {scorer.name}"
    is_behind = scorer.sign * difference.mean > 0
    if is_behind and (difference.is_clear or np.isnan(difference.p_value)):
        claim = f"{title(tree)} gives up {size} to {title(forest)}"
    else:
        standing = f"{'trails' if is_behind else 'leads'} by {size}"
        standing = standing if difference.mean else f"ties in {scorer.name}"
        amount = "nothing clear" if is_behind else "nothing"
        claim = f"{title(tree)} gives up {amount} to {title(forest)}: it {standing}"
    if np.isnan(difference.p_value):
        return f"{claim}, with no interval."
    if difference.mean < 0:  # the interval is that of the size named
        difference = test.difference(tree, forest)
    return f"{claim} ({_evidence(difference, scorer)}){_why(difference)}."


def _periods_won(test: Standings, a: str, b: str) -> str:
    won = test.splits_won(a, test.scores[b])
    sentence = f"It won {sum(won)} of {counted(len(won), 'period')}"
    if b == BASELINE and _constant_is_stronger(test):
        n_won = sum(test.splits_won(a, test.constant.scores))
        sentence += f" against Zero Rule, and {n_won} against the best constant"
    return sentence + "."


def _capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def _unit(scorer: Scorer) -> str:
    return " points" if scorer.in_percent else ""


def _evidence(difference: Difference, scorer: Scorer) -> str:
    p_value = difference.adjusted_p_value
    evidence = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    if p_value != difference.p_value:
        evidence = f"adjusted {evidence}"
    if np.isnan(difference.low):
        return evidence
    low, high = map(scorer.format_difference, (difference.low, difference.high))
    return f"95% interval {low} to {high}, {evidence}"


def _why(difference: Difference) -> str:
    """Why a difference is not clear, where its interval or its p-value alone suggests it is."""
    if difference.is_clear or np.isnan(difference.low):
        return ""
    if difference.low <= 0 <= difference.high:
        is_small = difference.adjusted_p_value < LEVEL
        return "; the p-value is small, but the interval includes zero" if is_small else ""
    if difference.p_value < LEVEL:
        return (
            "; the interval excludes zero, but it is for this pair alone, and among several "
            "comparisons a difference of this size can be chance"
        )
    return "; the interval excludes zero, but it is approximate, and the exact test decides"
