"""The settings of each split scheme. `nestreport.splits` gives them their behaviour."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from nestreport.spec.base import Name, Real, Spec, Whole

Count = Annotated[Whole, Field(ge=1)]
Folds = Annotated[Whole, Field(ge=2)]
Gap = Annotated[Whole, Field(ge=0)]


class RandomFoldsSpec(Spec):
    first_argument = "folds"
    folds: Folds = Field(default=5, kw_only=False)
    repeats: Count = 1
    stratify: bool | None = None


class KFoldSpec(RandomFoldsSpec):
    scheme: Literal["kfold"] = "kfold"


class GroupKFoldSpec(RandomFoldsSpec):
    scheme: Literal["group_kfold"] = "group_kfold"


class LeaveOneGroupOutSpec(Spec):
    scheme: Literal["leave_one_group_out"] = "leave_one_group_out"


class RollingOriginSpec(Spec):
    first_argument = "origins"
    scheme: Literal["rolling_origin"] = "rolling_origin"
    origins: Count | None = Field(default=None, kw_only=False)
    horizon: Count = 1
    gap: Gap = 0
    step: Count | None = None
    window: Count | None = None
    group_folds: Folds | None = None


class PredefinedSpec(Spec):
    first_argument = "column"
    scheme: Literal["predefined"] = "predefined"
    column: Name = Field(kw_only=False)


class HoldoutSpec(Spec):
    first_argument = "fraction"
    scheme: Literal["holdout"] = "holdout"
    fraction: Real = Field(default=0.25, gt=0, lt=1, kw_only=False)
    by: Literal["rows", "groups", "periods"] | None = None
    stratify: bool | None = None


class BlockedSpec(Spec):
    first_argument = "folds"
    scheme: Literal["blocked"] = "blocked"
    folds: Folds = Field(default=5, kw_only=False)
    gap: Gap = 0


class AllRowsSpec(Spec):
    scheme: Literal["all_rows"] = "all_rows"


class CustomSchemeSpec(Spec):
    """A scikit-learn splitter. The record keeps its name only."""

    scheme: Literal["custom"] = "custom"
    name: str
    splitter: Any = Field(default=None, exclude=True)


def _as_scheme(value: Any) -> Any:
    if isinstance(value, str):
        return {"scheme": value}
    if isinstance(value, dict | Spec):
        return value
    if isinstance(value, type) or not hasattr(value, "get_n_splits"):
        raise ValueError(
            'should be a scheme, such as KFold(folds=5) or { scheme = "kfold", folds = 5 }, '
            f"not {value!r:.60}"
        )
    text = " ".join(repr(value).split())
    name = type(value).__name__ if " at 0x" in text else text  # an address would never recur
    return CustomSchemeSpec(name=name, splitter=value)


SchemeSpec = Annotated[
    KFoldSpec
    | GroupKFoldSpec
    | LeaveOneGroupOutSpec
    | RollingOriginSpec
    | PredefinedSpec
    | HoldoutSpec
    | BlockedSpec
    | AllRowsSpec
    | CustomSchemeSpec,
    Field(discriminator="scheme"),
    BeforeValidator(_as_scheme),
]
