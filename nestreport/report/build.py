"""Assemble the document from its sections' templates."""

import re
from collections.abc import Iterator
from functools import cache
from string import ascii_uppercase
from typing import Any

from markupsafe import Markup

from nestreport.errors import listing
from nestreport.report.blocks import Block, Report, Section, Statement
from nestreport.report.context import context, wording
from nestreport.report.elements import Reader
from nestreport.report.jinja import OURS, environment, ref
from nestreport.report.manuscript import methods_of
from nestreport.report.markup import MarkupError, plain, tree, words_of
from nestreport.report.overrides import PROTOCOL, require_protocol
from nestreport.report.references import Citations
from nestreport.report.source import ASSESSED, Source
from nestreport.report.table import Column
from nestreport.report.template import outline
from nestreport.report.text import clip, printable_text

_ASSESSMENT = "sections/parts/assessment.j2"
_BEFORE_A_NAME = re.compile(r'<(table|figure) name="|<ref to="(table|figure)-')


class _Builder:
    def __init__(self, source: Source) -> None:
        held: list[list[Column]] = []
        self.source, self.context = source, context(source, held)
        self.words = self.context["words"]
        self.reader, cited = Reader(held, self.words.cut_short), Citations()
        methods = cache(lambda: methods_of(self.context))
        self.shared = {"ref": self.ref, "cite": cited.always}
        self.context |= {
            **self.shared,
            "assessment_in_full": self.assessment_in_full,
            "methods": methods,
            "references": lambda: sorted({*methods().references, *cited.formatted()}),
        }

    def ref(self, kind: str, name: str) -> Any:
        dropped = kind == "section" and name in self.source.template.dropped
        return self.words.omitted() if dropped else ref(kind, name)

    def assessment_in_full(self) -> Markup:
        """Its tables and figures are like the run's, so here they take other names."""
        own = context(self.source.assessed(), self.reader.held) | self.shared
        markup = environment().get_template(_ASSESSMENT).render(own)
        return Markup(_BEFORE_A_NAME.sub(rf"\g<0>{ASSESSED}", markup))

    def read(self, file: str) -> tuple[str, list[Block]]:
        """A template's title and blocks."""
        markup = Markup(environment().get_template(file).render(self.context))
        try:
            root = tree(markup)
            if (title := root.find("h2")) is not None:
                root.remove(title)
                root.text = f"{root.text or ''}{title.tail or ''}"
            return printable_text(words_of(title)), list(self.reader.blocks(root))
        except MarkupError as error:
            raise MarkupError(f"in {file}, {error}") from None

    def section(self, name: str, number: str) -> Section:
        title, blocks = self.read(f"sections/{name}.j2")
        if not title:
            raise MarkupError(f"sections/{name}.j2 needs a title, such as <h2>Governance</h2>")
        stated: list[Block] = [
            Statement(one["label"], one["text"])
            for one in self.context["statements"].values()
            if one["section"] == name and one["text"]
        ]
        first = name in outline()["opened_by_statements"]
        return Section(name, number, title, stated + blocks if first else blocks + stated)

    def sections(self) -> Iterator[Section]:
        template = self.source.template
        numbers = {"summary": ""} | {name: str(k) for k, name in enumerate(template.sections, 1)}
        numbers |= dict(zip(template.appendices, ascii_uppercase, strict=False))
        # The references come last, wherever they stand, so that they have every section's.
        order = sorted(numbers, key=lambda name: name == "methods")
        made = {name: self.section(name, numbers[name]) for name in order}
        return (made[name] for name in numbers)


def _check_names(report: Report) -> None:
    names = [f"table-{one.name}" for one in report.tables]
    names += [f"figure-{one.name}" for one in report.figures]
    if twice := {name for name in names if names.count(name) > 1}:
        raise MarkupError(f"it has {listing(sorted(twice))} twice")
    if missing := report.references - report.labels.keys():
        raise MarkupError(f"the text refers to {listing(sorted(missing))}, which it does not have")


def build(source: Source, *, raw_names: bool = False) -> Report:
    record = source.record
    byline = (source.said(key) for key in ("authors", "organisation", "date"))
    with wording(source, raw_names=raw_names):
        builder = _Builder(source)
        title = record.study.get("title") or plain(builder.words.title())
        report = Report(
            title=printable_text(clip(title, 200)),
            subtitle=source.template.subtitle,
            byline=printable_text(clip(" · ".join(filter(None, byline)), 400)),
            run_id=record.run_id,
            paper_size=source.document.paper_size,
            sections=list(builder.sections()),
        )
        if source.template.folder:
            require_protocol(report, builder.read(OURS + PROTOCOL)[1])
            _check_names(report)
    return report


def build_assessment(source: Source, *, raw_names: bool = False) -> Report:
    """The latest assessment alone."""
    with wording(source, raw_names=raw_names):
        section = Section("summary", "", *_Builder(source.assessed()).read(_ASSESSMENT))
    return Report("", "", "", source.record.run_id, source.document.paper_size, [section])
