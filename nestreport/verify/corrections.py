"""Where format 1 held a wrong result, which a rerun therefore does not give again.

Each correction has a row in docs/upgrading.md. It never lets a run verify: it only turns a
mismatch, in the studies and facts that it can reach, into "could not verify".
"""

from collections.abc import Callable
from typing import NamedTuple

from nestreport.record.schema import Record
from nestreport.verify.verdict import Stage


class Correction(NamedTuple):
    name: str
    fault: str  # what was wrong, as a sentence
    applies: Callable[[Record], object]
    facts: tuple[str, ...] = ()  # places in the record, such as "diagnostics.bands.*.lower"
    since: Stage | None = None  # the first stage that it changes, if it changes more than figures


CORRECTIONS: list[Correction] = []

# Places that format 1 could leave empty, and that a run now fills. That was no fault.
FILLED_SINCE = ["interval_methods.*"]
