"""Phrases that several parts of the report share."""

import re
from collections.abc import Mapping
from typing import Any

from nestreport.errors import counted, listing
from nestreport.record.base import PROCEDURE, Interval
from nestreport.record.results import Candidate, Check, OuterFold
from nestreport.record.rounding import Rounding, level
from nestreport.record.schema import Record
from nestreport.report.text import clip

AUTOMATIC = ("no_predictors", "last_value")  # benchmarks that the author did not name


def is_tuned(record: Record) -> bool:
    return len(record.candidates) > 1


def is_forward(record: Record) -> bool:
    return "later" in record.protocol.outer.keeps


def loss_label(record: Record) -> str:
    return clip(record.measure_info[record.estimate.measure].label, 70)


def direction(record: Record) -> str:
    higher = record.measure_info[record.estimate.measure].higher_is_better
    return f"{'higher' if higher else 'lower'} is better"


def loss_rounding(record: Record) -> Rounding:
    return Rounding.matching(record.estimate)


def inner_rounding(record: Record) -> Rounding:
    """A digit more, since candidates are told apart by less than the estimate's uncertainty."""
    usual = loss_rounding(record)
    return Rounding(usual.place - 1, usual.scientific)


def design_name(record: Record) -> str:
    """Such as "nested cross-validation". Without an inner loop nothing is nested."""
    names = {"rolling_origin": "rolling-origin evaluation", "holdout": "holdout validation"}
    name = names.get(record.study["outer"]["scheme"], "cross-validation")
    return f"nested {name}" if is_tuned(record) else name


def subject(record: Record, name: str = PROCEDURE) -> str:
    if name != PROCEDURE:
        return clip(name, 40)
    return "the procedure" if is_tuned(record) else "the model"


def sample(record: Record, *, named: bool = True) -> str:
    """Such as "2,000 rows with 312 events in 40 groups (site)"."""
    extent, study = record.extent, record.study
    phrase = counted(extent.rows, "row")
    if extent.events is not None:
        phrase += f" with {counted(round(extent.events), 'event')}"
    if extent.groups:
        phrase += f" in {counted(extent.groups, 'group')}"
        phrase += f" ({clip(study['group'], 40)})" * named
    if extent.periods:
        span = f"{clip(study['time'], 40)} " * named + f"{period_span(extent.first, extent.last)}"
        phrase += f" over {counted(extent.periods, 'period')} ({span})"
    return phrase


def within_windows(record: Record) -> str:
    """To follow `sample`, where a sliding window never reaches some of those rows."""
    rows = record.rows
    phrase = f", of which {counted(rows.reached, 'row')} entered a fit or a score"
    return phrase if rows.idle else ""


def period_span(first: str | None, last: str | None) -> str | None:
    return first and clip(first if first == last else f"{first} to {last}", 44)


def value(setting: Any, key: str = "") -> str:
    if repr(setting) == "1.0" and key.endswith(("max_features", "max_samples")):
        return "1.0"  # to scikit-learn all of them, where 1 is one
    if isinstance(setting, float):
        mantissa, _, power = f"{float(f'{setting:.4g}'):,g}".partition("e")
        return (f"{mantissa}e{int(power)}" if power else mantissa).replace("-", "−")
    if isinstance(setting, list):
        listed = ", ".join(map(value, setting))
        return listed if len(setting) == 1 and isinstance(setting[0], str) else f"({listed})"
    return clip(str(setting), 40)


def settings(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{clip(key, 40)} = {value(setting, key)}" for key, setting in params.items())


def candidate(one: Candidate) -> str:
    model = clip(one.model, 40)
    return f"{model} ({settings(one.params)})" if one.params else model


def axes(record: Record, model: str) -> dict[str, list[Any]]:
    """Each axis of a model's grid, with its distinct values in declared order."""
    found: dict[str, dict[str, Any]] = {}
    for one in (*record.candidates, *record.benchmark_candidates):
        for key, setting in one.params.items() if one.model == model else ():
            found.setdefault(key, {})[repr(setting)] = setting
    return {key: list(values.values()) for key, values in found.items()}


def is_numeric(values: list[Any]) -> bool:
    return all(type(setting) in (int, float) for setting in values)


def grid(record: Record, model: str, most: int = 6) -> str:
    """Such as "df 1, 2 or 3; 30 values of penalty from 0.001 to 100"."""
    parts = []
    for key, values in axes(record, model).items():
        if len(values) > most and is_numeric(values):
            ends = f"from {value(min(values))} to {value(max(values), key)}"
            parts.append(f"{len(values):,} values of {clip(key, 40)} {ends}")
        else:
            listed = listing((value(one, key) for one in values), most)
            parts.append(f"{clip(key, 40)} = {' or '.join(listed.rsplit(' and ', 1))}")
    return "; ".join(parts)


def fold_label(record: Record, fold: OuterFold) -> str:
    """Folds count from 1 on the page and from 0 in the run folder."""
    repeated = record.outer_folds[-1].repeat > 0
    return f"{fold.repeat + 1}.{fold.fold + 1}" if repeated else str(fold.fold + 1)


def warnings(record: Record) -> list[Check]:
    return [check for check in record.checks if check.status == "warning"]


def against_benchmark(record: Record) -> str | None:
    """A sentence on how the procedure compares with the strongest benchmark."""
    sign = 1 if record.measure_info[record.estimate.measure].higher_is_better else -1
    found = [one for one in record.comparisons if one.first == PROCEDURE]
    one = min(found, key=lambda one: sign * (one.difference or 0), default=None)
    if not one or not one.method or one.p_holm is None:
        return one.sentence if one else None
    claim = f"predicted {one.verdict} than"
    if one.verdict == "not shown to differ":
        claim = "was not shown to differ from"
    difference = Interval(value=one.difference, lower=one.lower, upper=one.upper)
    p = p_value(one.p_holm, 1 - one.confidence)
    p = f"{'Holm’s ' * (len(found) > 1)}p\xa0{'<' if '<' in p else '='}\xa0{p.lstrip('<')}"
    return (
        f"On the same held-out rows, {subject(record)} {claim} "
        f"{benchmark_name(record, one.second)}: the difference in {loss_label(record)} was "
        f"{with_limits(difference, one.confidence, p)}."
    )


def with_limits(interval: Interval, confidence: float, *asides: str) -> str:
    show = Rounding.matching(interval)
    limits = [] if interval.lower is None else [f"{level(confidence)} CI {show.limits(interval)}"]
    return show(interval.value) + (f" ({'; '.join([*limits, *asides])})" if limits else "")


def benchmark_name(record: Record, name: str) -> str:
    return model_phrase(record, name) if name in AUTOMATIC else f"“{clip(name, 40)}”"


def p_value(p: float, alpha: float) -> str:
    """With enough digits to show which side of `alpha` it is on."""
    if p < 0.001 <= alpha:
        return "<0.001"
    shown = (f"{p:.{digits}f}" for digits in range(3 if p < 0.1 else 2, 18))
    return next((text for text in shown if (float(text) < alpha) == (p < alpha)), repr(p))


def learned(record: Record, most: int) -> str | None:
    """A sentence on what the models learn besides their coefficients."""
    models = (info for info in record.model_info.values() if info.role == "model")
    found = list(dict.fromkeys(what for info in models for what in info.learned))
    if len(found) > 1 and any(" and " in what for what in found):
        found[-2] += ","  # before the list's own "and"
    return f"Within each training set we learned {listing(found, most)}" if found else None


def predictand(record: Record) -> str:
    """What is predicted, to follow the word "predict"."""
    if record.study["family"] == "cox":
        return f"{record.outcome.predicted} in {record.outcome.text}"
    return record.outcome.description


def idle_inner_loop(record: Record) -> str:
    """What became of the inner loop in a study with one candidate."""
    if record.protocol.inner:
        return "the inner loop tuned only benchmarks"
    return "there was no inner loop"


def aggregated(record: Record) -> str:
    """To follow "was" or "were"."""
    return record.protocol.aggregation.replace(
        "the plain mean of the fold scores", "averaged over folds"
    )


def scale_name(record: Record) -> str:
    """What the diagnostics' observed and predicted means are of."""
    if record.study["family"] in ("binomial", "cox", "multinomial", "ordinal"):
        return "Risk" if record.study["family"] == "cox" else "Proportion"
    return "rate" if record.study.get("exposure") else record.outcome.text


def model_phrase(record: Record, name: str) -> str:
    """Such as "ridge logistic regression"."""
    info = record.model_info[name]
    is_glm = record.study["benchmarks"].get(name, {}).get("type") == "glm"
    right = _summands(info.formula)
    if not is_glm or not all(part == "1" or part.startswith("offset(") for part in right):
        return clip(info.phrase, 120)
    return "a model with no predictors" + " beyond the offset" * (right != ["1"])


def _summands(formula: str) -> list[str]:
    right, found = re.sub(r"\{(\w+)\}", r"\1", formula.partition("~")[2].strip()), [""]
    for part in right.split(" + "):
        unclosed = found[-1].count("(") > found[-1].count(")") or found[-1].count("`") % 2
        if unclosed:
            found[-1] += f" + {part}"
        else:
            found.append(part)
    return found[1:]


def terms(formula: str, most: int) -> str:
    """A formula's right side as a list in prose, where it is a plain sum."""
    found = _summands(formula)
    return "no predictors" if found == ["1"] else listing((clip(t, 70) for t in found), most)


def choice(record: Record) -> str:
    """The candidate that the selection rule picks."""
    best: bool = record.study["selection"] == "best"
    return "the candidate with " * best + record.protocol.selection


def software(record: Record) -> list[str]:
    names = {"python": "Python", "numpy": "NumPy", "scipy": "SciPy"}
    return [f"{names.get(name, name)} {version}" for name, version in record.versions.items()]


def is_multiplicative(record: Record) -> bool:
    """Whether outcomes are compared with predictions by their ratio."""
    return record.study["family"] in ("poisson", "negative_binomial", "tweedie", "gamma")


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator is not None and denominator else None
