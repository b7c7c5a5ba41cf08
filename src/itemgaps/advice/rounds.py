"""Replications spent in rounds, on the methods whose verdicts are open.

Work is reckoned from the study's size and never timed, so no verdict depends on the machine.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from itemgaps.advice.options import Request
from itemgaps.advice.study import AdviceStudy
from itemgaps.cores import available_cores
from itemgaps.report.outcome import Outcome
from itemgaps.report.verdict import Verdict
from itemgaps.study.run.inprocess import Memory, simulate
from itemgaps.study.spec.load import load_study

FIRST_ROUND = (10, 100)
MOST_REPLICATIONS = 3200
_FIRST_SECONDS, _FURTHER_SECONDS = 20, 90
_BATCHES_IN_FIRST_ROUND = 10

Judge = Callable[[Outcome], Mapping[str, Verdict]]


def run_rounds(
    plan: AdviceStudy, methods: Sequence[str], judge: Judge, request: Request
) -> Outcome:
    """Double the replications of the undecided `methods`, which come in order of preference.

    That ends at the number that was asked for, or else when the work is spent.
    """
    asked, cores = request.replicating.replications, request.cores or available_cores()
    first = min(asked, FIRST_ROUND[1]) if asked else _first_round(plan, methods)
    counts, kept = dict.fromkeys(methods, first), Memory()
    seconds = np.inf if asked else _FURTHER_SECONDS
    size = first // _BATCHES_IN_FIRST_ROUND
    while True:
        study = load_study(plan.write(counts, asked))
        results = simulate(study, cores, request.progress, batch_size=size, kept=kept)
        outcome = Outcome(study, results)
        verdicts = judge(outcome)
        raised, seconds = _next_round(plan, counts, verdicts, asked or MOST_REPLICATIONS, seconds)
        if raised == counts:
            break
        counts = raised
    # A longer run of the study file then goes to the open verdicts alone.
    undecided = [method for method in methods if verdicts[method] is Verdict.UNDECIDED]
    plan.write(counts | dict.fromkeys(undecided, study.replications), asked)
    return outcome


def _first_round(plan: AdviceStudy, methods: Sequence[str]) -> int:
    affordable = _FIRST_SECONDS / sum(map(plan.seconds, methods))
    return round(int(np.clip(affordable, *FIRST_ROUND)), -1)


def _next_round(
    plan: AdviceStudy,
    counts: dict[str, int],
    verdicts: Mapping[str, Verdict],
    most: int,
    seconds: float,
) -> tuple[dict[str, int], float]:
    """The replications after one more round, and the work then left.

    While the best method that is not unsafe is open and can go on, it has the round to itself.
    """
    raised = dict(counts)
    candidates = [method for method in counts if verdicts[method] is not Verdict.FAILS]
    for method in candidates:
        more = int(min(counts[method], most - counts[method], seconds / plan.seconds(method)))
        if verdicts[method] is Verdict.UNDECIDED and more:
            raised[method] += more
            seconds -= more * plan.seconds(method)
            if method == candidates[0]:
                break
    return raised, seconds
