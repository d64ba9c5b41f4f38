"""A check is a function from the evidence to a finding. Its name is its code.

Its words are the macros named for that code in `templates/text/checks/`.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from nestreport.checks.evidence import Evidence


class Finding(NamedTuple):
    status: Literal["passed", "warning", "not_applicable"]
    facts: dict[str, object]


class Rule(NamedTuple):
    examine: Callable[[Evidence], Finding]
    waivable: bool


def check(examine: Callable[[Evidence], Finding]) -> Rule:
    return Rule(examine, waivable=True)


def guarantee(examine: Callable[[Evidence], Finding]) -> Rule:
    """A check that stops the study if it fails, and cannot be waived."""
    return Rule(examine, waivable=False)


def warn_if(fault: object, /, **facts: object) -> Finding:
    return Finding("warning" if fault else "passed", {"warns": bool(fault), **facts})


def passed(**facts: object) -> Finding:
    return warn_if(False, **facts)


def warning(**facts: object) -> Finding:
    return warn_if(True, **facts)


def not_applicable(**facts: object) -> Finding:
    return Finding("not_applicable", facts)
