"""The settings of each kind of model. `nestreport.models` fits them."""

import math
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    field_serializer,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from nestreport.spec.base import Name, Real, Spec, Whole, plain
from nestreport.spec.objects import as_json, is_distribution, is_json

GridValue = JsonValue
Params = dict[str, Any]  # one point of a grid

# Keys that describe the search rather than a fit, and so cannot be tuned.
UNTUNABLE = frozenset({"type", "formula", "grid", "grids", "draws", "unpenalized"})


class LogUniform(Spec):
    """A range for a random search to draw from; whole numbers if both ends are whole."""

    log_uniform: Annotated[tuple[Whole | Real, Whole | Real], BeforeValidator(plain)]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if not 0 < self.log_uniform[0] < self.log_uniform[1]:
            raise ValueError("needs `log_uniform = [low, high]` with 0 < low < high")
        return self


class Distribution(Spec):
    """One of SciPy's, by its name in `scipy.stats`, for a random search to draw from."""

    distribution: Name
    args: list[Whole | Real] = []
    kwds: dict[Name, Whole | Real] = {}

    def frozen(self) -> Any:
        from scipy import stats

        kind = getattr(stats, self.distribution, None)
        if not isinstance(kind, stats.rv_continuous | stats.rv_discrete):
            raise ValueError(
                f"names `{self.distribution}`, which is no distribution of scipy.stats"
            )
        return kind(*self.args, **self.kwds)

    @model_validator(mode="after")
    def _check_arguments(self) -> Self:
        with suppress(TypeError):
            if math.isfinite(self.frozen().median()):
                return self
        raise ValueError(f"has arguments that scipy.stats.{self.distribution} does not take")


def _as_axis(axis: Any) -> Any:
    if is_distribution(axis):
        axis = as_json({"distribution": axis.dist.name, "args": axis.args, "kwds": axis.kwds})
    if isinstance(axis, Distribution) or (isinstance(axis, dict) and "distribution" in axis):
        return Distribution.model_validate(axis)
    if isinstance(axis, dict | LogUniform):
        return LogUniform.model_validate(axis)
    values = plain(axis)
    if not isinstance(values, list) or not values:
        raise ValueError("should be a list of values to try, such as [1, 2, 3]")
    values = as_json(values)
    for value in values:
        if isinstance(value, float) and value - value != 0:
            raise ValueError(f"should hold finite numbers, not {value}")
        if not is_json(value):
            raise ValueError(f"should hold numbers, text or true and false, not {value!r:.60}")
    if len({repr(value) for value in values}) < len(values):
        raise ValueError("lists a value twice; remove the repeat")
    return values


Axis = Annotated[list[GridValue] | LogUniform | Distribution, BeforeValidator(_as_axis)]
Grid = dict[Name, Axis]


def merged(grids: list[Grid]) -> Grid:
    """Every axis of these grids, with the values that any of them lists."""
    axes: Grid = {}
    for name, axis in (pair for grid in grids for pair in grid.items()):
        known = axes.setdefault(name, axis)
        if isinstance(known, list) and isinstance(axis, list):
            axes[name] = list({repr(value): value for value in known + axis}.values())
    return axes


class ModelSpec(Spec):
    """What every model has: a right side, a grid, and preprocessing learned in each fold.

    Args:
        formula: A right side in place of the study's, with any `{placeholder}` for the grid.
        grid: Each placeholder's or parameter's values, simplest first; or a list of such grids.
        draws: Search at random, with this many points.
        screen: Keep this many columns, those most related to the response.
        pca: Replace the columns by this many principal components.
        missing_indicators: Add a 0/1 column for each predictor that is imputed.

    Examples:
        A subclass declares a new kind of model, whose further fields a grid can tune.

        >>> from typing import Literal
        >>> class Ratio(extend.ModelSpec):
        ...     type: Literal["ratio"] = "ratio"
        ...     markup: float = 1.0
        >>> Ratio("~ area", markup=1.1)
        Ratio(formula='~ area', markup=1.1)
    """

    first_argument = "formula"
    type: str
    formula: str | None = Field(default=None, kw_only=False)
    # Given as a list of grids, it is kept in `grids`, and this holds all their axes.
    grid: Grid = {}
    grids: SkipJsonSchema[list[Grid]] = Field(default=[], exclude=True, repr=False)
    draws: Whole | None = Field(default=None, ge=1)
    screen: Whole | None = Field(default=None, ge=1)
    pca: Whole | None = Field(default=None, ge=1)
    missing_indicators: bool = False

    @property
    def right_side(self) -> str | None:
        """The formula that it reads its columns by, if not the study's."""
        return self.formula

    @field_validator("grid", mode="before", json_schema_input_type=Grid | list[Grid])
    @classmethod
    def _merge(cls, grid: Any) -> Any:
        if not isinstance(grid, list | tuple):
            return grid
        if not grid or not all(isinstance(one, dict) for one in grid):
            raise ValueError("should be a table of axes, or a list of such tables")
        return merged([{name: _as_axis(axis) for name, axis in one.items()} for one in grid])

    @model_validator(mode="before")
    @classmethod
    def _keep_each_grid(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and isinstance(keys.get("grid"), list | tuple):
            return keys | {"grids": keys["grid"]}
        return keys

    @field_serializer("grid")
    def _as_given(self, grid: Grid) -> Grid | list[Grid]:
        return self.grids or grid

    def __repr_args__(self) -> list[tuple[str | None, Any]]:
        given = super().__repr_args__()
        return [(key, self.grids or value if key == "grid" else value) for key, value in given]


class GLM(ModelSpec):
    """The family's unpenalized fit.

    Args:
        **shared: `formula`, which may come first, and the rest of
            [`ModelSpec`][nestreport.extend.ModelSpec].

    Examples:
        >>> nr.GLM("~ ns(age, {df})", grid={"df": [1, 2, 3]})
        GLM(formula='~ ns(age, {df})', grid={'df': [1, 2, 3]})
    """

    type: Literal["glm"] = "glm"


class Penalized(ModelSpec):
    penalty: Real | None = Field(default=None, ge=0)
    unpenalized: list[Name] = []


class Ridge(Penalized):
    """Ridge regression on standardized columns, by default over a wide range of `penalty`.

    Args:
        penalty: Its strength, per row. Leave it out to tune it.
        unpenalized: Terms to leave free, or columns to stand for every term made from them alone.
        **shared: `formula`, which may come first, and the rest of
            [`ModelSpec`][nestreport.extend.ModelSpec].

    Examples:
        >>> nr.Ridge(grid={"penalty": [10, 1, 0.1]}, unpenalized=["treatment"]).unpenalized
        ['treatment']
    """

    type: Literal["ridge"] = "ridge"


class Sparse(Penalized):
    penalty_fraction: Real | None = Field(default=None, gt=0, le=1)


class Lasso(Sparse):
    """The lasso, by default over fractions of the penalty that zeroes every coefficient.

    Args:
        penalty: Its strength, per row. Leave it out to tune it.
        unpenalized: Terms to leave free, or columns to stand for every term made from them alone.
        penalty_fraction: In place of `penalty`, a fraction of the smallest that zeroes every
            coefficient.
        **shared: `formula`, which may come first, and the rest of
            [`ModelSpec`][nestreport.extend.ModelSpec].

    Examples:
        >>> nr.Lasso(grid={"penalty_fraction": [1, 0.1, 0.01]})
        Lasso(grid={'penalty_fraction': [1, 0.1, 0.01]})
    """

    type: Literal["lasso"] = "lasso"


class ElasticNet(Sparse):
    """A mix of the lasso and ridge penalties.

    Args:
        l1_ratio: The lasso's share, from 0 to 1; by default a half.
        penalty: Its strength, per row. Leave it out to tune it.
        unpenalized: Terms to leave free, or columns to stand for every term made from them alone.
        penalty_fraction: In place of `penalty`, a fraction of the smallest that zeroes every
            coefficient.
        **shared: `formula`, which may come first, and the rest of
            [`ModelSpec`][nestreport.extend.ModelSpec].

    Examples:
        >>> nr.ElasticNet(l1_ratio=0.9)
        ElasticNet(l1_ratio=0.9)
    """

    type: Literal["elastic_net"] = "elastic_net"
    l1_ratio: Real = Field(default=0.5, ge=0, le=1)


class Mixed(ModelSpec):
    """A linear, logistic or Poisson mixed model in lme4's syntax, fitted as lme4 does.

    A group seen in training gets its predicted effects, and a new group none.

    Args:
        **shared: `formula`, which may come first, and the rest of
            [`ModelSpec`][nestreport.extend.ModelSpec].

    Examples:
        >>> nr.Mixed("~ days + (days | subject)")
        Mixed(formula='~ days + (days | subject)')
    """

    type: Literal["mixed"] = "mixed"


class GAM(ModelSpec):
    """A generalized additive model: `s(x)` is mgcv's `s(x, bs = "cr")`, smoothed by REML.

    Args:
        **shared: `formula`, which may come first, and the rest of
            [`ModelSpec`][nestreport.extend.ModelSpec].

    Examples:
        >>> nr.GAM("~ s(age, by = sex) + sex")
        GAM(formula='~ s(age, by = sex) + sex')
    """

    type: Literal["gam"] = "gam"


class LastValue(ModelSpec):
    """The group's latest response known when predicting.

    Args:
        season: Take the latest from the same point in a cycle of this many periods.

    Examples:
        >>> nr.LastValue(season=12)
        LastValue(season=12)
    """

    type: Literal["last_value"] = "last_value"
    season: Whole = Field(default=1, ge=1)
