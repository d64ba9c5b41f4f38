"""What a verification found."""

from dataclasses import dataclass, field
from typing import Literal

from nestreport.record.display import facts_text

Stage = Literal[
    "record",
    "data",
    "rows",
    "splits",
    "inner scores",
    "choices",
    "predictions",
    "reported figures",
    "assessments",
    "printed pages",
]
_MEANING = (
    "What agreed is reproducible. That is no signature: it says nothing of who ran the study, or "
    "of whether the data are genuine."
)


class MismatchError(Exception):
    """The first difference, which ends a verification."""

    def __init__(self, stage: Stage, cause: str) -> None:
        super().__init__(cause)
        self.stage = stage


class UndecidedError(Exception):
    """Why nothing can be said either way."""


@dataclass(repr=False)
class Verification:
    """The outcome of `verify`. It is true only if the run was verified.

    `stage` and `cause` name the first difference. `versions` maps each library whose version
    differs to the recorded one and the one here. `corrections` names each fault of an earlier
    release that keeps its run from being reproduced.
    """

    status: Literal["verified", "mismatch", "could not verify"] = "verified"
    stage: Stage | None = None
    cause: str = ""
    run_id: str = ""
    tolerance: float = 0.0
    compared: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)
    versions: dict[str, tuple[str, str]] = field(default_factory=dict)
    corrections: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.status == "verified"

    def __repr__(self) -> str:
        versions = (f"{name} {old} then, {new} now" for name, (old, new) in self.versions.items())
        facts = {
            "Result": self.status + f" in the {self.stage}" * bool(self.stage),
            "Cause": self.cause,
            "Run": self.run_id,
            "Agreed": "; ".join(self.compared),
            "Not compared": "; ".join(self.not_compared) * bool(self),
            "Tolerance": f"{self.tolerance:g}, relative; counts and labels exactly",
            "Versions differ": "; ".join(versions),
            "Meaning": _MEANING * bool(self),
        }
        return facts_text({name: text for name, text in facts.items() if text})
