"""The settings of each kind of model. `nestreport.models` fits them."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from nestreport.spec.base import Name, Real, Spec, Whole, plain

GridValue = bool | int | float | str | list[int] | None
Params = dict[str, Any]  # one point of a grid

# Keys that describe the search rather than a fit, and so cannot be tuned.
UNTUNABLE = frozenset({"type", "formula", "grid", "draws", "unpenalized"})


class LogUniform(Spec):
    """A range for a random search to draw from; whole numbers if both ends are whole."""

    log_uniform: Annotated[tuple[Whole | Real, Whole | Real], BeforeValidator(plain)]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if not 0 < self.log_uniform[0] < self.log_uniform[1]:
            raise ValueError("needs `log_uniform = [low, high]` with 0 < low < high")
        return self


def _as_axis(axis: Any) -> Any:
    if isinstance(axis, dict | LogUniform):
        return LogUniform.model_validate(axis)
    values = plain(axis)
    if not isinstance(values, list) or not values:
        raise ValueError("should be a list of values to try, such as [1, 2, 3]")
    values = [plain(value) for value in values]
    for value in values:
        whole_numbers = isinstance(value, list) and all(type(item) is int for item in value)
        if not (whole_numbers or isinstance(value, bool | int | float | str | None)):
            raise ValueError(f"should hold numbers, text or true and false, not {value!r:.60}")
        if isinstance(value, float) and value - value != 0:
            raise ValueError(f"should hold finite numbers, not {value}")
    if len({repr(value) for value in values}) < len(values):
        raise ValueError("lists a value twice; remove the repeat")
    return values


Axis = Annotated[list[GridValue] | LogUniform, BeforeValidator(_as_axis)]


class ModelSpec(Spec):
    """What every model has: a right side, a grid, and preprocessing learned in each fold."""

    first_argument = "formula"
    type: str
    formula: str | None = Field(default=None, kw_only=False)
    grid: dict[Name, Axis] = {}
    draws: Whole | None = Field(default=None, ge=1)
    screen: Whole | None = Field(default=None, ge=1)
    pca: Whole | None = Field(default=None, ge=1)
    missing_indicators: bool = False


class GLM(ModelSpec):
    """The family's unpenalized fit.

    >>> GLM("~ ns(age, {df})", grid={"df": [1, 2, 3]})
    GLM(formula='~ ns(age, {df})', grid={'df': [1, 2, 3]})
    """

    type: Literal["glm"] = "glm"


class Penalized(ModelSpec):
    penalty: Real | None = Field(default=None, ge=0)
    unpenalized: list[Name] = []


class Ridge(Penalized):
    """Ridge regression on standardized columns, by default over a wide range of `penalty`.

    >>> Ridge(grid={"penalty": [10, 1, 0.1]}, unpenalized=["treatment"]).unpenalized
    ['treatment']
    """

    type: Literal["ridge"] = "ridge"


class Sparse(Penalized):
    penalty_fraction: Real | None = Field(default=None, gt=0, le=1)


class Lasso(Sparse):
    """The lasso, by default over fractions of the penalty that zeroes every coefficient.

    >>> Lasso(grid={"penalty_fraction": [1, 0.1, 0.01]})
    Lasso(grid={'penalty_fraction': [1, 0.1, 0.01]})
    """

    type: Literal["lasso"] = "lasso"


class ElasticNet(Sparse):
    """A mix of the lasso (`l1_ratio` 1) and ridge (0) penalties; half of each by default.

    >>> ElasticNet(l1_ratio=0.9)
    ElasticNet(l1_ratio=0.9)
    """

    type: Literal["elastic_net"] = "elastic_net"
    l1_ratio: Real = Field(default=0.5, ge=0, le=1)


class Mixed(ModelSpec):
    """A linear mixed model in lme4's syntax, with one grouping column, fitted by REML.

    A group seen in training gets its predicted effects, and a new group none.

    >>> Mixed("~ days + (days | subject)")
    Mixed(formula='~ days + (days | subject)')
    """

    type: Literal["mixed"] = "mixed"


class LastValue(ModelSpec):
    """The group's latest response known when predicting, or the latest of the same `season`.

    >>> LastValue(season=12)
    LastValue(season=12)
    """

    type: Literal["last_value"] = "last_value"
    season: Whole = Field(default=1, ge=1)
