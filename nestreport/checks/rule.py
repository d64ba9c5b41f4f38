"""A check is a function from the evidence to a finding. Its name is its code."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from nestreport.checks.evidence import Evidence


class Finding(NamedTuple):
    status: Literal["passed", "warning", "not_applicable"]
    evidence: str


class Rule(NamedTuple):
    examine: Callable[[Evidence], Finding]
    title: str
    remedy: str
    waivable: bool


def check(
    title: str, remedy: str, *, waivable: bool = True
) -> Callable[[Callable[[Evidence], Finding]], Rule]:
    return lambda examine: Rule(examine, title, remedy, waivable)


def passed(evidence: str) -> Finding:
    return Finding("passed", evidence)


def warning(evidence: str) -> Finding:
    return Finding("warning", evidence)


def warn_if(fault: object, evidence: str) -> Finding:
    return warning(evidence) if fault else passed(evidence)


def not_applicable(why: str) -> Finding:
    return Finding("not_applicable", why)


def percent(share: float) -> str:
    if 0 < share < 1e-4:
        return "under 0.01%"
    return f"{share:.0%}" if share >= 0.1 or not share else f"{100 * share:.2g}%"


def figure(value: float, form: str = ".2f") -> str:
    return format(value, f"z{form}").replace("-", "−")
