"""An estimator's settings at every depth, its seeds, its own splits, and the way in for weights."""

import copy
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

from sklearn import clone, config_context
from sklearn.base import is_classifier
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import PredefinedSplit
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from nestreport.errors import StudyError, listing
from nestreport.models.imports import packages_of
from nestreport.spec.objects import is_estimator
from nestreport.spec.study import StudySpec


class Setting(NamedTuple):
    name: str  # in full, as `set_params` takes it
    value: Any
    owners: tuple[Any, ...]  # the estimators that hold it, outermost first
    replace: Callable[[Any], Any]

    @property
    def key(self) -> str:
        return self.name.rpartition("__")[2]

    @property
    def owner(self) -> Any:
        return self.owners[-1]

    def is_within(self, *classes: str) -> bool:
        """Whether it lies inside an estimator whose class's name starts with one of these."""
        return any(type(owner).__name__.startswith(classes) for owner in self.owners[:-1])


def settings(estimator: Any, prefix: str = "", above: tuple[Any, ...] = ()) -> Iterator[Setting]:
    """Every parameter, and every value that a search inside the estimator would give one."""
    values = estimator.get_params()

    def owners(name: str) -> tuple[Any, ...]:
        steps = name.split("__")
        held = (values.get("__".join(steps[:depth])) for depth in range(1, len(steps)))
        return (*above, estimator, *filter(is_estimator, held))

    for name, value in values.items():
        setting = Setting(prefix + name, value, owners(name), partial(_set, estimator, name))
        yield setting
        if setting.key not in ("param_grid", "param_distributions"):
            continue
        for grid in value if isinstance(value, list) else [value]:
            for axis, tried in grid.items():
                target = f"{name.removesuffix(setting.key)}estimator__{axis}"
                for at, one in enumerate(tried if isinstance(tried, list | tuple) else ()):
                    replace = partial(_put, grid, axis, at)
                    yield Setting(prefix + target, one, owners(target), replace)
                    if is_estimator(one):
                        yield from settings(one, f"{prefix}{target}__", owners(target))


def _set(estimator: Any, name: str, value: Any) -> None:
    estimator.set_params(**{name: value})


def _put(grid: dict[str, Any], axis: str, at: int, value: Any) -> None:
    grid[axis] = [*grid[axis][:at], value, *grid[axis][at + 1 :]]


def parts(estimator: Any) -> list[Any]:
    return [estimator, *(one.value for one in settings(estimator) if is_estimator(one.value))]


def last_step(estimator: Any) -> tuple[str, Any]:
    """The estimator that predicts, after the prefix of its parameters."""
    if not isinstance(estimator, Pipeline):
        return "", estimator
    name, step = estimator.steps[-1]
    prefix, last = last_step(step)
    return f"{name}__{prefix}", last


def with_values(estimator: Any, values: Mapping[str, Any]) -> Any:
    """A copy with these parameters. A study holds a tuple as a list."""
    estimator = clone(estimator)
    for name in sorted(values, key=lambda name: name.count("__")):  # a step before its parameters
        value, known = clone(values[name], safe=False), estimator.get_params()
        if name not in known:
            raise StudyError(
                f"has `{name}` beside an estimator that lacks it. Give a list of grids, one for"
                " each estimator."
            )
        is_tuple = isinstance(known[name], tuple) or name.endswith("monotone_constraints")
        _set(estimator, name, tuple(value) if is_tuple and isinstance(value, list) else value)
    return estimator


def complete(estimator: Any) -> Any:
    """Fill in the defaults that depend on how it is run."""
    for part in parts(estimator):
        # Until a stack has its final estimator, it does not say what it can predict.
        if isinstance(part, StackingClassifier | StackingRegressor):
            if part.final_estimator is None:
                classifies = isinstance(part, StackingClassifier)
                part.final_estimator = LogisticRegression() if classifies else RidgeCV()
        elif "lightgbm" in packages_of(part):  # it ignores limits on threads, and talks at each fit
            given = part.get_params()
            part.set_params(n_jobs=given["n_jobs"] or 1)
            if not {"verbose", "verbosity"} & given.keys():
                part.set_params(verbose=-1)
    return estimator


def unseeded(estimator: Any) -> list[Setting]:
    """Random states left unset, and splitters that shuffle without one."""
    return [
        one
        for one in settings(estimator)
        if (one.key.endswith("random_state") and one.value is None)
        or (
            _is_splitter(one.value)
            and getattr(one.value, "random_state", 0) is None
            and getattr(one.value, "shuffle", True)
        )
    ]


def seed(estimator: Any, number: int) -> None:
    for one in unseeded(estimator):
        if one.value is None:
            one.replace(number)
        else:
            splitter = copy.copy(one.value)
            splitter.random_state = number
            one.replace(splitter)


def _is_splitter(value: Any) -> bool:
    return hasattr(value, "get_n_splits")


def group_splitters(estimator: Any) -> list[Setting]:
    """The splitters that ask for groups."""
    return [
        one
        for one in settings(estimator)
        if _is_splitter(one.value)
        and hasattr(one.value, "get_metadata_routing")
        and one.value.get_metadata_routing().consumes("split", ["groups"])
    ]


def _splits_rows(setting: Setting) -> bool:
    key, value = setting.key, setting.value
    if key == "n_iter_no_change" and value is not None:
        beside = setting.owner.get_params(deep=False)
        return "validation_fraction" in beside and "early_stopping" not in beside
    if key in ("early_stopping", "probability"):
        return value in (True, "auto")
    return key == "cv" or _is_splitter(value)


def check_splits(estimator: Any, study: StudySpec) -> None:
    """Refuse a split of its own that would not do what it says, or would undo the study's."""
    everything, by_group = list(settings(estimator)), group_splitters(estimator)
    for one in everything:
        name, key, value = f"`{one.name}`", one.key, one.value
        if (key == "cv" and isinstance(value, str) and value == "prefit") or (
            key == "prefit" and value
        ):
            raise StudyError(
                f"has {name} = {value!r}, but every part is fitted afresh to each training set."
                " Remove it."
            )
        if key == "cv" and (isinstance(value, PredefinedSplit) or _lists_rows(value)):
            raise StudyError(
                f"has {name}, which lists rows, but each training set has other rows. Give a number"
                " of folds, or a splitter such as KFold."
            )
        if key.startswith("early_stopping_round") and value:
            raise StudyError(
                f"has {name}, which needs a validation set of its own. Remove it, and tune"
                " `n_estimators` through `grid`."
            )
    for one in by_group:
        if not study.group:
            raise StudyError(
                f"has `{one.name}`, which splits by group, so the study needs `group`."
            )
        if any("cv" in owner.get_params(deep=False) for owner in one.owners[:-1]) or one.is_within(
            "Bagging", "RANSAC", "OneVsOne"
        ):
            raise StudyError(
                f"has `{one.name}`, which splits by group inside a part that resamples the rows,"
                " where their groups are lost. Tune through `grid` instead."
            )
    honoured = [] if study.time else [one.name for one in by_group]
    blind = [
        f"`{one.name}`" for one in everything if _splits_rows(one) and one.name not in honoured
    ]
    if blind and (study.group or study.time):
        raise StudyError(
            f"makes a validation split of its own ({listing(dict.fromkeys(blind))}), blind to the"
            " study's groups or time. Switch it off, and tune through `grid`: the number of"
            " boosting rounds, for instance, in place of early stopping."
            + " A `cv` of GroupKFold() is given the study's groups."
            * (not study.time)
        )


def _lists_rows(cv: Any) -> bool:
    return hasattr(cv, "__iter__") and not isinstance(cv, str) and not _is_splitter(cv)


def _members(estimator: Any) -> list[Any]:
    """The estimators that a meta-estimator hands its weights to."""
    if isinstance(estimator, Pipeline):
        return [estimator.steps[-1][1]]
    if "sklearn" not in packages_of(estimator) or type(estimator).__name__.startswith(
        ("AdaBoost", "Bagging")  # they apply weights themselves
    ):
        return []
    given = estimator.get_params(deep=False)
    members = [member for _, member in given.get("estimators", ())]
    members += [given.get(key) for key in ("estimator", "regressor", "final_estimator")]
    return list(filter(is_estimator, members))


def without_weights(estimator: Any) -> list[str]:
    """The classes, among those that predict, that cannot weight rows."""
    if members := _members(estimator):
        return [name for member in members for name in without_weights(member)]
    name = type(estimator).__name__
    takes = has_fit_parameter(estimator, "sample_weight") or name == "TransformedTargetRegressor"
    return [] if takes else [name]


def _plain_keyword(estimator: Any) -> str | None:
    members, name = _members(estimator), type(estimator).__name__
    if isinstance(estimator, Pipeline):
        inner = _plain_keyword(members[0])
        return inner and f"{estimator.steps[-1][0]}__{inner}"
    if members and name.endswith(("TransformedTargetRegressor", "RFE")):
        return _plain_keyword(members[0])
    hands_on = name.startswith(("Stacking", "Voting")) or has_fit_parameter(
        estimator, "sample_weight"
    )
    if members and not (
        hands_on and all(has_fit_parameter(one, "sample_weight") for one in members)
    ):
        return None
    return "sample_weight"


def weight_keyword(estimator: Any) -> tuple[str, bool]:
    """What `fit` calls the weights, and whether they need scikit-learn's metadata routing."""
    if keyword := _plain_keyword(estimator):
        return keyword, False
    with config_context(enable_metadata_routing=True):
        for part in parts(estimator):
            _request_weights(part)
    return "sample_weight", True


def _request_weights(part: Any) -> None:
    for method in ("fit", "score"):
        request = getattr(part, f"set_{method}_request", None)
        if request and "sample_weight" in signature(request).parameters:
            request(sample_weight=hasattr(part, "predict"))
    given = part.get_params(deep=False)
    scoring = given.get("scoring")
    if isinstance(part, RFECV) and scoring is None:
        scoring = "accuracy" if is_classifier(part) else "r2"
    if "cv" in given and scoring:
        part.scoring = _by_weight(scoring)


def _by_weight(scoring: Any) -> Any:
    """A search's `scoring`, asking for the weights. A plain function cannot ask."""
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _by_weight(one) for name, one in scoring.items()}
    scorer = get_scorer(scoring) if scoring in get_scorer_names() else scoring
    if hasattr(scorer, "set_score_request"):
        scorer.set_score_request(sample_weight=True)
    return scorer
