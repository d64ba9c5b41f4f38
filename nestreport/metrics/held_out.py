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
    if references := {one.column: one for measure in measures for one in measure.references}:
        rows = train()
        held.extra.update({k: one.learn(outcomes, rows, test) for k, one in references.items()})
    return held


def part_of(held: Outcomes, entries: Rows, measure: Measure) -> Outcomes:
    """Some held-out entries, such as one group's, scored as a test set of their own."""
    part = held[entries]
    for reference in measure.references:
        if reference.of_test:
            part.extra[reference.column] = reference.learn(held, entries, entries)
    return part
