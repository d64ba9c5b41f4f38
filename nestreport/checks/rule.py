"""A check is a function from the evidence to a finding. Its name is its code.

Its words are the macros named for that code in `templates/text/checks/`.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from nestreport.checks.evidence import Evidence
from nestreport.record.results import Check
from nestreport.words import say


class Finding(NamedTuple):
    status: Literal["passed", "warning", "not_applicable"]
    facts: dict[str, object]

    def as_check(self, topic: str, code: str, waiver: str | None = None) -> Check:
        """`topic` names the file of its macros. Only a warning can be waived."""
        waiver = waiver if self.status == "warning" else None
        suffix = "_not_applicable" if self.status == "not_applicable" else ""
        return Check(
            code=code,
            status="waived" if waiver else self.status,
            title=say(f"{topic}.{code}_title"),
            evidence=say(f"{topic}.{code}{suffix}", **self.facts),
            remedy=say(f"{topic}.{code}_remedy"),
            waiver=waiver,
        )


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
