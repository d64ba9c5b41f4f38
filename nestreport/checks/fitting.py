"""Trouble in tuning, fitting and predicting."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nestreport.checks.evidence import Evidence, Fitting
from nestreport.checks.rule import Finding, check, not_applicable, passed, warn_if
from nestreport.formula.splines import BSpline, RestrictedCubic
from nestreport.models.grid import PENALTIES, runs_backwards
from nestreport.models.model import Candidate, Model
from nestreport.words import Message, say

SMALLEST_GAIN, SMALLEST_GAIN_IN_SE = 0.001, 0.1
MOST_DISAGREEMENT = 0.2
MOST_EXTRAPOLATED = 0.05
# A placeholder that counts a term's columns.
FLEXIBILITY = r"\b(ns|bs|rcs|poly|cr|cc|cut|s)\((?:(?!knots|breaks)[^~+])*?, *(\w+ *= *)?\{%s\}"


class Edge(NamedTuple):
    wins: int
    is_clear: bool  # its gain over the neighbouring value, where it won
    text: Message


def _is_bound(model: Model, axis: str, value: float, is_top: bool) -> bool:
    """Whether an axis could go no further."""
    if is_top:
        return value == 1 and axis != "penalty"  # a fraction, or the greatest of smaller numbers
    if isinstance(value, int) and axis not in PENALTIES:
        cubic = f"{{{axis}}}" in (text := model.spec.formula or "") and (
            "bs(" in text or "rcs(" in text
        )
        return 0 <= value <= (3 if cubic else 1)
    return value == 0


def _gain(fitting: Fitting, at_end: list[int], beside: list[int]) -> tuple[int, float, bool]:
    """The folds won at an end, its mean relative gain in them, and whether that is worth having."""
    gains, noise = [], 0.0
    for fold, choice in enumerate(fitting.chosen):
        if choice in at_end:
            scores = fitting.scores[fold]
            size = abs(scores[choice])
            gains.append(np.fmax(np.fmin.reduce(scores[beside]) - scores[choice], 0) / size)
            noise += np.fmax(fitting.standard_errors[fold][choice], 0) / size
    is_clear = sum(gains) > max(SMALLEST_GAIN * len(gains), SMALLEST_GAIN_IN_SE * noise)
    return len(gains), float(sum(gains)) / max(len(gains), 1), bool(is_clear)


def _edges(fitting: Fitting, model: Model) -> Iterator[Edge]:
    """The ends of its numeric axes, natural bounds aside."""
    start = fitting.candidates.index(model.candidates[0])
    for axis in model.spec.grid:
        values = [candidate.params.get(axis, "") for candidate in model.candidates]
        ordered = sorted({value for value in values if type(value) in (int, float)})
        if len(ordered) < 2:
            continue
        for end, neighbour in (ordered[:2], ordered[:-3:-1]):
            is_top = end > neighbour
            if _is_bound(model, axis, end, is_top) or (is_top and None in values):
                continue
            at_end, beside = (
                [start + at for at, value in enumerate(values) if value == wanted]
                for wanted in (end, neighbour)
            )
            wins, gain, is_clear = _gain(fitting, at_end, beside)
            text = say(
                "checks.edge",
                model=model.name,
                axis=axis,
                value=end,
                count=wins,
                neighbour=neighbour,
                gain=gain,
            )
            yield Edge(wins, is_clear, text)


@check
def grid_edge(found: Evidence) -> Finding:
    fitting = found.fitting
    tuned = [model for model in fitting.models if len(model.candidates) > 1]
    edges = [edge for model in tuned for edge in _edges(fitting, model)]
    edges.sort(key=lambda edge: edge[:2], reverse=True)
    if not edges:
        return not_applicable()
    common = [edge for edge in edges if 2 * edge.wins >= len(fitting.chosen)]
    faults = [edge.text for edge in common if edge.is_clear]
    shown = faults[:3] or [edge.text for edge in edges[:1] if edge.wins]
    return warn_if(faults, folds=len(fitting.chosen), edges=shown)


def _complexity(model: Model, axis: str, formula: str) -> int:
    if f"{{{axis}}}" in formula:
        return bool(re.search(FLEXIBILITY % re.escape(axis), formula))
    return model.learner.complexity(axis)


@check
def grid_order(found: Evidence) -> Finding:
    known, backwards = False, []
    for model in [*found.fitting.models, *found.fitting.benchmarks]:
        grids = model.spec.grids or [model.spec.grid] if found.study.selection == "one_se" else []
        for axis, declared in (pair for grid in grids for pair in grid.items()):
            if complexity := _complexity(model, axis, model.spec.formula or found.study.formula):
                known = True
                if runs_backwards(axis, declared, complexity):
                    backwards.append((model.name, axis))
    return (
        warn_if(backwards, backwards=list(dict.fromkeys(backwards))) if known else not_applicable()
    )


@check
def unstable_selection(found: Evidence) -> Finding:
    fitting, folds = found.fitting, len(found.fitting.chosen)
    if sum(len(model.candidates) for model in fitting.models) == 1:
        return not_applicable()
    if folds < 3:
        return not_applicable(folds=folds)
    wins = Counter(fitting.chosen)
    most = max(wins.values())
    leaders = sorted(candidate for candidate, count in wins.items() if count == most)
    leader = fitting.candidates[leaders[0]]
    params = {axis: str(value) for axis, value in leader.params.items()}
    facts = {"model": leader.model, "params": params, "tied": len(leaders) > 1, "wins": most}
    if 2 * most >= folds:
        return passed(folds=folds, **facts)
    winners, counts, worse = list(wins), np.array([*wins.values()]), 0
    for own, scores, errors in zip(
        fitting.chosen, fitting.scores, fitting.standard_errors, strict=True
    ):
        worse += counts @ (scores[winners] > scores[own] + errors[own])
    share = worse / (folds * (folds - 1))
    return warn_if(share > MOST_DISAGREEMENT, folds=folds, disagreement=share, **facts)


def _is_far_along_path(fitting: Fitting, model: Model, candidate: Candidate) -> bool:
    """Whether its penalty, on a default path, is under half of any that was chosen."""
    refitted = [fitting.candidates[at] for at in fitting.refitted]
    return any(
        2 * candidate.params[axis]
        < min((one.params[axis] for one in refitted if one.model == model.name), default=0)
        for axis in model.learner.default_grid()
        if axis in PENALTIES
    )


@check
def failed_fits(found: Evidence) -> Finding:
    fitting = found.fitting
    if not found.splits.are_made and not fitting.problems:
        return not_applicable()
    problems = sorted(fitting.problems, key=lambda one: -one.count)
    models = {model.name: model for model in [*fitting.models, *fitting.benchmarks]}
    troubled = [fitting.candidates[at] for at in fitting.troubled]
    matter = problems and not all(
        _is_far_along_path(fitting, models[one.model], one) for one in troubled
    )
    return warn_if(
        matter or fitting.final_notes,
        models=len(models),
        problems=[say("checks.fit_problem", **vars(one)) for one in problems[:4]],
        other_kinds=len(problems[4:]),
        final=[say("checks.final_fit_problem", what=note) for note in fitting.final_notes],
    )


def _chosen(fitting: Fitting) -> list[Candidate]:
    return [fitting.candidates[at] for at in set(fitting.chosen)]


@check
def unseen_levels(found: Evidence) -> Finding:
    counts = found.fitting.unseen.most_common()
    if not counts and not any(one.terms.factors for one in _chosen(found.fitting)):
        return not_applicable()
    unseen = [say("checks.unseen_in", factor=factor, count=count) for factor, count in counts]
    return warn_if(unseen, predictions=len(found.performance.rows), unseen=unseen)


@check
def extrapolation(found: Evidence) -> Finding:
    transforms = (expr.detail for one in _chosen(found.fitting) for expr in one.terms.transforms)
    if not any(isinstance(transform, BSpline | RestrictedCubic) for transform in transforms):
        return not_applicable()
    outside, made = found.fitting.extrapolated, len(found.performance.rows)
    return warn_if(outside > MOST_EXTRAPOLATED * made, outside=outside, predictions=made)
