"""Evidence beside the estimate: the leakage audit and the lock."""

from nestreport.errors import counted
from nestreport.record.base import Part
from nestreport.record.display import facts_text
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
