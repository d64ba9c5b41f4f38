"""Evidence beside the estimate: the leakage audit, the lock, and later test sets."""

from typing import Literal

from nestreport.errors import counted
from nestreport.record.base import Part
from nestreport.record.display import facts_text
from nestreport.record.results import Estimate
from nestreport.record.rounding import stated
from nestreport.words import Text


class Audit(Part):
    passed: bool
    findings: list[Text]  # a sentence for each test made
    blind_spots: Text

    def __str__(self) -> str:
        verdict = "found no leakage" if self.passed else "FAILED"
        numbered = {f"  {k}": finding for k, finding in enumerate(self.findings, 1)}
        return facts_text({"Audit": verdict, **numbered, "Limits": self.blind_spots})


class LockStatus(Part):
    fingerprint: str
    written: str  # by the author's own clock
    departures: list[Text]  # empty if the study ran as locked
    earlier_runs: int  # on these data, since the lock

    def __str__(self) -> str:
        verdict = counted(len(self.departures), "departure") if self.departures else "as locked"
        earlier = f"{counted(self.earlier_runs, 'earlier run')} on these data since the lock"
        numbered = {f"  {k}": departure for k, departure in enumerate(self.departures, 1)}
        return facts_text({"Lock": f"{verdict}; {earlier}", **numbered})


class Assessment(Part):
    """The final model, scored on other data. Each is a file beside the record."""

    format: Literal[1, 2] = 2
    run_id: str
    source: str
    fingerprint: str
    rows_read: int
    rows_scored: int
    metrics: dict[str, Estimate]
    warnings: list[Text]

    def __str__(self) -> str:
        rows = f"{self.rows_scored:,} scored of {self.rows_read:,} read from {self.source}"
        scores = {
            name: stated(one) + f" (no interval: {one.reason})" * (one.lower is None)
            for name, one in self.metrics.items()
        }
        return facts_text({"Rows": rows, **scores})
