"""The columns that an estimator is given, and the parameters that speak of them."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from nestreport.data.table import Floats
from nestreport.errors import StudyError, listing, suggestion
from nestreport.formula import Encoding
from nestreport.models.estimator_parts import Setting, parts, settings
from nestreport.models.raw import RawEncoding

T = TypeVar("T")
CATEGORIES = (
    *("categorical_features", "categorical_feature", "categorical_column"),
    *("cat_features", "cat_feature", "cat_column"),
)
CHOSEN = (*CATEGORIES, "interaction_cst", "interaction_constraints")
ONE_FOR_EACH = ("monotonic_cst", "monotone_constraints", "feature_types", "feature_weights")
REFUSED_IN_NAMES = {"xgboost": r"[][<]", "lightgbm": r'[][{}",:\s]'}
TEXT_TYPES = (object, str, "object", "O", "str", "string")
OF_VALUES = ("categories", "knots", "missing", "missing_values", "zero_as_missing")
READERS_OF_VALUES = (
    "AdditiveChi2Sampler",
    "Binarizer",
    "CategoricalNB",
    "ComplementNB",
    "MiniBatchNMF",
    "MultinomialNB",
    "NMF",
    "SkewedChi2Sampler",
)


def _speaks_of_values(setting: Setting) -> bool:
    key, value = setting.key, setting.value
    if isinstance(value, str):
        return (key, value) == ("method", "box-cox") or (
            key in CATEGORIES and value not in ("auto", "from_dtype")
        )
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return False
    if key == "fit_intercept":  # without one, centring would move the point that the fit must meet
        return not value and len(setting.owners) == 1
    return (
        (key in (*CATEGORIES, *OF_VALUES, "feature_types") and value is not False)
        or (key == "binarize" and value != 0)
        or (key == "score_func" and getattr(value, "__name__", "") == "chi2")
    )


def about_values(estimator: Any) -> list[str]:
    """The parameters and parts that would mean something else on standardized columns."""
    kinds = [type(part).__name__ for part in parts(estimator)]
    names = [one.name for one in settings(estimator) if _speaks_of_values(one)]
    return list(dict.fromkeys([*names, *(kind for kind in kinds if kind in READERS_OF_VALUES)]))


def encodes_categories(estimator: Any) -> bool:
    """Whether an encoder or a vectorizer in it has its own rule for a label that is new."""
    return any(one.key in ("handle_unknown", "analyzer") for one in settings(estimator))


def frame_names(names: Sequence[str], libraries: Sequence[str]) -> list[str]:
    """Distinct, and without the marks that the boosting libraries refuse."""
    for library in REFUSED_IN_NAMES.keys() & libraries:
        names = [re.sub(REFUSED_IN_NAMES[library], "_", name) for name in names]
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        distinct.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return distinct


class Columns(NamedTuple):
    names: list[str]
    levels: dict[int, list[str]]  # of the raw columns that are categories, by position

    @classmethod
    def of(cls, encoding: Encoding, libraries: Sequence[str]) -> "Columns":
        raw = encoding.columns if isinstance(encoding, RawEncoding) else []
        levels = {at: one.levels for at, one in enumerate(raw) if one.levels is not None}
        return cls(frame_names(encoding.names, libraries), levels)

    def frame(self, x: Floats) -> pd.DataFrame:
        frame = pd.DataFrame(x.copy(order="K"), columns=self.names, copy=False)
        for at, levels in self.levels.items():
            codes = np.nan_to_num(x[:, at], nan=-1).astype(np.intp)
            frame[self.names[at]] = pd.Categorical.from_codes(codes, pd.Index(levels))
        return frame

    def give(self, use: Callable[[Any], T], x: Floats) -> T:
        """Code that indexes its columns as an array's, as in `x[:, 0]`, is given an array."""
        try:
            return use(self.frame(x))
        except Exception as error:  # the estimator's own, of any kind
            # An array would pass levels off as numbers.
            if self.levels or isinstance(error, MemoryError):
                raise
            try:
                return use(x.copy(order="K"))
            except MemoryError:
                raise
            except Exception:
                raise error from None


def _sees_our_columns(setting: Setting) -> bool:
    """False behind a step that makes columns of its own, and for a stack's final estimator."""
    for owner, held in zip(setting.owners, setting.owners[1:], strict=False):
        if isinstance(owner, Pipeline) and owner.steps[0][1] is not held:
            return False
        if hasattr(owner, "transformers") or getattr(owner, "final_estimator", None) is held:
            return False
    return True


def _unquoted(value: Any) -> Any:
    """The boosting libraries also take lists of numbers as text, such as "(1, 0, -1)"."""
    if isinstance(value, str) and re.fullmatch(r"[][(),\d\s-]+", value):
        return [int(number) for number in re.findall(r"-?\d+", value)]
    return value


def _references(value: Any) -> Iterator[Any]:
    """The names and positions in a choice of columns."""
    if isinstance(value, slice):
        yield from (value.start, value.stop - 1 if isinstance(value.stop, int) else value.stop)
    elif isinstance(value, str) or not hasattr(value, "__iter__"):
        yield value
    else:
        for item in value:
            yield from _references(item)


def check_selectors(estimator: Any, columns: Columns) -> None:
    """A selector of text columns finds no category, and the rest would be fitted without them."""
    empty = columns.frame(np.empty((0, len(columns.names))))
    for one in filter(_sees_our_columns, settings(estimator)):
        steps = one.value if one.key == "transformers" and columns.levels else ()
        for name, _, chosen in steps:
            wanted = np.ravel(getattr(chosen, "dtype_include", None) or []).tolist()
            if any(kind in TEXT_TYPES for kind in wanted) and not len(chosen(empty)):
                raise StudyError(
                    f"has the step `{name}`, which selects no column, as text comes as categories."
                    ' Select `dtype_include="category"`.'
                )


def check_columns(estimator: Any, names: Sequence[str], terms: Sequence[int], is_raw: bool) -> None:
    """`terms` has each column's term. A position counts only while terms and columns keep step."""
    sizes, otherwise = Counter(terms), "" if is_raw else ", or set `raw_columns`"
    in_step = next((at for at, k in enumerate(terms) if k != at or sizes[k] > 1), len(terms))
    for one in filter(_sees_our_columns, settings(estimator)):
        value = _unquoted(one.value)
        if one.key == "transformers":
            value = [columns for *_, columns in value]
        elif one.key in ONE_FOR_EACH and isinstance(value, list | tuple | np.ndarray):
            if len(value) != len(names):
                raise StudyError(
                    f"has `{one.name}` with {len(value)} entries, but the estimator is"
                    f" given {len(names)} columns: {listing(names)}. Give one for each."
                )
            continue
        elif one.key not in (*CHOSEN, *ONE_FOR_EACH) or isinstance(value, str):
            continue
        for column in _references(value):
            if isinstance(column, str) and column not in names:
                raise StudyError(
                    f"has `{one.name}`, which names the column `{column}`, but the estimator is"
                    f" given {listing(names)}.{suggestion(column, names)} Name one of"
                    f" those{otherwise}."
                )
            is_position = isinstance(column, int | np.integer) and not isinstance(column, bool)
            if is_position and not 0 <= column + len(names) * (column < 0) < in_step:
                raise StudyError(
                    f"has `{one.name}`, which counts columns, but position {column} is not that"
                    f" term of the formula: the estimator is given {listing(names)}. Name the"
                    f" columns instead{otherwise}."
                )
