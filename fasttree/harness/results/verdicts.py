"""Differences in words."""

from collections.abc import Sequence

import numpy as np

from fasttree._types import Floats
from fasttree._wording import counted
from fasttree.harness.results.run import Run, is_win
from fasttree.harness.statistics.best_constant import GUESSING
from fasttree.harness.statistics.significance import LEVEL, Difference
from fasttree.harness.wording import BASELINE, title
from fasttree.metrics.scorer import Scorer
from fasttree.splits.plan import Scheme

# The mean or the class shares of the test rows always score a little better than those of the
# training rows. The best constant is named only if it leads by this share of the score.
_NOTABLE_LEAD = 0.01


def of_algorithm(run: Run, name: str, stricter: Run | None = None) -> str:
    """Whether it beats the baseline and, for a tree beside a forest, what it gives up."""
    if name == BASELINE:
        return "Zero Rule is the baseline: a useful algorithm has to beat it."
    verdict, forest = of_pair(run, name, BASELINE, None, stricter), run.forest_beside(name)
    if forest is None:
        return verdict
    where = "" if stricter is None else f"{_where(run)}, "
    return f"{verdict} {where}{_given_up(run, name, forest)}"


def of_run(run: Run, stricter: Run | None = None) -> list[str]:
    """Each algorithm against the baseline, then the best against the next."""
    ranked = [name for name in run.ranking() if name != BASELINE]
    sentences = [of_algorithm(run, name, stricter) for name in run.outcomes if name != BASELINE]
    leaders = [name for name in run.outcomes if name in ranked[:2]]
    is_told = set(leaders) & set(run.trees) and set(leaders) & set(run.forests)
    if len(leaders) == 2 and not is_told:
        sentences.append(of_pair(run, leaders[0], leaders[1], None, stricter))
    return sentences


def of_pair(
    run: Run, a: str, b: str, metric: str | None = None, stricter: Run | None = None
) -> str:
    """With a stricter test, what each test found. A lead that only one shows is no win."""
    if stricter is None:
        return _on_one_test(run, a, b, metric)
    scorer, runs = run.scorer(metric), (run, stricter)
    leaders = [leader(each, a, b, scorer) for each in runs]

    def finding(each: Run, ahead: str | None) -> str:
        if ahead is None or leaders[0] == leaders[1]:
            sentence = _on_one_test(each, a, b, metric)
            return sentence.replace("There is", "there is", 1)
        other = b if ahead == a else a
        own, rival = (scorer.format(each.score(name, scorer.name)) for name in (ahead, other))
        return f"{title(ahead)} leads {title(other)} in {scorer.name}, with {own} against {rival}."

    sentences = [f"{_where(r)}, {finding(r, lead)}" for r, lead in zip(runs, leaders, strict=True)]
    if leaders[0] != leaders[1]:
        sentences.append("That is no win: a win needs both tests.")
    return " ".join(sentences)


def leader(run: Run, a: str, b: str, scorer: Scorer) -> str | None:
    """The one that is clearly ahead. Against Zero Rule, that takes beating the baseline."""
    if b == BASELINE:
        return a if run.beats_baseline(a, scorer.name) else None
    difference = run.difference(a, b, scorer.name)
    return None if not difference.is_clear else a if is_win(difference, scorer) else b


def _where(run: Run) -> str:
    return run.plan.tested_on[0].upper() + run.plan.tested_on[1:]


def _on_one_test(run: Run, a: str, b: str, metric: str | None) -> str:
    scorer, difference = run.scorer(metric), run.difference(a, b, metric)
    if b == BASELINE != a and _constant_matters(run, a, scorer):
        sentence = _with_constant(run, a, scorer)
    else:
        sentence = _sentence(title(a), title(b), difference, scorer)
    if run.plan.scheme is Scheme.TIME and not np.isnan(difference.mean):
        sentence += " " + _periods_won(run, a, b, scorer)
    return sentence


def wins(first: Floats, second: Floats, scorer: Scorer) -> list[bool]:
    return (first > second if scorer.greater_is_better else first < second).tolist()


def constant_is_stronger(run: Run, scorer: Scorer) -> bool:
    zero_rule, constant = run.score(BASELINE, scorer.name), run.best_constant(scorer.name).score
    if np.isnan(zero_rule):
        return not np.isnan(constant)
    lead = constant - zero_rule if scorer.greater_is_better else zero_rule - constant
    if run.target.classes is not None and not scorer.needs_proba:
        return lead > 1e-9 * abs(constant)
    return lead > _NOTABLE_LEAD * (1 if scorer.is_relative else abs(constant))


def _constant_matters(run: Run, name: str, scorer: Scorer) -> bool:
    beats_zero_rule = is_win(run.difference(name, BASELINE, scorer.name), scorer)
    decides = beats_zero_rule and not run.beats_baseline(name, scorer.name)
    return decides or constant_is_stronger(run, scorer)


def _with_constant(run: Run, name: str, scorer: Scorer) -> str:
    best = run.best_constant(scorer.name)
    who = title(name)
    constant = (
        GUESSING if best.description == GUESSING else f"the best constant ({best.description})"
    )
    to_zero_rule = run.difference(name, BASELINE, scorer.name)
    to_constant = run.versus_constant(name, scorer.name)
    if to_zero_rule.is_clear and to_constant.is_clear and to_zero_rule.mean * to_constant.mean > 0:
        rivals = f"Zero Rule and than {constant}"
        return _sentence(who, rivals, to_constant, scorer, " against the latter")
    if np.isnan(run.score(BASELINE, scorer.name)):
        aside = f" It cannot be compared with Zero Rule, which has no {scorer.name}."
        return _sentence(who, constant, to_constant, scorer) + aside
    if is_win(to_constant, scorer):  # so Zero Rule decides
        aside = f" {constant[0].upper()}{constant[1:]} scores {scorer.format(best.score)}."
        return _sentence(who, "Zero Rule", to_zero_rule, scorer) + aside
    return _sentence(who, constant, to_constant, scorer)


def _sentence(
    first: str, second: str, difference: Difference, scorer: Scorer, against: str = ""
) -> str:
    if np.isnan(difference.mean):
        return f"{first} and {second} cannot be compared by {scorer.name}: {difference.method}."
    size = f"{scorer.name} {scorer.format_difference(difference.mean)}{_unit(scorer)}{against}"
    if np.isnan(difference.p_value):
        if difference.mean and not scorer.greater_is_better:  # a plus sign would look like a gain
            size += " (behind)" if difference.mean > 0 else " (ahead)"
        return f"{first} against {second}: {size}, with no interval because {difference.method}."
    size += f" ({_evidence(difference, scorer)})"
    if not difference.is_clear:
        return (
            f"There is no clear difference between {first} and {second}: {size}{_why(difference)}."
        )
    return (
        f"{first} is {'better' if is_win(difference, scorer) else 'worse'} than {second}: {size}."
    )


def _given_up(run: Run, tree: str, forest: str) -> str:
    scorer, difference = run.scorer(), run.difference(forest, tree)
    if np.isnan(difference.mean):
        return of_pair(run, tree, forest)
    size = f"{scorer.format_difference(difference.mean)[1:]}{_unit(scorer)} in {scorer.name}"
    is_behind = difference.mean != 0 and (difference.mean > 0) == scorer.greater_is_better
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
        difference = run.difference(tree, forest)
    return f"{claim} ({_evidence(difference, scorer)}){_why(difference)}."


def _periods_won(run: Run, a: str, b: str, scorer: Scorer) -> str:
    def won_against(scores: Floats) -> int:
        return sum(wins(run.scores(a, scorer.name), scores, scorer))

    periods = counted(len(run.plan.splits), "period")
    sentence = f"It won {won_against(run.scores(b, scorer.name))} of {periods}"
    if b == BASELINE and constant_is_stronger(run, scorer):
        n_won = won_against(run.best_constant(scorer.name).scores)
        sentence += f" against Zero Rule, and {n_won} against the best constant"
    return sentence + "."


def _unit(scorer: Scorer) -> str:
    return " points" if scorer.in_percent else ""


def format_interval(ends: Sequence[float], scorer: Scorer) -> str:
    return " to ".join(map(scorer.format_difference, ends))


def _evidence(difference: Difference, scorer: Scorer) -> str:
    p_value = difference.adjusted_p_value
    evidence = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
    if p_value != difference.p_value:
        evidence = f"adjusted {evidence}"
    if np.isnan(difference.low):
        return evidence
    return f"95% interval {format_interval([difference.low, difference.high], scorer)}, {evidence}"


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
