"""The text for a manuscript, the whole grid and the crosswalks."""

from nestreport.report import words
from nestreport.report.blocks import Block, Heading, Paragraph
from nestreport.report.manuscript import methods_of
from nestreport.report.outline import STATEMENTS
from nestreport.report.references import formatted
from nestreport.report.source import Source
from nestreport.report.table import Table, counts, labels, numbers, texts
from nestreport.report.template import Crosswalk, Item
from nestreport.report.text import Text, code, ref, sentences, strong

MOST_CANDIDATES = 40


def manuscript(source: Source) -> list[Block]:
    record = source.record
    text = methods_of(record)
    keys = [key for method in record.interval_methods.values() for key in method.references]
    keys += ["vickers2006"] if record.diagnostics.decision_curve else []
    references = sorted({*text.references, *formatted(keys)})
    return [
        Heading("Methods"),
        Paragraph(str(text)),
        Heading("Results"),
        Paragraph(text.results),
        Heading("References"),
        *(Paragraph(reference, "reference") for reference in references),
    ]


def grid(source: Source) -> list[Block]:
    record = source.record
    if not words.is_tuned(record):
        return [Paragraph("There was one candidate, and so no grid.")]
    found, scores, show = record.candidates, record.tuning, words.loss_rounding(record)
    columns = [
        counts("order", "Order", range(1, len(found) + 1)),
        labels("model", "Model", (one.model for one in found), 40),
        labels("settings", "Settings", (words.settings(one.params) or None for one in found), 120),
        numbers("final_inner_score", "Final search", (one.final for one in scores), show),
        numbers("final_se", "SE", (one.final_se for one in scores), show),
        numbers("mean_inner_score", "Mean of outer searches", (one.mean for one in scores), show),
        counts("wins", "Folds won", (one.wins for one in scores)),
        counts("failed_searches", "Failed searches", (s.failed_searches or None for s in scores)),
    ]
    caption = f"Candidates in declared order, with their inner {words.loss_label(record)}."
    note = (
        "These are tuning results, not performance estimates. SE: standard error over inner folds."
    )
    return [Table("grid", caption, columns, note, MOST_CANDIDATES)]


def crosswalks(source: Source) -> list[Block]:
    text = sentences(
        "Each row says where this report touches an item of a reporting standard, and who supplies "
        "it. A crosswalk is an index, not a finding of compliance. The topics are paraphrases, and "
        "the built-in item numbers come from third-party transcriptions: check them against the "
        "standard",
        "This report was requested as SR 11-7, which SR 26-2 has superseded"
        if source.template.asked_as_superseded
        else None,
    )
    found = source.template.crosswalks
    return [Paragraph(text), *(_crosswalk(source, name, one) for name, one in found.items())]


def _answer(source: Source, item: Item) -> Text:
    if item.by == "outside":
        return "Outside this report"
    record = source.record
    applies = {None: True, "tuning": words.is_tuned(record)}.get(item.needs)
    parts: list[Text] = []
    if item.section and (applies or record.study.get(item.needs or "")):
        parts.append(["Generated: ", ref("section", item.section)])
    elif item.section:
        parts.append(["Not generated: the study has no ", item.needs or ""])
    if item.statement and source.said(item.statement):
        home = STATEMENTS[item.statement][0]
        parts.append(["Author’s statement: ", ref("section", home)])
    elif item.by != "run":
        key: Text = [" ", code(item.statement)] if item.statement else " the rest" * bool(parts)
        parts.append([strong("Author to supply"), key])
    return [parts[0], *([". ", part] for part in parts[1:])]


def _crosswalk(source: Source, name: str, crosswalk: Crosswalk) -> Table:
    items = crosswalk.items
    columns = [
        labels(None, "Item", (item.item for item in items)),
        labels(None, "Topic", (item.topic for item in items), 200),
        texts(None, "Where", (_answer(source, item) for item in items)),
    ]
    caption = f"{crosswalk.name} ({crosswalk.edition})."
    return Table(f"crosswalk_{name}", caption, columns, crosswalk.note, len(items))
