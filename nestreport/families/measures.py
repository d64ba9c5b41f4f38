"""The measures that a study names, from among those that suit it."""

from nestreport import registry
from nestreport.errors import StudyError, listing, respelling
from nestreport.families.catalogue import family_of, outputs_of
from nestreport.metrics import forecast
from nestreport.metrics.custom import CustomMeasure
from nestreport.metrics.limits import measures_at
from nestreport.metrics.measure import Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.spec.metric import Metric
from nestreport.spec.study import StudySpec
from nestreport.words import say

# Users' own measures had these names before they were built in, and may keep them.
_FREE = ("mape", "smape", "wape", "rmsse", "bias")


def _available(study: StudySpec, past: forecast.Past | None) -> list[Measure]:
    family = family_of(study)
    measures = family.measures()
    if family.link != "logit":
        measures += forecast.UNSCALED
    if study.time and family.link != "logit":
        pooled = study.mase_scale == "pooled"
        measures += forecast.scaled_errors(past, pooled=pooled, season=study.season or 1)
    measures += [one for level in study.prediction_intervals for one in measures_at(level)]
    measures += [registry.find("measure", name) for (name,) in registry.names("measure")]
    return [one for one in measures if set(one.outputs) <= set(outputs_of(study))]


def pooled_rankings(study: StudySpec, held: Outcomes) -> list[Measure]:
    """The measures of discrimination that are pooled over groups, if named or usual."""
    family = family_of(study)
    wanted = [*family.default_measures, study.loss, *(study.metrics or [])]
    return [
        one.among(outputs_of(study))
        for one in family.measures()
        if one.name in ("auc", "concordance")
        and one.name in wanted
        and all(need.of_test or need.column in held.extra for need in one.references)
    ]


def measures_of(
    study: StudySpec, *, weighted: bool, past: forecast.Past | None = None
) -> dict[str, Measure]:
    """The loss, then each metric, of a study whose defaults are resolved.

    `past` is needed only to learn the scale of `mase` and `rmsse`, not to score stored predictions.
    """
    named = [study.loss or "", *(study.metrics or [])]
    available = {measure.name: measure for measure in _available(study, past)}
    if any(isinstance(one, str) and one not in available for one in named):
        registry.load_installed()
        available = {measure.name: measure for measure in _available(study, past)}
    chosen: dict[str, Measure] = {}
    for wanted in named:
        if isinstance(wanted, Metric):
            if wanted.name in available and (wanted.name not in _FREE or wanted.name in named):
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
            needs = {name: f" `{name}` needs `time`." for name in forecast.SCALED}
            needs["tweedie_deviance"] = " It needs `power`."
            raise StudyError(
                f"`{wanted}` is not a measure for this {study.family} study."
                f"{needs.get(wanted) or respelling(wanted, available)} "
                f"Choose from {listing(available, 20)}."
            )
    if (loss := next(iter(chosen.values()))).ideal is not None:
        raise StudyError(
            f"`{loss.name}` is best at {loss.ideal:g}, and not at its lowest or highest, so it "
            "cannot be the `loss`. List it in `metrics`."
        )
    if not set(loss.outputs) <= set(family_of(study).outputs):
        raise StudyError(
            f"`{loss.name}` judges limits that are set only after a candidate is chosen, so it "
            "cannot be the `loss`. It is always among the `metrics`."
        )
    return {name: measure.among(outputs_of(study)) for name, measure in chosen.items()}
