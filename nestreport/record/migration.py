"""Format 1, read as format 2, and the study keys that have been added since.

Format 1 stored whole sentences. Each becomes the message `common.stored`, as it is validated.
"""

import re
from typing import Any, NamedTuple

from nestreport.spec.study import StudySpec
from nestreport.words import say


class Implied(NamedTuple):
    value: str | bool  # which selects what format 1 did
    given: str  # the key without which it does not apply


IMPLIED = {
    "sample_size": Implied("per_parameter", given="formula"),
    "censoring": Implied("training", given="risk_time"),
    "mase_scale": Implied("pooled", given="time"),
    "periods": Implied("observed", given="time"),
    "fallback": Implied(False, given="time"),
    "forecast_test": Implied("diebold_mariano", given="time"),
    "comparison_method": Implied("format_1", given="formula"),
    "factor_method": Implied("format_1", given="formula"),
}
# Keys added to a model's type, or to a scheme, that format 1 had, with their defaults.
ADDED_TO_PARTS: dict[str, dict[str, Any]] = {"estimator": {"objects": {}, "raw_columns": False}}
_FORMAT_1_KEYS = frozenset(
    """formula data family power event levels risk_time group time weights exposure lead missing
    models benchmarks outer inner loss metrics aggregation selection seed confidence subgroups
    thresholds acceptance functions title document read waive""".split()  # noqa: SIM905
)

# Each of format 1's families, with its link, scale and ratio.
_OUTCOMES = {
    "gaussian": ("identity", "mean", None),
    **dict.fromkeys(["binomial", "multinomial", "ordinal"], ("logit", "probability", "odds")),
    **dict.fromkeys(["poisson", "negative_binomial"], ("log", "mean", "rate")),
    **dict.fromkeys(["gamma", "tweedie"], ("log", "mean", "mean")),
    "cox": ("logit", "risk", "hazard"),
}


def _later_defaults() -> dict[str, Any]:
    return {
        field.alias or name: field.get_default(call_default_factory=True)
        for name, field in StudySpec.model_fields.items()
        if name not in _FORMAT_1_KEYS
    }


def implied_keys(study: dict[str, Any]) -> dict[str, Any]:
    """What a format 1 study must say today, to mean what it meant then."""
    return {
        key: one.value
        for key, one in IMPLIED.items()
        if study.get(one.given)
        if key != "periods" or not looks_back(study)  # to shift a lag past a gap was wrong
    }


def looks_back(study: dict[str, Any]) -> bool:
    """Whether a lag, or a model of a series, counts periods."""
    specs = [*study["models"].values(), *study["benchmarks"].values()]
    formulas = [study["formula"], *(spec.get("formula") or "" for spec in specs)]
    return any(re.search(r"\blag\s*\(", text) for text in formulas) or any(
        spec["type"] in ("arima", "ets") or spec.get("season", 1) > 1 for spec in specs
    )


def as_format_1(study: dict[str, Any]) -> dict[str, Any]:
    """Less the later keys that change nothing, so that run ids and locks stay as they were."""
    defaults = _later_defaults()
    idle = defaults | {key: one.value for key, one in IMPLIED.items()}
    kept = {
        key: value
        for key, value in study.items()
        if key not in defaults or value not in (None, idle[key])
    }
    for key in kept.keys() & {"outer", "inner"}:
        kept[key] = kept[key] and _part_as_format_1(kept[key])
    for key in kept.keys() & {"models", "benchmarks"}:
        kept[key] = {name: _part_as_format_1(part) for name, part in kept[key].items()}
    return kept


def _part_as_format_1(part: dict[str, Any]) -> dict[str, Any]:
    added = ADDED_TO_PARTS.get(part.get("type", part.get("scheme", "")), {})
    return {key: value for key, value in part.items() if (key, value) not in added.items()}


def migrated_record(keys: dict[str, Any]) -> dict[str, Any]:
    study = keys["study"]
    return keys | {
        "format": 2,
        "first_format": 1,
        "study": _later_defaults() | implied_keys(study) | study,
        "outcome": _outcome_facts(study) | keys["outcome"],
        "checks": [_with_named_units(check, study) for check in keys["checks"]],
    }


def _outcome_facts(study: dict[str, Any]) -> dict[str, Any]:
    call = re.match(r"[\s(]*(cbind|Surv)\s*\(", study["formula"])
    return {
        **dict(zip(["link", "scale", "ratio"], _OUTCOMES[study["family"]], strict=True)),
        "form": call[1] if call else "value",
        "outputs": [f"predicted_{level}" for level in study["levels"] or []] or ["predicted"],
    }


def _with_named_units(check: dict[str, Any], study: dict[str, Any]) -> dict[str, Any]:
    """Make a fact of each group or period that `dominated` names, so that it can be withheld."""
    if check["code"] != "dominated":
        return check
    parts, rest = [], check["evidence"]
    for column in filter(None, [study["group"], study["time"]]):
        if named := re.search(rf"(?<=;) `{re.escape(column)}` (.+?) (?=holds \S+%, )", rest, re.S):
            parts.append(say("common.stored", text=rest[: named.start()]))
            parts.append(say("checks.named_unit", column=column, label=named[1]))
            rest = rest[named.end() :]
    whole = say("common.sentences", parts=[*parts, say("common.stored", text=rest)])
    return check | {"evidence": whole} if parts else check
