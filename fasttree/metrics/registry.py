"""The metrics that have names. `Scorer` says what the fields of an entry mean."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fasttree._types import Floats
from fasttree.metrics import formulas, pruning
from fasttree.metrics.formulas import Answers, ConfusionFormula
from fasttree.metrics.pruning import ConfusionScore, PredictionLoss, RankingScore
from fasttree.metrics.scorer import Family, Scorer


def _of_confusion(
    name: str, formula: ConfusionFormula, family: Family, if_undefined: float = np.nan, **more: Any
) -> Scorer:
    """One formula serves scoring and pruning. Pruning scores `if_undefined` in place of NaN."""
    form = ConfusionScore(formula, family is Family.POSITIVE_LABELS, if_undefined)
    more |= {"bounds": (-1, 1)} if family is Family.AGREEMENT else _SHARE
    return Scorer(name, form.score, family=family, pruning=form, **more)


def _mean_loss(name: str, losses: Callable[[Answers], Floats], **more: Any) -> Scorer:
    formula = partial(formulas.mean_of, losses)
    return Scorer(name, formula, is_mean=True, losses=losses, **_LOSS, **more)


def _by_name(*scorers: Scorer) -> dict[str, Scorer]:
    return {scorer.name: replace(scorer, same_as=scorer.name) for scorer in scorers}


_SHARE: dict[str, Any] = {"bounds": (0, 1), "in_percent": True}
_LOSS: dict[str, Any] = {"bounds": (0, np.inf), "greater_is_better": False, "family": Family.LOSS}
_area = partial(Scorer, bounds=(0, 1), needs_proba=True, rests_on=formulas.actual_rows)
_OF_SQUARES: dict[str, Any] = {
    "pruning": PredictionLoss("squared", degree=2),
    "error_name": "mean squared error",
    "best_number": "mean",
    "losses": formulas.scaled_squared_errors,
}

CLASSIFICATION = _by_name(
    Scorer(
        "accuracy",
        formulas.accuracy,
        **_SHARE,
        is_mean=True,
        sklearn_names=("accuracy_score", "zero_one_loss"),
        pruning=pruning.ErrorRate(),
        error_name="share misclassified",
        family=Family.HITS,
    ),
    _of_confusion(
        "balanced_accuracy",
        formulas.recall,
        Family.BALANCED,
        sklearn_names=("balanced_accuracy_score",),
        error_name="1 - balanced accuracy",
        threshold_for="balanced_accuracy",
        rests_on=formulas.actual_rows,
    ),
    _of_confusion(
        "precision",
        formulas.precision,
        Family.POSITIVE_LABELS,
        undefined_when="no row is predicted positive",
        sklearn_names=("precision_score",),
        error_name="1 - precision",
        threshold_for="f1",  # by precision alone, flagging few rows would win
        rests_on=formulas.predicted_rows,
    ),
    _of_confusion(
        "recall",
        formulas.recall,
        Family.POSITIVE_LABELS,
        undefined_when="no test row is positive",
        sklearn_names=("recall_score",),
        error_name="1 - recall",
        threshold_for="f1",  # by recall alone, flagging all rows would win
        rests_on=formulas.actual_rows,
    ),
    _of_confusion(
        "f1",
        formulas.f1,
        Family.POSITIVE_LABELS,
        undefined_when="no row is positive or predicted so",
        sklearn_names=("f1_score",),
        error_name="1 - F1",
        threshold_for="f1",
        chance=formulas.f1_by_chance,
        rests_on=formulas.mean_rows,
    ),
    _of_confusion(
        "kappa",
        formulas.kappa,
        Family.AGREEMENT,
        undefined_when="only one class occurs",
        sklearn_names=("cohen_kappa_score",),
        error_name="1 - kappa",
        threshold_for="kappa",
        rests_on=formulas.mean_rows,
    ),
    _of_confusion(
        "mcc",
        formulas.mcc,
        Family.AGREEMENT,
        if_undefined=0.0,  # a tree that predicts one class has no skill
        undefined_when="one class alone is tested or predicted",
        sklearn_names=("matthews_corrcoef",),
        error_name="1 - MCC",
        threshold_for="mcc",
        chance=formulas.mcc_by_chance,
        rests_on=formulas.geometric_mean_rows,
        is_correlation=True,
    ),
    _area(
        "roc_auc",
        formulas.roc_auc,
        undefined_when="the test rows hold one class",
        sklearn_names=("roc_auc_score",),
        pruning=RankingScore(is_auc=True),
        error_name="1 - ROC AUC",
        family=Family.BALANCED,
    ),
    _area(
        "average_precision",
        formulas.average_precision,
        undefined_when="no test row is positive",
        sklearn_names=("average_precision_score",),
        pruning=RankingScore(is_auc=False),
        error_name="1 - average precision",
        family=Family.POSITIVE_RANKS,
        chance=formulas.average_precision_by_chance,
    ),
    _mean_loss(
        "log_loss",
        formulas.log_losses,
        needs_proba=True,
        sklearn_names=("log_loss", "d2_log_loss_score"),
        pruning=pruning.LOG_LOSS,
        error_name="log loss",
        mistake=formulas.log_loss_of_mistake,
    ),
    _mean_loss(
        "brier",
        formulas.brier_losses,
        needs_proba=True,
        sklearn_names=("brier_score_loss", "d2_brier_score"),
        pruning=pruning.BRIER,
        error_name="Brier score",
        can_be_zero=True,
    ),
    _mean_loss(
        "cost",
        formulas.costs,
        pruning=pruning.MeanCost(),
        error_name="mean cost",
        can_be_zero=True,
        mistake=formulas.highest_cost,
    ),
)

REGRESSION = _by_name(
    Scorer(
        "mse",
        formulas.mse,
        **_LOSS,
        **_OF_SQUARES,
        is_mean=True,
        sklearn_names=("mean_squared_error",),
    ),
    Scorer(
        "rmse",
        formulas.rmse,
        **_LOSS,
        **_OF_SQUARES,
        sklearn_names=("root_mean_squared_error",),
        loss_power=0.5,
    ),
    _mean_loss(
        "mae",
        formulas.absolute_errors,
        sklearn_names=("mean_absolute_error", "d2_absolute_error_score"),
        pruning=PredictionLoss("absolute", degree=1),
        error_name="mean absolute error",
        best_number="median",
    ),
    Scorer(
        "r2",
        formulas.r2,
        **_OF_SQUARES,
        bounds=(-np.inf, 1),
        undefined_when="the test rows hold one value",
        sklearn_names=("r2_score",),
        family=Family.LOSS,
        is_relative=True,
    ),
    _mean_loss(
        "mape",
        formulas.relative_errors,
        in_percent=True,
        sklearn_names=("mean_absolute_percentage_error",),
        check_target=formulas.check_mape,
        pruning=PredictionLoss("relative"),
        error_name="mean absolute percentage error",
        best_number="median of ratios",
    ),
    _mean_loss(
        "poisson_deviance",
        formulas.poisson_deviances,
        sklearn_names=("mean_poisson_deviance",),
        check_target=formulas.check_poisson,
        pruning=PredictionLoss("poisson", degree=1),
        error_name="mean Poisson deviance",
        best_number="mean",
    ),
)

METRICS = CLASSIFICATION | REGRESSION
BY_TASK = {"classification": CLASSIFICATION, "regression": REGRESSION}


def estimator_score(answers: Answers) -> float:
    """What `score` and `oob_score_` give: accuracy, or R².

    R² is undefined where the target is constant. Here it is 1 for a perfect fit and otherwise 0,
    since scikit-learn's searches expect that.
    """
    if (weights := answers.weights) is not None:  # an exact scaling keeps their products in range
        answers = replace(answers, weights=np.ldexp(weights, -np.frexp(weights.max())[1]))
    if not answers.target.is_regression:
        return METRICS["accuracy"](answers)
    answers = answers if weights is None else answers.take(weights > 0)
    score = METRICS["r2"](answers)
    return float((answers.predicted == answers.actual).all()) if np.isnan(score) else score
