"""Test rows' outcomes, made ready for scoring."""

from collections.abc import Callable, Iterable

from nestreport.data.table import Rows
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes


def held_out(
    outcomes: Outcomes, train: Callable[[], Rows], test: Rows, measures: Iterable[Measure]
) -> Outcomes:
    """Add what the measures learn from the training rows, which are listed only if needed."""
    held = outcomes[test]
    if references := dict(measure.reference for measure in measures if measure.reference):
        rows = train()
        held.extra.update({name: learn(outcomes, rows, test) for name, learn in references.items()})
    return held
