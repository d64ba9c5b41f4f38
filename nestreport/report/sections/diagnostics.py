"""The end of section 5: how predictions and outcomes agree."""

from collections.abc import Sequence

from nestreport.record.base import Interval
from nestreport.record.diagnostics import Band, Diagnostics, Slice
from nestreport.record.rounding import Rounding
from nestreport.record.schema import Record
from nestreport.report import words
from nestreport.report.blocks import Block, Figure, Heading, Paragraph, in_pairs
from nestreport.report.references import cite
from nestreport.report.table import Column, Table, counts, intervals, labels, numbers, unprinted
from nestreport.report.text import Text, clip, ref

# Attribute → its label, and its value for perfect calibration.
CALIBRATION = {
    "slope": ("Calibration slope", 1),
    "intercept": ("Calibration intercept", 0),
    "actual_to_expected": ("Actual ÷ expected", 1),
}


def diagnostics(record: Record) -> list[Block]:
    found = record.diagnostics
    figures = _figures(found)
    tables = [*_calibration(record), *_bands(record), *_thresholds(found)]
    if not figures and not tables:
        return []
    shown = [ref("figure", figure.name) for figure in figures]
    text: Text = [
        [shown[0], [" to ", shown[-1]] if shown[1:] else ""] if shown else "",
        f" compare{'s' * (len(shown) == 1)} predictions with outcomes. " * bool(shown),
        "A band holds rows with similar predictions. " * bool(found.bands),
        "All held-out predictions are pooled here, each from its own outer fold’s fit.",
    ]
    return [
        Heading("Calibration and discrimination" if found.roc else "Predictions against outcomes"),
        Paragraph(text),
        *in_pairs(figures),
        *tables,
        *_plotted_values(found),
    ]


def _figures(found: Diagnostics) -> list[Figure]:
    figures = []

    def add(name: str, title: str, reading: str) -> None:
        figures.append(Figure(name, f"{title}. {reading}", f"{title}."))

    if found.bands:
        bars = ", with intervals" if any(band.lower is not None for band in found.bands) else ""
        curve = " and smoothed" if any(one.curve for one in found.calibration) else ""
        reading = (
            f"Means by band{bars}{curve and ',' + curve}. The dashed line is perfect agreement."
        )
        add("calibration", "Observed against predicted", reading)
    if found.roc:
        add("roc", "Receiver operating characteristic", "The dashed line is chance.")
    if found.decision_curve:
        reading = (
            "Net benefit of acting on predictions above each threshold, against acting on all or "
            f"none{cite(['vickers2006'])}."
        )
        add("decision_curve", "Decision curve", reading)
    if any(band.residual_quantiles for band in found.bands):
        add("residuals", "Residuals by band", "The median, and the 10th to 90th percentiles.")
    if found.residuals:
        add("residual_histogram", "Distribution of residuals", "Observed minus predicted.")
    if found.lorenz:
        gini = (
            "" if found.gini is None else f" The Gini index is {Rounding(-3, False)(found.gini)}."
        )
        reading = f"Rows are ordered by prediction; the dashed line is no ranking at all.{gini}"
        add("lorenz", "Lorenz curve", reading)
    return figures


def _calibration(record: Record) -> list[Table]:
    found = [
        (one.outcome, key, interval)
        for one in record.diagnostics.calibration
        for key in CALIBRATION
        if (interval := getattr(one, key))
    ]
    columns = [
        labels("outcome", "Class", (outcome for outcome, _, _ in found)),
        labels("statistic", None, (key for _, key, _ in found)),
        labels(None, "Statistic", (CALIBRATION[key][0] for _, key, _ in found)),
        *intervals("value", "Estimate", [one for _, _, one in found], record.estimate.confidence),
        Column(None, "Ideal", [CALIBRATION[key][1] for _, key, _ in found], numeric=True),
    ]
    note = "A slope below 1 means that predictions are too extreme."
    if any(key == "intercept" for _, key, _ in found):
        note += " The intercept is estimated with the slope held at 1."
    if not all(one.slope for one in record.diagnostics.calibration):
        note += " A slope that could not be estimated is left out."
    return [Table("calibration", "Calibration.", columns, note, 24)] if found else []


def actual_to_expected(record: Record, parts: Sequence[Band | Slice]) -> list[Column]:
    ratios = (words.ratio(part.observed, part.predicted) for part in parts)
    column = numbers("actual_to_expected", "Actual ÷ expected", ratios, Rounding(-2, False))
    return [column] if words.is_multiplicative(record) else []


def _bands(record: Record) -> list[Table]:
    """Printed for counts and amounts, which are customarily read by band."""
    bands, printed = record.diagnostics.bands, words.is_multiplicative(record)
    show = Rounding.of(band.predicted for band in bands)
    observed = [Interval(value=band.observed, lower=band.lower, upper=band.upper) for band in bands]
    columns = [
        labels(None, "Band", range(1, len(bands) + 1)),
        labels("outcome", None, (band.outcome for band in bands)),
        counts("rows", "Rows", (band.rows for band in bands)),
        numbers("weight", None, (band.weight for band in bands)),
        numbers("predicted", "Predicted", (band.predicted for band in bands), show),
        *intervals("observed", "Observed", observed, record.estimate.confidence, show),
        *actual_to_expected(record, bands),
    ]
    if printed:
        overall = sum((band.weight or 0) * (band.observed or 0) for band in bands)
        lifts = (words.ratio(band.observed, overall) for band in bands)
        columns.append(numbers("lift", "Lift", lifts, Rounding(-2, False)))
    caption = f"Mean {clip(words.scale_name(record), 60)} by band of predictions." * printed
    note = "Lift is a band’s observed mean over that of all rows."
    return [Table("bands", caption, columns, note)] if bands else []


def _thresholds(found: Diagnostics) -> list[Table]:
    headers = {
        "sensitivity": "Sensitivity",
        "specificity": "Specificity",
        "positive_predictive_value": "Positive predictive value",
        "negative_predictive_value": "Negative predictive value",
    }
    rows, show = found.thresholds, Rounding(-3, False)
    columns = [Column("threshold", "Threshold", [row.threshold for row in rows], "{:g}".format)]
    columns += [
        numbers(k, text, (getattr(r, k) for r in rows), show) for k, text in headers.items()
    ]
    caption = "Classification at the study’s thresholds of predicted probability."
    return [Table("thresholds", caption, columns, most=20)] if rows else []


def _plotted_values(found: Diagnostics) -> list[Table]:
    benefit = ("threshold", "model", "treat_all")
    return [
        *unprinted("roc", found.roc, false_positive_rate="x", sensitivity="y"),
        *unprinted("decision_curve", found.decision_curve, **{key: key for key in benefit}),
        *unprinted("residual_histogram", found.residuals, residual="x", share="y"),
        *unprinted("lorenz", found.lorenz, share_of_exposure="x", share_of_outcome="y"),
    ]
