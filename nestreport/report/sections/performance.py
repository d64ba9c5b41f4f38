"""Section 5: the estimates and their comparisons."""

from functools import partial

from nestreport.errors import listing
from nestreport.record.base import PROCEDURE, Interval
from nestreport.record.rounding import Rounding, stated
from nestreport.record.schema import Record
from nestreport.report import words
from nestreport.report.blocks import Block, Figure, Heading, Paragraph
from nestreport.report.sections.diagnostics import diagnostics
from nestreport.report.sections.governance import acceptance
from nestreport.report.source import Source
from nestreport.report.table import Column, Table, intervals, labels
from nestreport.report.text import Text, capital, clip, prose, ref, sentences

SECOND_SELECTION = (
    "To pick the model with the best of these scores and quote that score would be a second "
    "selection, made on the test rows, and would be optimistic. The procedure’s estimate is the "
    "one that allows for the choice among models."
)


def section(source: Source) -> list[Block]:
    record = source.record
    sizes = [fold.n_train for fold in record.outer_folds]
    trained = f"{min(sizes):,}" + (f" to {max(sizes):,}" if max(sizes) > min(sizes) else "")
    what = (
        "the whole procedure of choosing and refitting" if words.is_tuned(record) else "the model"
    )
    folds = _folds(source)
    opening: Text = [
        f"The {words.loss_label(record)} was {stated(record.estimate)}. It describes {what} when "
        f"trained on {trained} rows, and comes from outer test rows alone, as does every result "
        "in this section. ",
        ref("table", "measures"),
        " gives each measure",
        [", and ", ref("figure", "folds"), " the folds’ losses."] if folds else ".",
    ]
    return [
        Paragraph(opening),
        _measures(record),
        *folds,
        *acceptance(source),
        *_models(record),
        *diagnostics(record),
    ]


def _measures(record: Record) -> Table:
    found = list(record.metrics.values())
    info = [record.measure_info[name] for name in record.metrics]

    def aggregated(key: str, header: str) -> list[Column]:
        values = [getattr(one, key) for one in found]
        shown = [Rounding.matching(one)(value) for one, value in zip(found, values, strict=True)]
        return [Column(key, None, values), Column(None, header, shown, numeric=True)]

    columns = [
        labels("measure", None, record.metrics),
        labels(None, "Measure", (capital(one.label) for one in info)),
        labels("better", "Better", ("higher" if one.higher_is_better else "lower" for one in info)),
        *intervals("value", "Estimate", found, record.estimate.confidence),
        *aggregated("pooled", "Pooled"),
        *aggregated("fold_mean", "Fold mean"),
    ]
    notes = [
        f"{capital(about.label)}: {one.reason}"
        for about, one in zip(info, found, strict=True)
        if one.reason
    ]
    by_fold = [i.label for i, one in zip(info, found, strict=True) if one.aggregation != "pooled"]
    note = sentences(
        "Pooled scores all held-out predictions together; the fold mean averages the folds’ scores",
        f"The estimate is the fold mean for the {listing(by_fold)}" if by_fold else None,
        *notes,
    )
    return Table("measures", f"Performance of {words.subject(record)}.", columns, prose(note))


def _folds(source: Source) -> list[Block]:
    record = source.record
    losses = [fold.loss for fold in record.outer_folds if fold.loss is not None]
    if len(losses) < 2:
        return []
    show, label = words.loss_rounding(record), words.loss_label(record)
    spread = f"from {show(min(losses))} to {show(max(losses))}"
    band = " and the band its interval" if record.estimate.lower is not None else ""
    total = len(record.outer_folds)
    which, rest = "each outer fold", ""
    if len(losses) < total:
        which = f"{len(losses):,} of the {total:,} outer folds"
        scored = sum(fold.loss is not None for fold in source.complete.outer_folds)
        reasons = ["withheld for their small size"] * (scored > len(losses))
        reasons += ["undefined"] * (scored < total)
        rest = f" The others are {' or '.join(reasons)}."
    caption = (
        f"{capital(label)} in {which}, {spread}.{rest} The line is the estimate{band}. "
        "The spread shows sensitivity to the partition; it is not a standard error."
    )
    return [Figure("folds", caption, f"The {label} of {len(losses)} outer folds, {spread}.")]


def _models(record: Record) -> list[Block]:
    several = len(record.models) > 1
    found = {PROCEDURE: record.estimate, **(record.models if several else {}), **record.benchmarks}
    first = "Whole procedure" if words.is_tuned(record) else record.final.model
    roles = ("benchmark" if name in record.benchmarks else "model" for name in list(found)[1:])
    show = words.loss_rounding(record)
    columns = [
        labels("model", None, found),
        labels(None, "Name", [first, *list(found)[1:]]),
        labels("role", "Role", ["headline", *roles]),
        *intervals("value", "Estimate", list(found.values()), record.estimate.confidence, show),
    ]
    failed = [f"{clip(n, 40)}: {one.reason}" for n, one in found.items() if one.value is None]
    caption = f"{capital(words.loss_label(record))} on the same splits and rows."
    text: Text = [
        ref("table", "models"),
        f" sets {words.subject(record)} beside ",
        f"each model, tuned within its own grid, and the benchmarks. {SECOND_SELECTION}"
        if several
        else "the benchmarks.",
        [" ", ref("table", "comparisons"), " tests the differences."] if record.comparisons else "",
    ]
    table = Table("models", caption, columns, prose(sentences(*failed[:5])), 25)
    return [Heading("Models and benchmarks"), Paragraph(text), table, *_comparisons(record)]


def _comparisons(record: Record) -> list[Block]:
    found = record.comparisons
    if not found:
        return []
    differences = [Interval(value=c.difference, lower=c.lower, upper=c.upper) for c in found]
    p_value = partial(words.p_value, alpha=1 - record.estimate.confidence)
    own = {} if words.is_tuned(record) else {PROCEDURE: record.final.model}
    pairs = [f"{clip(own.get(c.first, c.first), 30)} − {clip(c.second, 30)}" for c in found]
    adjusted = any(one.p_holm != one.p_value for one in found)
    columns = [
        labels("first", None, (one.first for one in found)),
        labels("second", None, (one.second for one in found)),
        labels(None, "Comparison", pairs, 70),
        *intervals("difference", "Difference", differences, record.estimate.confidence),
        Column("p_value", "p", [one.p_value for one in found], p_value, numeric=True),
        Column(
            "p_holm",
            "Holm’s p" if adjusted else None,
            [one.p_holm for one in found],
            p_value,
            numeric=True,
        ),
        labels("verdict", "Verdict on the first", (one.verdict for one in found)),
    ]
    note = (
        "Holm’s p allows for multiple comparisons, among the procedure’s and, separately, among "
        "the models’; each interval excludes 0 exactly when that test finds a difference. "
    ) * adjusted + "“Not shown to differ” is no evidence of equivalence."
    if any(one.method == "diebold_mariano" for one in found):
        tested = zip(pairs, found, strict=True)
        if others := [pair for pair, one in tested if one.method not in (None, "diebold_mariano")]:
            note += (
                f" The Diebold–Mariano test was not defined for {listing(others)}, so the "
                "headline interval’s method was used there."
            )
    caption = f"Paired differences in {words.loss_label(record)} ({words.direction(record)})."
    return [Table("comparisons", caption, columns, note, 25)]
