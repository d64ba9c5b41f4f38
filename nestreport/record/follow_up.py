"""What a survival study's rows say of follow-up, and the risks that were seen in it."""

from nestreport.record.base import Number, Part


class Tally(Part):
    """The rows, by what is known of them at a risk time."""

    time: float
    events: int
    competing: int
    censored: int
    followed: int


class FollowUp(Part):
    median: Number  # by the reverse Kaplan–Meier method; None if it is not reached
    tallies: list[Tally]
    last_known: Number = None  # on the scale of entry, where follow-up was cut at origins


class RiskCurve(Part):
    """Rows with similar predicted risks, at even steps from 0 to the risk time."""

    rows: int
    predicted: Number  # their mean, by the risk time
    observed: list[Number]  # None once nobody is followed
    at_risk: list[int]
