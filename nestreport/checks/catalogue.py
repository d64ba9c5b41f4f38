"""Every check in its order, and the waiving of those that warn."""

from collections.abc import Iterable

import numpy as np

from nestreport.checks import (
    calendar,
    codes,
    coverage,
    dependence,
    fitting,
    formulas,
    guarantees,
    performance,
    proxies,
    rows,
    sample_size,
    size,
    survival,
)
from nestreport.checks.evidence import Evidence
from nestreport.checks.rule import Rule
from nestreport.errors import StudyError, listing, suggestion
from nestreport.record.results import Check

RULES = {
    code: rule
    for module in (
        guarantees,
        proxies,
        dependence,
        rows,
        codes,
        calendar,
        formulas,
        size,
        sample_size,
        survival,
        fitting,
        performance,
        coverage,
    )
    for code, rule in vars(module).items()
    if isinstance(rule, Rule)
}


def check_waivers(waived: Iterable[str]) -> None:
    waivable = [code for code, rule in RULES.items() if rule.waivable]
    for code in waived:
        if code not in RULES:
            hint = suggestion(code, RULES) or f" It can waive {listing(waivable, len(waivable))}."
            raise StudyError(f"`waive` names `{code}`, which is not a check.{hint}")
        if code not in waivable:
            raise StudyError(
                f"`waive` names `{code}`, which stops a study and cannot be waived. Of the stopping"
                " checks, only `scheme_mismatch` and `outcome_in_predictors` can. Remove it."
            )


@np.errstate(all="ignore")
def run_checks(found: Evidence) -> list[Check]:
    return [
        rule.examine(found).as_check("checks", code, found.study.waive.get(code))
        for code, rule in RULES.items()
    ]
