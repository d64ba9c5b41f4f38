"""Section 4: the splits, the loss, the selection rule and the interval."""

from nestreport.errors import counted, listing
from nestreport.record.schema import Record
from nestreport.report import words
from nestreport.report.blocks import Block, Equation, Figure, Heading, Paragraph
from nestreport.report.references import cite, with_citation
from nestreport.report.source import Source
from nestreport.report.table import Column, Table, counts, evenly, labels
from nestreport.report.text import Text, capital, clip, prose, ref, sentences

MOST_FOLDS = 12
AGGREGATION = {
    "pooled": r"\hat{L} = L(S_1 \cup \cdots \cup S_K)",
    "fold_mean": r"\hat{L} = \frac{1}{K}\sum_{k=1}^{K} L(S_k)",
}


def section(source: Source) -> list[Block]:
    record = source.record
    return [*_splits(record), *_loss(record), *_rule(record), *_interval(record)]


def fold_columns(record: Record) -> list[Column]:
    folds = record.outer_folds
    return [
        counts("repeat", None, (fold.repeat for fold in folds)),
        counts("fold", None, (fold.fold for fold in folds)),
        labels(None, "Fold", (words.fold_label(record, fold) for fold in folds)),
    ]


def _splits(record: Record) -> list[Block]:
    outer, inner = record.protocol.outer, record.protocol.inner
    text = sentences(f"The outer loop used {outer.phrase}", outer.details)
    if inner:
        same = inner.details == outer.details
        text = sentences(
            text,
            f"The inner loop split each outer training set by {inner.phrase}",
            None if same else inner.details,
            "Outer test rows took no part in it",
        )
    shown: Text = [" ", ref("figure", "splits"), " shows the splits and ", ref("table", "splits")]
    return [Heading("Splits"), Paragraph([prose(text), shown, " their sizes."]), _sizes(record)]


def splits_figure(record: Record) -> Figure:
    diagram, first_repeat = record.diagram, sum(f.repeat == 0 for f in record.outer_folds)
    opened = record.outer_folds[int(diagram.outer[diagram.opened].label)]
    thinned = len(diagram.outer) < first_repeat or len(diagram.inner) < opened.inner_splits
    which = " (first repeat)" if first_repeat < len(record.outer_folds) else ""
    caption = sentences(
        f"The splits as they ran{which or ' (a selection)' * thinned}",
        None
        if diagram.unit == "period"
        else f"{capital(diagram.unit)}s are ordered by the folds shown",
        "On the right, one outer training set is opened to show its inner splits"
        if diagram.inner
        else None,
    )
    what = f"each split of {record.protocol.outer.phrase}"
    return Figure("splits", caption, f"Bars of training and test {diagram.unit}s for {what}.")


def _sizes(record: Record) -> Table:
    folds = record.outer_folds
    columns = fold_columns(record)
    for key, side in (("train", "Training"), ("test", "Test")):
        extents = [getattr(fold, key) for fold in folds]
        dates = (words.period_span(extent.first, extent.last) for extent in extents)
        columns += [
            counts(f"{key}_rows", f"{side} rows", (extent.rows for extent in extents)),
            counts(f"{key}_events", f"{side} events", (extent.events for extent in extents)),
            counts(f"{key}_groups", f"{side} groups", (extent.groups for extent in extents)),
            labels(f"{key}_periods", f"{side} periods", dates),
        ]
    columns += [
        counts("inner_splits", "Inner splits", (fold.inner_splits or None for fold in folds)),
        counts(
            "smallest_inner_train",
            "Smallest inner training set",
            (fold.smallest_inner_train for fold in folds),
        ),
    ]
    note = "Folds count from 1 in this report, and from 0 in the run folder."
    note += " They are written as repeat.fold." * bool(folds[-1].repeat)
    return Table(
        "splits",
        "Sizes of the outer splits.",
        columns,
        note,
        MOST_FOLDS,
        picked=evenly(len(folds), MOST_FOLDS),
    )


def _loss(record: Record) -> list[Block]:
    estimate, label = record.estimate, words.loss_label(record)
    info = record.measure_info[estimate.measure]
    opening = f"The loss was the {label} ({words.direction(record)})."
    blocks: list[Block] = [Heading("Loss and aggregation")]
    if info.equation:
        opening += " On a set S of held-out rows it is"
        equation = Equation(f"L(S) = {info.equation}", f"The equation of the {label}")
        blocks += [Paragraph(opening), equation]
    else:
        blocks.append(Paragraph(opening))
    rest = sentences(
        info.details,
        f"Scores are on the scale of {clip(record.outcome.text, 80)}, and were not transformed back"
        if record.outcome.transformed
        else None,
        f"The measure was undefined in {counted(estimate.undefined_folds, 'fold')}, which the "
        "mean of the folds leaves out"
        if estimate.undefined_folds
        else None,
    )
    both = " in both loops" if words.is_tuned(record) else ""
    how = f" Over the K test sets{both}, the loss was {words.aggregated(record)}:"
    return [
        *blocks,
        Paragraph([prose(sentences(_symbols(record, info.equation), rest)), how]),
        Equation(AGGREGATION[estimate.aggregation], f"The loss, {record.protocol.aggregation}"),
    ]


def _symbols(record: Record, equation: str) -> str:
    weights = [f"from `{name}`" for name in filter(None, [record.study.get("weights")])]
    weights += ["its number of trials"] * record.outcome.text.startswith("cbind(")
    meanings = {
        "y_i": "y is a row’s outcome",
        r"\hat{y}": "ŷ its prediction",
        "p_": "p its predicted probability",
        "w_i": f"w its weight ({', times '.join(weights) or '1 throughout'})",
    }
    used = listing(meaning for symbol, meaning in meanings.items() if symbol in equation)
    return f"Here {used}" if "y_i" in equation else ""


def _rule(record: Record) -> list[Block]:
    protocol = record.protocol
    text = sentences(record.refit.outer, record.refit.final)
    if words.is_tuned(record):
        rule = f"Each search chose {words.choice(record)}"
        weighted = ", with each fold’s total weight as its weight," * (
            record.estimate.aggregation == "pooled"
        )
        error = (
            f"That standard error is the standard deviation{weighted} of the best candidate’s J "
            "inner fold scores, over √J"
        )
        error += ", averaged over repeats" * (record.study["inner"].get("repeats", 1) > 1)
        one_se = record.study["selection"] == "one_se"
        text = sentences(rule, error * one_se, capital(protocol.ties), protocol.failures, text)
    return [Heading("Selection and refit"), Paragraph(prose(text))]


def _interval(record: Record) -> list[Block]:
    estimate = record.estimate
    blocks: list[Block] = [Heading("Uncertainty")]
    if estimate.lower is None:
        reason = f": {estimate.reason}" if estimate.reason else ""
        blocks.append(Paragraph(prose(sentences(f"The estimate has no interval{reason}"))))
    uses: dict[str | None, list[str]] = {estimate.method: []}
    for name, one in record.metrics.items():
        uses.setdefault(one.method, []).append(f"the {record.measure_info[name].label}")
    tests = dict.fromkeys(one.method for one in record.comparisons if one.method)
    for method in tests:
        uses.setdefault(method, []).append(f"{'some ' * (len(tests) > 1)}paired differences")
    for key, method_info in record.interval_methods.items():
        every = len(record.metrics) > 1 and all(m.method == key for m in record.metrics.values())
        purposes = ["every measure", *uses[key][len(record.metrics) :]] if every else uses.get(key)
        used = f"For {listing(purposes)}, we used" if purposes else "We also used"
        opening = f"{used} {with_citation(method_info.phrase, cite(method_info.references))}"
        blocks.append(Paragraph(prose(sentences(opening, method_info.details))))
        if method_info.equation:
            blocks.append(Equation(method_info.equation, f"The equation of {method_info.phrase}"))
    if estimate.lower is not None:
        df = f", with {round(estimate.df, 1):,.10g} degrees of freedom" if estimate.df else ""
        closing = sentences(
            estimate.target and f"The headline interval is about {estimate.target}",
            estimate.unit and f"Its unit is the {estimate.unit}{df}",
            "Training sets overlap, so every interval is approximate"
            if len(record.outer_folds) > 1
            else "Every interval is approximate",
        )
        blocks.append(Paragraph(closing))
    return blocks
