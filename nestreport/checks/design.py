"""The checks that stop a study before any fit. Each error ends with its code."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

import numpy as np

from nestreport.errors import StudyError, counted
from nestreport.families.catalogue import family_of
from nestreport.formula import Response
from nestreport.models.base import Sample
from nestreport.models.model import Model
from nestreport.spec.study import StudySpec
from nestreport.splits.all_rows import AllRows
from nestreport.splits.rows import RowSet, Split
from nestreport.splits.scheme import Scheme, Structure
from nestreport.splits.structure import (
    Ranges,
    escapes,
    overlaps,
    periods_ahead,
    periods_apart,
    shared_group,
)
from nestreport.words import Message, say

_OTHER_STRATEGIES = (
    ", or set `recursive = true` to put forecasts in its place, or `lead` if predictions are"
    " updated each period."
)


def keeping(kind: Structure) -> Message:
    return say("checks.keeping", kind=kind)


def stop(code: str, text: str) -> NoReturn:
    raise StudyError(f"{text} [{code}]")


@dataclass(frozen=True, eq=False)
class Loop:
    """The outer or the inner loop: its scheme and its distinct splits."""

    name: str
    scheme: Scheme
    splits: Sequence[Split]
    sample: Sample
    periods: Ranges | None

    @cached_property
    def keeps(self) -> frozenset[Structure]:
        """What every split keeps. A scheme that breaks its own promise stops the study."""
        if isinstance(self.scheme, AllRows):
            return frozenset()
        for split in self.splits:
            if overlaps(split.train, split.test):
                stop("inner_escapes", f"An {self.name} split trains on some of its test rows.")
        promised = self.scheme.promises()
        if promised is None:
            return frozenset(kind for kind in ("groups", "later") if self._keeps(kind))
        for kind in promised:
            if not self._keeps(kind):
                code = "group_overlap" if kind == "groups" else "time_order"
                stop(code, f"The {self.name} scheme must {keeping(kind)}, and a split does not.")
        return promised

    def _keeps(self, kind: str) -> bool:
        groups, periods = self.sample.layout.groups, self.sample.layout.periods
        if kind == "groups":
            return groups is not None and all(
                shared_group(split, groups) is None for split in self.splits
            )
        if periods is None or self.periods is None:
            return False
        gap = getattr(self.scheme, "gap", 0)
        if kind == "gap":
            return all(periods_apart(split, periods) > gap for split in self.splits)
        return all(periods_ahead(split, self.periods) > gap for split in self.splits)


def check_nesting(searches: Iterable[tuple[RowSet, list[Split]]]) -> None:
    for rows, splits in searches:
        if escapes(splits, rows):
            stop("inner_escapes", "An inner split uses rows outside its outer training set.")


def check_structure(study: StudySpec, loops: Sequence[Loop]) -> Message | None:
    """Return what is wrong, if the author has waived it."""
    outer, fault = loops[0], None
    if isinstance(outer.scheme, AllRows):
        return None
    for loop in loops:
        lost = outer.keeps - loop.keeps - ({"gap"} if "later" in loop.keeps else set())
        if lost:
            fault = say("checks.inner_keeps_less", kept=keeping(min(lost)))
        elif not loop.keeps and (study.group or study.time):
            fault = _ignored_structure(study, loop)
        if fault:
            break
    if fault and "scheme_mismatch" not in study.waive:
        wanted = "rolling_origin" if study.time and "groups" not in outer.keeps else "group_kfold"
        stop(
            "scheme_mismatch",
            f"{fault} Scores would be too good. Use `{wanted}` in both loops, or give your reason "
            'as waive = { scheme_mismatch = "…" }.',
        )
    return fault


def _ignored_structure(study: StudySpec, loop: Loop) -> Message:
    groups = loop.sample.layout.groups
    shared = (shared_group(split, groups) for split in loop.splits) if groups else ()
    example = next((group for group in shared if group is not None), None)
    return say(
        "checks.structure_ignored",
        loop=loop.name,
        group=study.group,
        example=example,
        time=study.time,
    )


def check_predictors(
    study: StudySpec, response: Response, models: Sequence[Model], loops: Sequence[Loop]
) -> Message | None:
    """Return what is wrong, if the author has waived it."""
    keeps = {kind for loop in loops for kind in loop.keeps}
    for role in ("time", "exposure"):
        if getattr(study, role) in response.columns and (
            role == "time" or len(response.columns) == 1
        ):
            stop(
                "outcome_in_predictors",
                f"The `{role}` column may not be part of the response. Name another column.",
            )
    waived, outcome = None, outcome_columns(response, loops[0].sample)
    for model in models:
        for terms in model.terms:
            if leaked := [name for name in outcome if name in terms.columns]:
                # The baseline in a change score may well be known beforehand.
                may_be_known = response.form != "Surv" and len(leaked) < len(outcome)
                waived = _leak(study, model.name, leaked[0], may_be_known)
            if not model.learner.is_fitted:
                continue
            if "groups" in keeps and study.group in terms.fixed_columns:
                stop(
                    "held_out_factor",
                    f"Model `{model.name}` has the group `{study.group}` as a fixed effect, but "
                    "groups are held out, so a test group's effect is never known. Remove it.",
                )
            if keeps & {"later", "gap"} and study.time in terms.factor_columns:
                stop(
                    "held_out_factor",
                    f"Model `{model.name}` has `{study.time}` as a factor, but periods are held "
                    "out, so a test period's effect is never known. Use a numeric trend instead.",
                )
    return waived


def outcome_columns(response: Response, sample: Sample) -> list[str]:
    """The response's columns but the n of cbind(s, n - s), which a model takes as given."""
    trials = sample.outcomes.extra.get("trials")
    if trials is None:
        return list(response.columns)
    known = ~np.isnan(trials)
    return [
        name
        for name in response.columns
        if not np.array_equal(sample.table[name].values[known], trials[known])
    ]


def _leak(study: StudySpec, model: str, column: str, may_be_known: bool) -> Message:
    fault = say("checks.response_column_used", model=model, column=column)
    if not (may_be_known and "outcome_in_predictors" in study.waive):
        remedy = " Remove it" + ", or lag it" * bool(study.time) + "."
        if may_be_known:
            remedy += ' If it is known in advance, say so: waive = { outcome_in_predictors = "…" }.'
        stop("outcome_in_predictors", f"{fault}{remedy}")
    return fault


def check_timing(
    study: StudySpec, response: Response, models: Sequence[Model], loops: Sequence[Loop]
) -> None:
    lags = [
        lag
        for model in models
        for terms in model.terms
        for lag in terms.lags
        if lag.column in response.columns
    ]
    for loop in loops:
        for model in models:
            if model.learner.needs_origin and loop.keeps != {"later"}:
                stop(
                    "time_order",
                    f"Model `{model.name}` forecasts later periods of series that it has seen, "
                    f"which the {loop.name} splits do not test. Use rolling origin, without "
                    "`group_folds`.",
                )
            is_searched = loop.name == "inner" and (
                model.name in study.models or model.candidates[1:]
            )
            if model.learner.uses_history and is_searched and "gap" in loops[0].keeps:
                stop(
                    "short_lag",
                    f"Model `{model.name}` repeats earlier responses, and after a held-out block "
                    "those are test responses, which would steer the selection. Make it an "
                    "untuned benchmark, or use rolling origin.",
                )
        ahead = study.lead
        if (
            ahead
            and loop.periods
            and "later" in loop.keeps
            and any(periods_ahead(split, loop.periods) < ahead for split in loop.splits)
        ):
            stop(
                "short_lag",
                f"With lead = {ahead}, training must end {ahead} periods before a test row, and in "
                f"the {loop.name} loop it does not. Use rolling origin with gap = {ahead - 1}.",
            )
        if study.recursive and any(split.origin is None for split in loop.splits):
            stop(
                "time_order",
                f"`recursive` forecasts from an origin, and the {loop.name} scheme has none. Use "
                "rolling origin.",
            )
        if not lags or study.recursive:
            continue
        shortest, longest = (pick(lags, key=lambda lag: lag.periods) for pick in (min, max))
        gap, horizon = getattr(loop.scheme, "gap", 0), getattr(loop.scheme, "horizon", 0)
        if not ahead and not horizon:
            stop(
                "short_lag",
                f"`{shortest.name}` is a lag of the response, and the {loop.name} scheme has no "
                "origin. Set `lead` to how many periods ahead each prediction is made.",
            )
        needed = ahead or gap + horizon
        if shortest.periods < needed:
            why = f"lead = {ahead}" if ahead else f"{loop.name} gap {gap} + horizon {horizon}"
            stop(
                "short_lag",
                f"`{shortest.name}` would not yet be known when predicting"
                f" {counted(needed, 'period')} ahead ({why}). Use a lag of at least {needed}"
                + ("." if ahead else _OTHER_STRATEGIES),
            )
        if "gap" in loop.keeps and gap < longest.periods:
            stop(
                "short_lag",
                f"`{longest.name}` would carry test responses into the training rows after a "
                f"block. Give the {loop.name} scheme a gap of at least {longest.periods}.",
            )


def check_classes(study: StudySpec, sample: Sample, loops: Sequence[Loop]) -> None:
    if not (family := family_of(study)).must_vary or isinstance(loops[0].scheme, AllRows):
        return
    ranges = Ranges(family.categories(sample.outcomes)[1])
    lack = "no events" if family.must_vary == "events" else "only one class"
    for loop in loops:
        for split in loop.splits:
            if family.is_uniform(*ranges(split.train)):
                stop(
                    "one_class",
                    f"An {loop.name} training set of {counted(split.train.size, 'row')} has {lack},"
                    " so nothing can be learned from it. Stratify, use larger training sets, or get"
                    " more events.",
                )
