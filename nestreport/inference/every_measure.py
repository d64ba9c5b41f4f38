"""The study's other measures, for each model and benchmark as for the procedure."""

from collections.abc import Mapping
from contextlib import suppress

from nestreport.errors import StudyError
from nestreport.inference.comparisons import compare
from nestreport.inference.estimates import estimate, unknown
from nestreport.inference.outer import OuterPredictions
from nestreport.metrics.measure import Measure
from nestreport.record.base import AUTOMATIC, PROCEDURE
from nestreport.record.results import Comparison, Estimate, Scored


def every_measure(
    outer: OuterPredictions,
    measures: Mapping[str, Measure],
    own: dict[str, Estimate],
    models: Mapping[str, Estimate],
    benchmarks: Mapping[str, Estimate],
) -> dict[str, Scored]:
    """From each one's loss, and the procedure's `own` measures, whose aggregation they follow."""

    def one(name: str, loss: Estimate, like: Estimate) -> Estimate:
        measure, how = measures[like.measure], (like.aggregation, like.confidence)
        if like.measure == loss.measure:
            return loss
        if name not in outer.predicted:
            return unknown(measure, *how, vars(loss)["reason"])
        try:
            return estimate(outer, measure, name, *how)
        except StudyError as error:  # the user's own measure may refuse, say, a constant
            return unknown(measure, *how, str(error).rstrip("."))

    return {
        name: Scored.of(
            own if [*models] == [name] else {k: one(name, loss, like) for k, like in own.items()}
        )
        for name, loss in {**models, **benchmarks}.items()
    }


def metric_comparisons(
    outer: OuterPredictions,
    measures: Mapping[str, Measure],
    own: Mapping[str, Estimate],
    benchmarks: Mapping[str, Scored],
    first: str = PROCEDURE,
) -> list[Comparison]:
    """The procedure against each benchmark of the author's, in each measure but the loss."""
    found = []
    for key, like in list(own.items())[1:]:
        pairs = [
            (first, name)
            for name, one in benchmarks.items()
            if name not in AUTOMATIC and None not in (like.value, one.metrics[key].value)
        ]
        if measures[key].ideal is None:  # or neither would be the better
            with suppress(StudyError):  # as above
                found += compare(outer, measures[key], pairs, like.aggregation, like.confidence)
    return found
