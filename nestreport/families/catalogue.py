"""The built-in families, and which one a study has."""

from nestreport import registry
from nestreport.data.table import Column
from nestreport.errors import MissingCodeError
from nestreport.families.base import Family
from nestreport.families.binomial import Binomial
from nestreport.families.cox import Cox
from nestreport.families.gaussian import Gaussian
from nestreport.families.log_linked import Gamma, NegativeBinomial, Poisson, Tweedie
from nestreport.families.multinomial import Multinomial
from nestreport.families.ordinal import Ordinal
from nestreport.families.quantile import Quantile
from nestreport.families.reading import is_zero_one, miscoded
from nestreport.formula import Response
from nestreport.metrics.limits import limit_outputs
from nestreport.metrics.outputs import Outputs
from nestreport.spec.study import StudySpec

_BUILT_IN = (
    *(Gaussian, Binomial, Poisson, Gamma, Tweedie, NegativeBinomial),
    *(Multinomial, Ordinal, Cox, Quantile),
)
registry.add({("family", family.name): family for family in _BUILT_IN})

_OF_FORM = {"Surv": Cox.name, "cbind": Binomial.name}
# What each key needs that means something only in some families.
_NEEDS = {
    "event": "a binomial response with two values, or `Surv()`",
    "censored": "a `Surv()` response",
    "competing": "a `Surv()` response",
    "time_unit": "a `Surv()` response",
    "levels": "the ordinal or multinomial family",
    "risk_time": "a `Surv()` response",
    "censoring": "a `Surv()` response",
    "quantile": 'family = "quantile"',
    "scorecard": "a binomial response",
    "power": 'family = "tweedie"',
    "exposure": 'a log link, such as family = "poisson"',
}


def family_of(study: StudySpec) -> Family:
    """Not for a worker, which may not have registered it: there, ask a learner for its `family`."""
    family: type[Family] | None = registry.find("family", str(study.family))
    if family is None:
        raise MissingCodeError(
            f"The {study.family} family comes from an extension that is not here. Install it, or "
            "import it first."
        )
    return family(study)


def outputs_of(study: StudySpec) -> Outputs:
    """All that is predicted for each row: what a fit gives, and then any prediction limits."""
    return (*family_of(study).outputs, *limit_outputs(study.prediction_intervals))


def choose_family(study: StudySpec, response: Response, column: Column) -> Family:
    """The one named or implied. A key that it would ignore is a mistake, and is refused."""
    name = study.family or _OF_FORM.get(response.form) or _implied(study, column).name
    family = family_of(study.model_copy(update={"family": name}))
    if response.form == "value" and response.form not in family.forms:
        raise miscoded(f"The {name} family needs a response like `Surv(time, status)`.")
    if response.form not in family.forms:
        needed = _OF_FORM[response.form]
        raise miscoded(f'A `{response.form}()` response needs family = "{needed}", not "{name}".')
    scores_tweedie = "tweedie_deviance" in [study.loss, *(study.metrics or [])]
    for key, need in _NEEDS.items():
        if getattr(study, key) is not None and key not in (*family.keys, "power" * scores_tweedie):
            raise miscoded(f"`{key}` needs {need}, but the family is {name}. Change one of them.")
    return family


def _implied(study: StudySpec, column: Column) -> type[Family]:
    if study.levels:
        return Ordinal
    if study.event is not None or is_zero_one(column):
        return Binomial
    if column.kind == "label":
        return Binomial if len(column.codes()[1]) <= 2 else Multinomial
    return Poisson if study.exposure else Gaussian
