"""What drives the predictions: effects, importance, and the terms over the outer folds."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from statistics import median

from nestreport.data.ordered import SortedColumns
from nestreport.evaluation.results import Evaluation
from nestreport.inference.importance import importance
from nestreport.models.fitted import Kept
from nestreport.models.model import Model
from nestreport.record.base import PROCEDURE
from nestreport.record.drivers import CoefficientRange, Drivers, TermStability
from nestreport.recording.effects import effects

_NUMBER = re.compile(r"(?<![\w.])(\d[\d.]*(?:e[-+]?\d+)?)")


def drivers(evaluation: Evaluation, columns: SortedColumns) -> Drivers:
    plan, study, outer = evaluation.plan, evaluation.study, evaluation.outer
    results = [result for _, result in evaluation.loops.refits]
    curves, held = effects(evaluation.final, plan.problem.sample, plan.final_rows.rows(), columns)
    permuted = [result.permuted for result in results]
    if evaluation.loops.limits:  # which are not permuted
        outer = replace(outer, predicted={PROCEDURE: outer.predicted[PROCEDURE][:, 0]})
    return Drivers(
        effects=curves,
        held=held,
        importance=importance(outer, study, plan.problem.fit_loss, permuted)
        if study.importance
        else [],
        permutations=evaluation.loops.job.permutations,
        terms=_terms(evaluation, [result.kept for result in results]),
    )


def _tuned_labels(models: Iterable[Model]) -> dict[str, str]:
    """One label, such as ns(x, …), for the terms that differ only by a grid's numbers."""
    found: dict[str, str] = {}
    for model in (model for model in models if model.terms[1:]):
        for labels in zip(*(terms.labels for terms in model.terms), strict=False):
            pieces = [_NUMBER.split(label) for label in labels]
            if len({*labels}) > 1 and len({tuple(one[::2]) for one in pieces}) == 1:
                shared = [one[0] if len({*one}) == 1 else "…" for one in zip(*pieces, strict=True)]
                found |= dict.fromkeys(labels, "".join(shared))
    return found


def _merged(kept: Kept, labels: Mapping[str, str]) -> Kept:
    """Another grid point gives a term other columns, whose coefficients cannot be compared."""
    return {labels.get(term, term): {} if term in labels else own for term, own in kept.items()}


def _terms(evaluation: Evaluation, listed: list[Kept | None]) -> list[TermStability]:
    """The final model's terms in their order, and then those that only some fold used."""
    final, folds = evaluation.final.kept, [kept for kept in listed if kept is not None]
    if final is None or len(folds) < max(len(listed), 2):
        return []
    labels = _tuned_labels(evaluation.plan.problem.models)
    final, folds = _merged(final, labels), [_merged(kept, labels) for kept in folds]

    def of(term: str) -> TermStability:
        fits = [kept[term] for kept in folds if term in kept]
        own = final.get(term, {})
        names = dict.fromkeys(name for fit in [own, *fits] for name in fit)
        estimates = {name: [fit[name] for fit in fits if name in fit] for name in names}
        coefficients = [
            CoefficientRange(
                name=name,
                final=own.get(name),
                folds=len(values),
                low=min(values, default=None),
                median=median(values) if values else None,
                high=max(values, default=None),
            )
            for name, values in estimates.items()
        ]
        return TermStability(
            term=term, kept=len(fits), in_final=term in final, coefficients=coefficients
        )

    return [of(term) for term in dict.fromkeys(term for kept in [final, *folds] for term in kept)]
