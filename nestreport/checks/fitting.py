"""Trouble in tuning, fitting and predicting."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nestreport.checks.evidence import Evidence, Fitting
from nestreport.checks.rule import Finding, check, not_applicable, passed, percent, warn_if, warning
from nestreport.errors import counted, listing
from nestreport.formula.splines import BSpline, RestrictedCubic
from nestreport.models.grid import PENALTIES
from nestreport.models.model import Candidate, Model

SMALLEST_GAIN, SMALLEST_GAIN_IN_SE = 0.001, 0.1
MOST_DISAGREEMENT = 0.2
MOST_EXTRAPOLATED = 0.05


class Edge(NamedTuple):
    wins: int
    is_clear: bool  # its gain over the neighbouring value, where it won
    text: str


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
        values = [candidate.params[axis] for candidate in model.candidates]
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
            side = "largest" if is_top else "smallest"
            text = f"the {side} `{axis}` of `{model.name}`, {end:g}, won {wins}"
            margin = f", beating {neighbour:g} by {percent(gain)}" if gain > 0 else ""
            yield Edge(wins, is_clear, text + margin)


@check("A winner at the edge of its grid", "Extend the grid past that end, and say that you did.")
def grid_edge(found: Evidence) -> Finding:
    fitting = found.fitting
    tuned = [model for model in fitting.models if len(model.candidates) > 1]
    edges = sorted((edge for model in tuned for edge in _edges(fitting, model)), reverse=True)
    if not edges:
        return not_applicable("No grid has a numeric axis that could be extended.")
    folds = f"Of {counted(len(fitting.chosen), 'outer fold')}"
    if not edges[0].wins:
        return passed(f"{folds}, none chose an end that could be extended.")
    common = [edge for edge in edges if 2 * edge.wins >= len(fitting.chosen)]
    faults = [edge.text for edge in common if edge.is_clear]
    return warn_if(faults, f"{folds}, {'; '.join(faults[:3]) or edges[0].text}.")


def _spelled(candidate: Candidate) -> str:
    params = ", ".join(f"{axis} = {value}" for axis, value in candidate.params.items())
    return f"`{candidate.model}`" + f" ({params})" * bool(params)


@check(
    "A choice that varies between folds",
    'The estimate stands, but read little into the final choice. Try selection = "one_se", or inner'
    " repeats.",
)
def unstable_selection(found: Evidence) -> Finding:
    fitting, folds = found.fitting, len(found.fitting.chosen)
    if sum(len(model.candidates) for model in fitting.models) == 1:
        return not_applicable("There was one candidate.")
    if folds < 3:
        return not_applicable(
            f"There {'was' if folds == 1 else 'were'} {counted(folds, 'outer fold')}."
        )
    wins = Counter(fitting.chosen)
    most = max(wins.values())
    leaders = sorted(candidate for candidate, count in wins.items() if count == most)
    won = "tied for most wins" if leaders[1:] else "won most"
    text = f"{_spelled(fitting.candidates[leaders[0]])} {won}: {most} of {folds} outer folds"
    if 2 * most >= folds:
        return passed(f"{text}.")
    winners, counts, worse = list(wins), np.array([*wins.values()]), 0
    for own, scores, errors in zip(
        fitting.chosen, fitting.scores, fitting.standard_errors, strict=True
    ):
        worse += counts @ (scores[winners] > scores[own] + errors[own])
    share = worse / (folds * (folds - 1))
    return warn_if(
        share > MOST_DISAGREEMENT,
        f"{text}. In {percent(share)} of pairs of folds, one's winner scored over a standard error "
        "worse than the other's in the other's search.",
    )


def _is_far_along_path(fitting: Fitting, model: Model, candidate: Candidate) -> bool:
    """Whether its penalty, on a default path, is under half of any that was chosen."""
    refitted = [fitting.candidates[at] for at in fitting.refitted]
    return any(
        2 * candidate.params[axis]
        < min((one.params[axis] for one in refitted if one.model == model.name), default=0)
        for axis in model.learner.default_grid()
        if axis in PENALTIES
    )


@check(
    "Fits that failed or were degenerate",
    "Simplify or penalize the model, merge rare levels, or remove redundant predictors.",
)
def failed_fits(found: Evidence) -> Finding:
    fitting = found.fitting
    problems = [
        f"`{one.model}` {'failed in' if one.failed else 'had, in'} {counted(one.count, 'fit')}:"
        f" {one.what}"
        for one in sorted(fitting.problems, key=lambda one: -one.count)
    ]
    problems[4:] = [counted(len(problems) - 4, "other kind")] * (len(problems) > 4)
    problems += [f"the final fit had: {note}" for note in fitting.final_notes]
    models = {model.name: model for model in [*fitting.models, *fitting.benchmarks]}
    if not problems:
        return passed(
            f"No fit of {counted(len(models), 'model')}, benchmarks included, had a problem."
        )
    text = "; ".join(problems)
    troubled = [fitting.candidates[at] for at in fitting.troubled]
    if not fitting.final_notes and all(
        _is_far_along_path(fitting, models[one.model], one) for one in troubled
    ):
        return passed(f"{text}. All were at default penalties under half of any that was chosen.")
    return warning(f"{text[0].upper()}{text[1:]}.")


def _chosen(fitting: Fitting) -> list[Candidate]:
    return [fitting.candidates[at] for at in set(fitting.chosen)]


@check("Test levels absent from training", "Merge rare levels. These rows got the levels' average.")
def unseen_levels(found: Evidence) -> Finding:
    unseen, made = found.fitting.unseen, counted(len(found.performance.rows), "outer prediction")
    if unseen:
        counts = listing(f"`{factor}` in {count:,}" for factor, count in unseen.most_common())
        return warning(f"Of {made}, the level was absent from training for {counts}.")
    if not any(one.terms.factors for one in _chosen(found.fitting)):
        return not_applicable("No chosen candidate has a factor.")
    return passed(f"Of {made}, none had a level absent from training.")


@check(
    "Splines used beyond their training range",
    "Look at those rows' loss. Out there `bs()` is a polynomial; `ns()` and `rcs()` are linear.",
)
def extrapolation(found: Evidence) -> Finding:
    transforms = (expr.detail for one in _chosen(found.fitting) for expr in one.terms.transforms)
    if not any(isinstance(transform, BSpline | RestrictedCubic) for transform in transforms):
        return not_applicable("No chosen candidate has a spline.")
    outside, made = found.fitting.extrapolated, len(found.performance.rows)
    return warn_if(
        outside > MOST_EXTRAPOLATED * made,
        f"{outside:,} of {made:,} outer predictions ({percent(outside / made)}) lay outside a "
        "spline's training range.",
    )
