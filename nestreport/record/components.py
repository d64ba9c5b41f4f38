"""What a mixed or additive model estimates beside its fixed effects."""

from nestreport.record.base import Number, Part


class VarianceComponent(Part):
    """A standard deviation, or with `other` a correlation, on the linear predictor's scale."""

    name: str  # its row among the final model's coefficients
    grouping: str | None = None  # as `a` or `a:b`; none for the residuals
    groups: int | None = None
    effect: str | None = None  # a slope's column; none for the intercept
    other: str | None = None
    value: Number


class SmoothTerm(Part):
    term: str
    level: str | None = None  # of its `by`
    is_penalized: bool
    freedom: Number  # effective degrees of freedom
    most: int  # that its basis allows
