"""Assemble the document from its sections."""

import re
from collections.abc import Callable
from string import ascii_uppercase

from nestreport.report import words
from nestreport.report.blocks import Block, Report, Section, Statement
from nestreport.report.outline import APPENDICES, BODY, STATEMENTS, TITLES
from nestreport.report.sections import (
    appendices,
    candidates,
    checks,
    data,
    design,
    final,
    governance,
    heterogeneity,
    performance,
    reproducibility,
    selection,
    summary,
)
from nestreport.report.source import Source
from nestreport.report.text import clip, printable_text

BUILDERS: dict[str, Callable[[Source], list[Block]]] = {
    "summary": summary.section,
    "purpose": governance.purpose,
    "data": data.section,
    "candidates": candidates.section,
    "design": design.section,
    "performance": performance.section,
    "heterogeneity": heterogeneity.section,
    "selection": selection.section,
    "final": final.section,
    "checks": checks.section,
    "reproducibility": reproducibility.section,
    "assessments": reproducibility.assessments,
    "methods": appendices.manuscript,
    "grid": appendices.grid,
    "crosswalks": appendices.crosswalks,
    "declarations": governance.sign_off,
}
NUMBERS = {name: str(k) for k, name in enumerate(BODY, 1)} | dict(
    zip(APPENDICES, ascii_uppercase, strict=False)
)


def _statements(source: Source, section: str) -> list[Block]:
    return [
        Statement(label, re.split(r"\n\s*\n", source.said(key)))
        for key, (home, label) in STATEMENTS.items()
        if home == section and source.said(key)
    ]


def build(source: Source) -> Report:
    record = source.record
    sections = []
    for name, builder in BUILDERS.items():
        generated, stated = builder(source), _statements(source, name)
        blocks = stated + generated if name in ("purpose", "declarations") else generated + stated
        sections.append(Section(name, NUMBERS.get(name, ""), TITLES[name], blocks))
    untitled = f"Predicting {clip(record.outcome.text, 80)}: {words.design_name(record)}"
    byline = (source.said(key) for key in ("authors", "organisation", "date"))
    return Report(
        title=printable_text(clip(record.study.get("title") or untitled, 200)),
        subtitle=source.template.subtitle,
        byline=printable_text(clip(" · ".join(filter(None, byline)), 400)),
        run_id=record.run_id,
        paper_size=source.document.paper_size,
        sections=sections,
    )
