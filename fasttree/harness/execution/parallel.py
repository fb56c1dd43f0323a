"""Where the splits run: in turn, on threads, in joblib's processes or on a cluster."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from operator import call
from typing import Any

from fasttree.harness.execution.cluster import run_on_cluster
from fasttree.harness.execution.learners import NativeLearner
from fasttree.harness.execution.trial import Outcome, Trial
from fasttree.harness.resampling.splits import Split
from fasttree.tree.threads import run_all, thread_count


def run_trials(
    trials: Sequence[Trial],
    splits: Sequence[Split],
    n_jobs: int | None,
    advance: Callable[[], None],
    meanwhile: Callable[[], object],
) -> list[list[Outcome]]:
    """Each trial's outcome on each split.

    Our own estimators release the GIL and share their prepared data, so they get threads. Others
    may be neither safe nor quick on threads, so they run in turn unless joblib is asked for.
    `meanwhile` is work that may share the threads. It may be called any number of times, or never.
    """
    backend, configured_jobs = _configured_backend()
    if hasattr(backend, "client"):
        return run_on_cluster(backend, trials, splits, advance)
    n_jobs = configured_jobs if n_jobs is None else n_jobs
    outcomes = []
    for trial in trials:
        learner = trial.learner
        if isinstance(learner, NativeLearner) and backend is None:
            with learner.threads(n_jobs, len(splits)) as n_threads:
                outcomes.append(_on_threads(trial, splits, n_threads, advance, meanwhile))
        elif n_jobs in (None, 1):
            outcomes.append(_on_threads(trial, splits, 1, advance, meanwhile))
        else:
            outcomes.append(_through_joblib(trial, splits, thread_count(n_jobs, 0), advance))
    return outcomes


def _configured_backend() -> tuple[Any, int | None]:
    """The processes or cluster that `joblib.parallel_config` names, if any, and its job count."""
    if "joblib" not in sys.modules:
        return None, None
    from joblib.parallel import get_active_backend

    backend, _ = get_active_backend(prefer="threads")
    _, n_jobs = get_active_backend()  # the preference for threads would hide it
    return None if getattr(backend, "supports_sharedmem", False) else backend, n_jobs


def _on_threads(
    trial: Trial,
    splits: Sequence[Split],
    n_threads: int,
    advance: Callable[[], None],
    meanwhile: Callable[[], object],
) -> list[Outcome]:
    def run(number: int) -> Outcome:
        outcome = trial.run(splits[number], number, max(1, n_threads // len(splits)))
        advance()
        return outcome

    jobs: list[Callable[[], Any]] = [meanwhile, *(partial(run, i) for i in range(len(splits)))]
    return run_all(call, jobs, n_threads)[1:]


def _through_joblib(
    trial: Trial, splits: Sequence[Split], n_jobs: int, advance: Callable[[], None]
) -> list[Outcome]:
    from joblib import Parallel, delayed

    calls = (delayed(trial.run)(split, number, 1) for number, split in enumerate(splits))
    outcomes = []
    for outcome in Parallel(n_jobs, return_as="generator")(calls):
        outcomes.append(outcome)
        advance()
    return outcomes
