"""Where format 1 held a wrong result, which a rerun therefore does not give again.

Each correction has a row in docs/upgrading.md. It never lets a run verify: it only turns a
mismatch, in the studies and facts that it can reach, into "could not verify".
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from nestreport.record.migration import looks_back
from nestreport.record.schema import Record
from nestreport.verify.verdict import Stage


class Correction(NamedTuple):
    name: str
    fault: str  # what was wrong, as a sentence
    applies: Callable[[Record], object]
    facts: tuple[str, ...] = ()  # places in the record, such as "diagnostics.bands.*.lower"
    since: Stage | None = None  # the first stage that it changes, if it changes more than figures


def _in_formulas(record: Record, pattern: str) -> bool:
    formulas = [record.study["formula"], *(info.formula for info in record.model_info.values())]
    return any(re.search(pattern, formula) for formula in formulas)


def _in_estimators(record: Record, pattern: str) -> bool:
    specs = [*record.study["models"].values(), *record.study["benchmarks"].values()]
    return any(spec["type"] == "estimator" and re.search(pattern, str(spec)) for spec in specs)


def _may_have_gaps(record: Record) -> bool:
    (check,) = (one for one in record.checks if one.code == "irregular_time")
    return bool(re.search("longest step|business day|are labels", str(check.evidence)))


CORRECTIONS: list[Correction] = [
    Correction(
        "imputed codes",
        "Numbers that serve as labels were imputed by their median.",
        applies=lambda record: (
            any(c.kind != "label" and c.name in record.rows.imputed for c in record.characteristics)
            and _in_formulas(record, r"\b(factor|C|strata|ifelse)\(|[=!]=|%in%|[!&|]")
        ),
        since="inner scores",
    ),
    Correction(
        "local dates",
        "A quoted date was compared in UTC, and not in its column's zone.",
        applies=lambda record: (
            any("UTC" in str(note) for note in record.data.notes)
            and _in_formulas(record, r"""["']\d{4}|\{""")
        ),
        since="rows",
    ),
    Correction(
        "scaled rounding",
        "The rounding error of a constant column was scaled up and fitted.",
        applies=lambda record: (
            any(
                c.distinct > 1 and (c.sd or 0) < 1e-13 * abs(c.mean or 0)
                for c in record.characteristics
            )
            and _in_formulas(record, r"\b(scale|center|standardize|poly|bs|ns|cut)\(")
        ),
        since="inner scores",
    ),
    Correction(
        "estimator parameters",
        "An estimator's parameters about classes, columns or its own splits lost their meaning.",
        applies=lambda record: _in_estimators(
            record,
            "class_weight|prior|constant|_label|categor|cat_|feature_types|knots|missing(_values)?"
            "'?[=:]|[Bb]inarize|fit_intercept|shuffle=True|ShuffleSplit|Repeated|Calibrated",
        ),
        since="inner scores",
    ),
    Correction(
        "tied lasso solutions",
        "Rounding chose among a multinomial lasso's equally good coefficients.",
        applies=lambda record: (
            record.study["family"] == "multinomial"
            and len(record.study["levels"]) % 2 == 0
            and any(
                one["type"] in ("lasso", "elastic_net") for one in record.study["models"].values()
            )
        ),
        since="predictions",
    ),
    Correction(
        "uncounted warnings",
        "Only scikit-learn's convergence warnings were counted.",
        applies=lambda record: (
            record.custom_code or _in_estimators(record, "'class': '(?!sklearn)")
        ),
        facts=("fit_problems", "final.notes", "checks.failed_fits"),
    ),
    Correction(
        "survival summaries",
        "Events were counted past the risk time, and a band's interval was not Kaplan–Meier's.",
        applies=lambda record: record.study["risk_time"],
        facts=(
            *("extent.events", "outer_folds.*.*.events", "checks.few_events", "checks.dominated"),
            *("diagnostics.bands.*.lower", "diagnostics.bands.*.upper"),
            "diagnostics.calibration.*.actual_to_expected",
        ),
    ),
    Correction(
        "offset as exposure",
        "The diagnostics of a rate ignored an exposure that was given as an offset.",
        applies=lambda record: record.outcome.link == "log" and _in_formulas(record, r"\boffset\("),
        facts=("diagnostics", "checks.calibration", "hashes.predictions"),
    ),
    Correction(
        "slope of a constant",
        "A calibration slope was given where each fit predicted one value.",
        applies=lambda record: (
            all(column.role != "predictor" for column in record.characteristics)
            or any(
                one.slope and (one.slope.value or 0) < 0 for one in record.diagnostics.calibration
            )
        ),
        facts=("diagnostics.calibration.*.slope", "checks.calibration"),
    ),
    Correction(
        "absent periods",
        "Lags and seasons shifted past a period that was absent from a regular calendar.",
        applies=lambda record: looks_back(record.study) and _may_have_gaps(record),
        since="rows",
    ),
    Correction(
        "regular calendars",
        "Business days in a time zone, and other regular calendars, were called uneven.",
        applies=lambda record: record.study["time"],
        facts=("checks.irregular_time",),
    ),
    Correction(
        "own measure's interval",
        "The interval for the author's own measure rested on the folds, and was often too narrow.",
        applies=lambda record: any(
            isinstance(one, dict) for one in [record.study["loss"], *record.study["metrics"]]
        ),
        facts=(
            *(
                f"{place}.{key}"
                for place in ("estimate", "metrics.*", "models.*", "benchmarks.*")
                for key in ("lower", "upper", "df", "method", "unit", "target", "reason")
            ),
            *("comparisons", "interval_methods", "checks.no_skill", "measure_info.*.details"),
        ),
    ),
]

# Places that format 1 could leave empty, and that a run now fills. That was no fault.
FILLED_SINCE = ["interval_methods.*"]

# Sentences that now leave out a number or a name that format 1's held, with no change of fact.
REWORDED = ["interval_methods", "checks.*.title", "checks.*.remedy"]
