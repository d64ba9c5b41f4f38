"""The schemes by name."""

from nestreport.spec.schemes import SchemeSpec
from nestreport.splits.all_rows import AllRows
from nestreport.splits.custom import CustomScheme
from nestreport.splits.folds import GroupKFold, KFold, LeaveOneGroupOut, Predefined
from nestreport.splits.holdout import Holdout
from nestreport.splits.scheme import Scheme
from nestreport.splits.temporal import Blocked, RollingOrigin

SCHEMES: dict[str, type[Scheme]] = {
    "kfold": KFold,
    "group_kfold": GroupKFold,
    "leave_one_group_out": LeaveOneGroupOut,
    "rolling_origin": RollingOrigin,
    "predefined": Predefined,
    "holdout": Holdout,
    "blocked": Blocked,
    "all_rows": AllRows,
    "custom": CustomScheme,
}


def scheme_for(spec: SchemeSpec) -> Scheme:
    """Give a scheme's settings their behaviour."""
    return SCHEMES[spec.scheme].model_construct(spec.model_fields_set, **dict(spec))
