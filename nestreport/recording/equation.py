"""The final model's equation, checked against the model, and an example worked with it."""

from dataclasses import replace
from math import floor, log10, sqrt

import numpy as np

from nestreport.data.ordered import SortedColumns, commonest, known
from nestreport.data.table import Column, Floats, Rows, Table
from nestreport.errors import DataError, FitError
from nestreport.formula import Piece, UnwritableError
from nestreport.formula.syntax import spell_name
from nestreport.metrics.outputs import by_name, stacked
from nestreport.models.base import Features, Sample
from nestreport.models.fitted import Fitted
from nestreport.models.regression import Regression
from nestreport.models.solvers.incidence import cumulative_incidence
from nestreport.record.equation import BaselineRisk, Equation, HazardSteps, LinearPredictor, Summand

MOST_SUMMANDS = 120
MOST_STEPS = 20  # of a competing cause's baseline, besides one at each risk time
PROBES = 500  # rows on which the digits are tried, besides each column's extremes
ACCURACY = 2e-5  # of a linear predictor; without a link, as a share of its range
NEGLIGIBLE = 1e-9  # on the same scale: what is left of a smooth that shrank to a line


def rounded(value: float, spread: float) -> float:
    """To two digits of the spread."""
    return round(float(value), 1 - floor(log10(spread))) if spread else value


def typical_row(final: Fitted, columns: SortedColumns, rows: Rows) -> dict[str, Column]:
    """Each column's commonest level or rounded median."""
    terms, found = final.candidate.terms, {}
    for name in (leaf.detail for leaf in terms.leaves):
        column, ordered = columns.table[name], known(columns.of(name, rows))
        if not (n := len(ordered)):
            value = np.nan
        elif column.kind in ("label", "logical") or name in terms.codes:
            value = commonest(ordered, 1)[0].item()
        else:
            value, centred = ordered.item((n - 1) // 2), ordered - ordered.sum() / n
            if ordered[0] < (near := rounded(value, sqrt(centred @ centred / n))) < ordered[-1]:
                value = round(near) if column.kind == "date" else near
        found[name] = column.holding(np.array([value], dtype=float))
    return found


def _probes(table: Table, names: list[str], rows: Rows) -> Rows:
    found = [rows[:: len(rows) // PROBES + 1]]
    for _, values in table.stacked(names, rows):
        for end in np.fmin, np.fmax:
            found.append(rows[(values == end.reduce(values, axis=1)[:, None]).argmax(axis=1)])
    return np.unique(np.concatenate(found))


def _digits(values: Floats, coefficients: Floats, wanted: Floats, allowed: float) -> int | None:
    for digits in range(4, 16):
        printed = np.char.mod(f"%.{digits}g", coefficients).astype(float)
        if np.abs(values @ printed - wanted).max() <= allowed:
            return digits
    return None


def _pooling_gap(model: Regression, probes: Features) -> float | None:
    if not model.imputed[1:]:
        return None
    mean = np.array([one.fit.predict(probes) for one in model.imputed]).mean(axis=0)
    return float(np.abs(model.fit.predict(probes) - mean).max())


def _centred(model: Regression, etas: Floats) -> Regression:
    """With hazards' predictors at 0 on average, so that the baseline is an ordinary row's."""
    if model.log_hazards is None:
        return model
    means = etas.mean(axis=0)
    logs = model.log_hazards + (means[:, None] if model.stops else means)
    return model._replace(at_origin=list(model.at_origin - means), log_hazards=logs)


def _baseline_risks(model: Regression) -> list[BaselineRisk]:
    if model.log_hazards is None or model.stops:
        return []
    risks = -np.expm1(-np.exp(model.log_hazards))
    return [
        BaselineRisk(stratum=stratum, time=time, risk=risk)
        for (stratum, time), risk in zip(model.baselines, risks, strict=True)
    ]


def _in_steps(
    model: Regression, logs: Floats, probes: Features, etas: Floats
) -> tuple[HazardSteps, Floats]:
    """The baselines, merged into few enough intervals to print, and the first probe's risks."""
    ends = np.union1d(np.arange(0, logs.shape[1], -(-logs.shape[1] // MOST_STEPS)), model.stops)
    ends = ends[np.diff(np.exp(logs[:, ends]).sum(axis=0), prepend=0) > 0]
    counts = ends.searchsorted(model.stops, side="right")
    offset = 0 if probes.offset is None else probes.offset[:, None]
    risks = cumulative_incidence(etas + offset, logs[:, ends], (counts - 1).tolist())
    gap = np.abs(risks - np.asarray(model.fit.predict(probes)).reshape(risks.shape)).max()
    steps = np.diff(np.exp(logs[:, ends]), prepend=0).clip(0)
    return HazardSteps(by_cause=steps.tolist(), counts=counts.tolist(), gap=round(gap, 6)), risks[0]


def equation(
    final: Fitted, model: Regression, sample: Sample, rows: Rows, ordered: SortedColumns
) -> Equation | None:
    """None if it is too long, or a term has no form in plain arithmetic."""
    study, slopes = final.model.learner.study, model.slopes
    if np.count_nonzero(slopes) > MOST_SUMMANDS or len(final.candidate.terms.leaves) > 1000:
        return None
    typical = typical_row(final, ordered, rows)
    probes = _probes(sample.table, list(typical), rows)
    columns = {
        name: one.holding(np.concatenate([one.values, sample.table[name].values[probes]]))
        for name, one in typical.items()
    }
    tried = np.arange(len(probes) + 1)  # the example, then the probes
    encoding = final.encoding.on(tried, columns)
    try:
        moved, offset = encoding.matrix(tried) @ slopes, encoding.offset(tried)
        etas = moved + model.intercepts + (0 if offset is None else offset[:, None])
        model = _centred(model, etas[1:])
        wanted = moved + model.intercepts
        pieces = [Piece("", np.ones(len(tried)), model.intercepts)]
        pieces += encoding.written(slopes, tried)
        offsets = encoding.written_offsets(tried, len(model.linear))
        unit = None if sample.log_exposure is None else np.zeros(len(tried))
        example = Features(replace(sample, log_exposure=unit), encoding, tried[:1], None)
        gap = _pooling_gap(model, replace(example, rows=tried))
        outputs = final.model.learner.outputs
        predicted = by_name(outputs, stacked(outputs, model.fit.predict(example))[0])
    except (UnwritableError, DataError, FitError):  # as for log(a − b) at their medians
        return None
    steps = None
    if model.log_hazards is not None and model.stops:
        steps, risks = _in_steps(model, model.log_hazards, replace(example, rows=tried), wanted)
        predicted = dict(zip(predicted, risks[:, None], strict=True))
    merged: dict[str, Piece] = {}
    for piece in pieces:
        earlier = merged[piece.text].loadings if piece.text in merged else 0
        merged[piece.text] = piece._replace(loadings=piece.loadings + earlier)
    _, values, coefficients = map(np.array, zip(*merged.values(), strict=True))
    scale = (np.ptp(wanted) or np.abs(wanted).max()) if model.form == "identity" else 1
    reach = np.abs(values).max(axis=1)[:, None] * np.abs(coefficients)
    coefficients[(reach > 0) & (reach < NEGLIGIBLE * scale)] = 0
    merged = {
        text: one._replace(loadings=own)
        for (text, one), own in zip(merged.items(), coefficients, strict=True)
    }
    digits = _digits(values.T, coefficients, wanted, ACCURACY * scale)
    if not digits or np.count_nonzero(coefficients) > MOST_SUMMANDS:
        return None
    if study.exposure:
        offsets.append(Piece(f"log({spell_name(study.exposure)})", np.zeros(1), np.ones(1)))
    pieces = [*merged.values(), *offsets]
    terms = final.candidate.terms
    read = [*terms.evaluated[len(terms.fixed) :]]  # offsets and strata
    for label, term in zip(terms.labels, terms.products, strict=True):
        read += [expr for _, expr in term if final.kept is None or label in final.kept]
    used = {leaf.detail for expr in read for leaf in expr.leaves()}
    return Equation(
        form=model.form,
        digits=digits,
        predictors=[
            LinearPredictor(
                outcome=outcome,
                summands=[
                    Summand(term=text, coefficient=own[at], example=values[0])
                    for text, values, own in pieces
                    if own[at]
                ],
            )
            for at, outcome in enumerate(model.linear)
        ],
        thresholds=model.thresholds,
        baselines=_baseline_risks(model),
        steps=steps,
        pooling_gap=gap,
        for_new_group=bool(terms.random_effects),
        example={name: one.text(one.values[0]) for name, one in typical.items() if name in used}
        | ({study.exposure: "1"} if study.exposure else {}),
        predicted={name: one[0] for name, one in predicted.items()},
    )
