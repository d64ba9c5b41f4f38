"""What multiple imputation met, and what it cost the coefficients in precision."""

from nestreport.record.base import Interval, Number, Part


class Pattern(Part):
    columns: list[str]  # those that are missing, and no others
    rows: int


class Imputation(Part):
    columns: list[str]  # of the models' chained equations
    complete: int  # rows with no gap in them
    patterns: list[Pattern]  # the commonest of the rest


class Pooled(Interval):
    """A coefficient, by Rubin's rules."""

    name: str
    se: Number
    df: Number
    missing_information: Number  # as a fraction
