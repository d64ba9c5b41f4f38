"""Evidence beside the estimate: the leakage audit, the lock, and later test sets."""

from typing import Literal

from nestreport.record.base import Part
from nestreport.record.results import Estimate


class Audit(Part):
    passed: bool
    findings: list[str]  # a sentence for each test made
    blind_spots: str


class LockStatus(Part):
    fingerprint: str
    written: str  # by the author's own clock
    departures: list[str]  # empty if the study ran as locked
    earlier_runs: int  # on these data, since the lock


class Assessment(Part):
    """The final model, scored on other data. Each is a file beside the record."""

    format: Literal[1] = 1
    run_id: str
    source: str
    fingerprint: str
    rows_read: int
    rows_scored: int
    metrics: dict[str, Estimate]
    warnings: list[str]
