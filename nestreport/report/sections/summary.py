"""Page 1, which stands alone. The tuned score is kept off it."""

from nestreport.errors import counted, listing
from nestreport.record.public import headline
from nestreport.record.schema import Record
from nestreport.report import words
from nestreport.report.blocks import Block, Headline, Paragraph
from nestreport.report.sections.design import splits_figure
from nestreport.report.sections.governance import acceptance_summary
from nestreport.report.source import Source
from nestreport.report.table import Table, facts
from nestreport.report.text import Text, capital, clip, naming, prose, ref, sentences, strong

MOST_WARNINGS = 4


def section(source: Source) -> list[Block]:
    record = source.record
    what = (
        f"a procedure that chooses among {len(record.candidates):,} candidates, and then fits its "
        "choice,"
        if words.is_tuned(record)
        else words.model_phrase(record, record.final.model)
    )
    opening: Text = [
        f"This report estimates how well {what} predicts ",
        naming(record.outcome.text, clip(words.predictand(record), 120)),
        f" for {clip(record.protocol.generalises_to, 120)}. It rests on "
        f"{words.design_name(record)} of {words.sample(record, named=False)}.",
    ]
    return [
        Paragraph(opening),
        _headline(record),
        Paragraph(
            [
                prose(sentences(words.against_benchmark(record), *_caveats(record)), 900),
                " ",
                _warnings(record),
            ]
        ),
        _protocol(record),
        splits_figure(record),
    ]


def _headline(record: Record) -> Headline:
    labels = [f"{capital(words.loss_label(record))} ({words.direction(record)})"]
    labels += [f"Benchmark: {words.benchmark_name(record, name)}" for name in record.benchmarks]
    return Headline(list(zip(labels, headline(record)[1:], strict=False)))


def _caveats(record: Record) -> list[str]:
    estimate, caveats = record.estimate, []
    if estimate.reason and estimate.lower is None:
        missing = "estimate" if estimate.value is None else "interval"
        caveats.append(f"There is no {missing}: {estimate.reason}")
    if record.outcome.transformed:
        caveats.append(f"Scores are on the scale of {clip(record.outcome.text, 60)}")
    if not words.is_tuned(record):
        caveats.append("The estimate assumes that the model was not chosen on these data")
    if record.audit and not record.audit.passed:
        caveats.append("The leakage audit failed, so the estimate should not be relied on")
    if record.lock and record.lock.departures:
        caveats.append("The study departs from its locked plan")
    return [*caveats, acceptance_summary(record)]


def _warnings(record: Record) -> Text:
    raised = [check.code for check in words.warnings(record)]
    waived = sum(check.status == "waived" for check in record.checks)
    made = sum(check.status != "not_applicable" for check in record.checks)
    if not made:
        return ""
    lead = f"{len(raised)} of {counted(made, 'check')} raised a warning"
    found: Text = (
        [strong(lead), prose(f": {listing((f'`{code}`' for code in raised), MOST_WARNINGS)}")]
        if raised
        else f"None of {counted(made, 'check')} {'left' if waived else 'raised'} a warning"
    )
    also = f"; the author waived {waived}{' more' if raised else ''}" if waived else ""
    return [found, also, " (", ref("section", "checks"), ")."]


def _grid(record: Record) -> str:
    parts = []
    for name, info in record.model_info.items():
        if info.role == "model":
            grid = words.grid(record, name)
            parts.append(clip(name, 30) + (f" ({clip(grid, 100)})" if grid else ""))
    return f"{counted(len(record.candidates), 'candidate')}: {listing(parts, 5)}"


def _protocol(record: Record) -> Table:
    protocol, estimate, tuned = record.protocol, record.estimate, words.is_tuned(record)
    rows = {
        "Outer scheme": protocol.outer.phrase,
        "Inner scheme": protocol.inner.phrase if protocol.inner else "none: nothing was tuned",
        "Grid": _grid(record),
        "Loss": words.loss_label(record),
        "Aggregation": protocol.aggregation,
        "Selection": protocol.selection if tuned else "none: there is one candidate",
        "Ties": protocol.ties if tuned else "",
        "Seeds": protocol.seeds,
        "Refit": sentences(record.refit.outer, record.refit.final),
        "Interval": record.interval_methods[estimate.method].phrase if estimate.method else "",
    }
    pairs = [
        (item, prose(capital(fact).removesuffix("."), 420)) for item, fact in rows.items() if fact
    ]
    return facts("protocol", "The protocol, as it ran.", pairs)
