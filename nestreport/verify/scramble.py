"""A sample whose held-out rows hold other rows' values."""

from dataclasses import dataclass, replace

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.metrics.outcomes import Outcomes
from nestreport.planning.plan import Plan
from nestreport.planning.prepare import columns_of, lags_of
from nestreport.planning.sample import with_lags
from nestreport.splits.stream import Stream

_TRIES = 30


@dataclass(frozen=True)
class Scrambler:
    """Values come from training rows, so they are ones that the formula and the family accept."""

    plan: Plan
    train: Rows
    stream: Stream

    def scrambled(self, responses: Rows, predictors: Rows, *, mixed: bool = False) -> Plan:
        """Replace these rows' responses, and those rows' predictors. The folds stay as they are.

        With `mixed`, each column draws its own donors, which makes rows that no fit has seen.
        """
        problem, study = self.plan.problem, self.plan.study
        sample, models = problem.sample, [*problem.models, *self.plan.benchmarks]
        random = np.random.RandomState(self.stream.seed())  # NumPy never changes this one
        table, outcomes = sample.table, sample.outcomes

        inputs = {*columns_of(models), *(lag.name for lag in lags_of(models)), study.exposure}
        inputs -= {study.group, study.time}
        fed = [lag for lag in lags_of(models) if lag.column in problem.response.columns]
        inputs -= {lag.name for lag in fed if study.recursive}
        donors = self._unlike(responses, outcomes.observed, random)
        columns = {
            name: _swapped(table[name].values, responses, donors)
            for name in {*problem.response.columns, study.weights} - inputs
            if name
        }
        observed, weight, *extra = (
            _swapped(values, responses, donors)
            for values in (outcomes.observed, outcomes.weight, *outcomes.extra.values())
        )

        held = np.setdiff1d(responses, self.train)
        if sample.entry is not None and len(held) and "later" in self.plan.keeps:
            # What befell a training row after the first test row entered is the future too.
            now = sample.entry[self.plan.splits[0].test.mask()].min()
            later = self.train[(sample.entry + observed - now)[self.train].round(8) > 0]
            observed[later] *= 1 + random.uniform(size=len(later))
            status = extra[list(outcomes.extra).index("status")]
            status[later] = status[later] != 1

        donors, exposure = random.choice(self.train, len(predictors)), sample.log_exposure
        for name in sorted(filter(None, inputs)):
            own = random.permutation(donors) if mixed and name != study.exposure else donors
            columns[name] = _swapped(table[name].values, predictors, own)
        table = table.with_columns({k: replace(table[k], values=v) for k, v in columns.items()})
        if study.recursive:  # a test row's own lags hold responses from after the origin
            table = with_lags(table, sample.layout, fed)
        sample = replace(
            sample,
            table=table,
            outcomes=Outcomes(observed, weight, dict(zip(outcomes.extra, extra, strict=True))),
            layout=replace(sample.layout, observed=observed),
            log_exposure=None if exposure is None else _swapped(exposure, predictors, donors),
        )
        return replace(self.plan, problem=replace(problem, sample=sample))

    def _unlike(self, rows: Rows, values: Floats, random: np.random.RandomState) -> Rows:
        """Donors whose value is another. Every seventh may match, or balanced classes would swap
        and leave every total as it was."""
        donors = random.choice(self.train, len(rows))
        for _ in range(_TRIES):
            alike = (values[donors] == values[rows]) & (np.arange(len(rows)) % 7 != 6)
            donors[alike] = random.choice(self.train, np.count_nonzero(alike))
        return donors


def _swapped(values: Floats, rows: Rows, donors: Rows) -> Floats:
    swapped = values.copy()
    swapped[rows] = values[donors]
    return swapped
