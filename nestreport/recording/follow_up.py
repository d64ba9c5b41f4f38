"""How long a survival study's rows were followed, and how that ended."""

import numpy as np

from nestreport.metrics.life_table import LifeTable
from nestreport.planning.prepare import Problem
from nestreport.record.follow_up import FollowUp, Tally


def follow_up(problem: Problem) -> FollowUp | None:
    if not problem.study.risk_times:
        return None
    outcomes, entry = problem.sample.outcomes[problem.rows], problem.sample.entry
    time, status = outcomes.observed, outcomes.extra["status"]
    tallies = []
    for risk_time in problem.study.risk_times:
        events = int(((status == 1) & (time <= risk_time)).sum())
        competing = int(((status > 1) & (time <= risk_time)).sum())
        censored = int(((status == 0) & (time < risk_time)).sum())
        followed = len(time) - events - competing - censored
        tallies.append(
            Tally(
                time=risk_time,
                events=events,
                competing=competing,
                censored=censored,
                followed=followed,
            )
        )
    table = LifeTable(time, status == 0, np.ones(len(time)))
    # As in R, a curve that rests at a half has its median midway along that step.
    lost = table.incidence(1.0 * (status == 0)).round(12)
    ends = [*table.times[lost >= 0.5][:1], *table.times[lost > 0.5][:1]]
    return FollowUp(
        median=np.mean(ends) if ends else None,
        tallies=tallies,
        last_known=None if entry is None else (entry[problem.rows] + time).max(),
    )
