"""The measures that a study names, from among those that suit it."""

from nestreport import registry
from nestreport.errors import StudyError, listing, suggestion
from nestreport.families.catalogue import family_of, outputs_of
from nestreport.metrics import forecast
from nestreport.metrics.custom import CustomMeasure
from nestreport.metrics.measure import Measure
from nestreport.spec.metric import Metric
from nestreport.spec.study import StudySpec
from nestreport.words import say


def _available(study: StudySpec, past: forecast.Past | None) -> list[Measure]:
    family = family_of(study)
    measures = family.measures()
    if study.time and family.link != "logit":
        measures.append(forecast.mase(past, pooled=study.mase_scale == "pooled"))
    measures += [registry.find("measure", name) for (name,) in registry.names("measure")]
    return [one for one in measures if set(one.outputs) <= set(outputs_of(study))]


def measures_of(
    study: StudySpec, *, weighted: bool, past: forecast.Past | None = None
) -> dict[str, Measure]:
    """The loss, then each metric, of a study whose defaults are resolved.

    `past` is needed only to learn the scale of `mase`, not to score stored predictions.
    """
    named = [study.loss or "", *(study.metrics or [])]
    available = {measure.name: measure for measure in _available(study, past)}
    if any(isinstance(one, str) and one not in available for one in named):
        registry.load_installed()
        available = {measure.name: measure for measure in _available(study, past)}
    chosen: dict[str, Measure] = {}
    for wanted in named:
        if isinstance(wanted, Metric):
            if wanted.name in available:
                raise StudyError(
                    f"`{wanted.name}` is a built-in measure; give yours another `name`."
                )
            chosen[wanted.name] = CustomMeasure(
                name=wanted.name,
                label=say("measures.own", name=wanted.name),
                higher_is_better=wanted.higher_is_better,
                function=wanted.function,
                weighted=weighted,
                outputs=family_of(study).outputs,
            )
        elif wanted in available:
            chosen[wanted] = available[wanted]
        else:
            needs = {"mase": " `mase` needs `time`.", "tweedie_deviance": " It needs `power`."}
            raise StudyError(
                f"`{wanted}` is not a measure for this {study.family} study."
                f"{needs.get(wanted) or suggestion(wanted, available)} "
                f"Choose from {listing(available, 20)}."
            )
    return {name: measure.among(outputs_of(study)) for name, measure in chosen.items()}
