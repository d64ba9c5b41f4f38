"""Which learner fits each kind of model."""

from typing import Any

from nestreport.models.base import Learner
from nestreport.models.last_value import LastValueLearner
from nestreport.models.linear import LinearLearner
from nestreport.spec.estimator import Estimator
from nestreport.spec.forecasters import ARIMA, ETS
from nestreport.spec.models import LastValue, Mixed, ModelSpec
from nestreport.spec.study import StudySpec


def learner_for(spec: ModelSpec, study: StudySpec) -> Learner[Any]:
    if isinstance(spec, LastValue):
        return LastValueLearner(spec, study)
    if isinstance(spec, Estimator):
        from nestreport.models.estimator import EstimatorLearner

        return EstimatorLearner(spec, study)
    if isinstance(spec, ARIMA):
        from nestreport.models.arima import ARIMALearner

        return ARIMALearner(spec, study)
    if isinstance(spec, ETS):
        from nestreport.models.ets import ETSLearner

        return ETSLearner(spec, study)
    if isinstance(spec, Mixed):
        from nestreport.models.mixed import MixedLearner

        return MixedLearner(spec, study)
    if study.family in ("multinomial", "ordinal"):
        from nestreport.models.classes import ClassLearner

        return ClassLearner(spec, study)
    if study.family == "negative_binomial":
        from nestreport.models.negative_binomial import NegativeBinomialLearner

        return NegativeBinomialLearner(spec, study)
    if study.family == "cox":
        from nestreport.models.cox import CoxLearner

        return CoxLearner(spec, study)
    return LinearLearner(spec, study)
