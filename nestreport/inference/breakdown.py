"""Every built-in measure, and the width of the limits, by model, by step ahead and by series."""

from collections.abc import Mapping

import numpy as np

from nestreport.data.table import Floats, Rows
from nestreport.inference.estimates import Scoring
from nestreport.inference.outer import OuterPredictions
from nestreport.metrics.measure import Average, Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.record.base import PROCEDURE
from nestreport.record.forecasts import Breakdown, Figures
from nestreport.spec.study import StudySpec
from nestreport.splits.layout import Coded

MOST_STEPS = 1000


def _pooled(measure: Average, outcomes: Outcomes, predicted: Floats, codes: Rows) -> Floats:
    sums = [
        np.bincount(
            codes, outcomes.weight * (term(outcomes, predicted[None]).ravel() if term else 1)
        )
        for term in (measure.numerator, measure.denominator)
    ]
    return measure.from_sums(np.array(sums))


def _width(level: int) -> Average:
    def width(_: Outcomes, predicted: Floats) -> Floats:
        return predicted[..., 2 * level + 2] - predicted[..., 2 * level + 1]

    return Average(
        name="width",
        label="",
        numerator=lambda *given: np.nan_to_num(width(*given), posinf=np.inf),
        denominator=lambda *given: 1.0 - np.isnan(width(*given)),
    )


@np.errstate(all="ignore")
def breakdown(
    outer: OuterPredictions, study: StudySpec, measures: Mapping[str, Measure]
) -> Breakdown:
    own = {name: one for name, one in measures.items() if isinstance(one, Average)}
    widths = [_width(level) for level in range(len(study.prediction_intervals))]
    names = [name for name in outer.predicted if name not in outer.ranks_only]
    loss = own.get(next(iter(measures)))

    def of_model(name: str) -> Figures:
        def pooled(measure: Average) -> float:
            about = outer.about(measure, name)
            return Scoring(about, measure, name).mean("pooled").value if about.folds else np.nan

        return Figures(
            label=name,
            rows=outer.rows_scored,
            measures={key: pooled(measure) for key, measure in own.items()},
            widths=[pooled(width) for width in widths],
        )

    def by(coded: Coded, rivals: list[str]) -> list[Figures]:
        def pooled(measure: Average, name: str = PROCEDURE) -> list[float]:
            return list(_pooled(measure, outer.outcomes, outer.predicted[name], coded.codes))

        values = {key: pooled(measure) for key, measure in own.items()}
        losses = {name: pooled(loss, name) for name in rivals} if loss else {}
        spans, stride = [pooled(width) for width in widths], outer.rows.max() + 1
        codes = coded.codes
        if outer.rows_scored < len(codes):  # a row is counted once
            codes = np.unique(codes * stride + outer.rows) // stride
        rows = np.bincount(codes)
        return [
            Figures(
                label=coded.labels[code],
                rows=rows[code],
                measures={key: each[code] for key, each in values.items()},
                widths=[each[code] for each in spans],
                losses={name: each[code] for name, each in losses.items()},
            )
            for code in rows.nonzero()[0].tolist()
        ]

    by_step, by_series = [], []
    if outer.steps is not None and 1 < len(np.unique(outer.steps)) <= MOST_STEPS:
        steps = Coded(outer.steps, [str(step) for step in range(outer.steps.max() + 1)])
        by_step = by(steps, [name for name in names if name != PROCEDURE])
    if outer.groups and "later" in outer.keeps:
        by_series = by(outer.groups, [])
    return Breakdown(
        by_model=[of_model(name) for name in names], by_step=by_step, by_series=by_series
    )
