"""The measures that suit each family, by name."""

from nestreport.data.table import Rows
from nestreport.errors import StudyError, listing, suggestion
from nestreport.metrics import classes, forecast, numeric, survival
from nestreport.metrics.custom import CustomMeasure
from nestreport.metrics.measure import Measure
from nestreport.spec.metric import Metric
from nestreport.spec.study import StudySpec

# The proper loss, then the metrics reported unless the study lists its own.
DEFAULTS = {
    "gaussian": ["mse", "rmse", "mae", "r2"],
    "binomial": ["log_loss", "brier", "auc"],
    "poisson": ["poisson_deviance", "rmse", "mae"],
    "negative_binomial": ["poisson_deviance", "rmse", "mae"],
    "gamma": ["gamma_deviance", "rmse", "mae"],
    "tweedie": ["tweedie_deviance", "rmse", "mae"],
    "multinomial": ["log_loss", "brier", "accuracy"],
    "ordinal": ["log_loss", "brier", "accuracy"],
    "cox": ["brier", "concordance", "auc"],
}


def _available(study: StudySpec, previous_row: Rows | None) -> list[Measure]:
    if study.risk_time:
        return survival.survival_measures(study.risk_time)
    errors = [numeric.MSE, numeric.RMSE, numeric.MAE, numeric.R2]
    if study.family == "binomial":
        rate = classes.ERROR_RATE
        return [
            classes.LOG_LOSS,
            classes.BRIER,
            classes.AUC,
            rate,
            classes.accuracy(rate),
            classes.F1,
            *errors,
        ]
    if study.family in ("multinomial", "ordinal"):
        rate = classes.CLASS_ERROR_RATE
        return [classes.CLASS_LOG_LOSS, classes.CLASS_BRIER, rate, classes.accuracy(rate)]
    measures: list[Measure] = [*errors, numeric.POISSON_DEVIANCE, numeric.GAMMA_DEVIANCE]
    if study.power:
        measures.append(numeric.tweedie_deviance(study.power))
    if study.time:
        measures.append(forecast.mase(previous_row))
    return measures


def measures_of(
    study: StudySpec, *, weighted: bool, previous_row: Rows | None = None
) -> dict[str, Measure]:
    """The loss, then each metric, of a study whose defaults are resolved.

    `previous_row` is needed only to learn the scale of `mase`, not to score stored predictions.
    """
    available = {measure.name: measure for measure in _available(study, previous_row)}
    chosen: dict[str, Measure] = {}
    for wanted in [study.loss or "", *(study.metrics or [])]:
        if isinstance(wanted, Metric):
            if wanted.name in available:
                raise StudyError(
                    f"`{wanted.name}` is a built-in measure; give yours another `name`."
                )
            chosen[wanted.name] = CustomMeasure(
                name=wanted.name,
                label=f"{wanted.name} (the author's own measure)",
                higher_is_better=wanted.higher_is_better,
                function=wanted.function,
                weighted=weighted,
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
    return chosen
