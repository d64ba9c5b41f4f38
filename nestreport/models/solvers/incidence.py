"""The risk of one cause, from the hazards of all that compete."""

from collections.abc import Sequence

import numpy as np

from nestreport.models.solvers.path import Floats

CELLS = 2**16  # rows × steps at once, so that they stay in the cache


def turning_times(time: Floats, status: Floats, risk_times: Sequence[float]) -> Floats:
    """The times at which baselines are needed.

    Over a run of times at which only the event occurs, or only other causes, the sum in
    `cumulative_incidence` telescopes, so the run's last time serves for it all.
    """
    ended = (status > 0) & (time <= risk_times[-1])
    times, position = np.unique(time[ended], return_inverse=True)
    share = np.bincount(position, status[ended] == 1) / np.bincount(position)
    is_last = (np.diff(share, append=-1) != 0) | (share % 1 > 0)
    return np.union1d(times[is_last], risk_times)


def cumulative_incidence(linear: Floats, log_baseline: Floats, stops: Sequence[int]) -> Floats:
    """The first cause's, as rows × stops. `linear` is rows × causes; a baseline has times."""
    cumulative = np.exp(log_baseline)
    steps = np.diff(cumulative, prepend=0).clip(0)
    gains = steps[0].nonzero()[0]
    before, steps = (cumulative - steps)[:, gains], steps[:, gains]
    counted = 1.0 * (gains[:, None] <= np.array(stops))
    ratios, risks = np.exp(linear.clip(-300, 300)), []
    for part in np.array_split(ratios, 1 + len(ratios) * len(gains) // CELLS):
        hazard = part @ steps
        gained = np.exp(-part @ before) * -np.expm1(-hazard) * (part[:, :1] * steps[0] / hazard)
        risks.append(gained @ counted)
    return np.concatenate(risks).clip(0, 1)
