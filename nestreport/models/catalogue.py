"""Which learner fits each kind of model."""

from typing import Any

from nestreport.models.base import Learner
from nestreport.models.last_value import LastValueLearner
from nestreport.models.linear import LinearLearner
from nestreport.spec.models import LastValue, ModelSpec
from nestreport.spec.study import StudySpec


def learner_for(spec: ModelSpec, study: StudySpec) -> Learner[Any]:
    if isinstance(spec, LastValue):
        return LastValueLearner(spec, study)
    if study.family == "cox":
        from nestreport.models.cox import CoxLearner

        return CoxLearner(spec, study)
    return LinearLearner(spec, study)
