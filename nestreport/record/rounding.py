"""An estimate as it is printed."""

from nestreport.record.results import Estimate
from nestreport.words.rounding import ABSENT, Rounding, level

__all__ = ["ABSENT", "Rounding", "level", "stated"]


def stated(estimate: Estimate) -> str:
    """Such as "2.43 (95% CI 2.21 to 2.67)"."""
    if estimate.value is None:
        return "not estimated"
    show = Rounding.matching(estimate)
    if estimate.lower is None or estimate.upper is None:
        return show(estimate.value)
    return f"{show(estimate.value)} ({level(estimate.confidence)} CI {show.limits(estimate)})"
