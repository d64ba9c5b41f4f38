"""An organisation's changes reach every format or are refused, and never drop the protocol."""

import re
from dataclasses import replace
from pathlib import Path

from jinja2 import ChoiceLoader, DictLoader, FileSystemLoader
from markupsafe import Markup, escape

from nestreport.errors import ReportError, listing
from nestreport.record.public import public_record
from nestreport.report.blocks import Block, Report
from nestreport.report.elements import Reader
from nestreport.report.markup import MarkupError, tree
from nestreport.report.source import Source
from nestreport.report.table import Table
from nestreport.report.text import spans
from nestreport.words.macros import environment

PROTOCOL = "sections/parts/protocol.j2"
_FEWEST_FACTS = 8  # both schemes, the grid, loss, aggregation, selection, seeds and refit
_PAGE, _TEX = "report.html.j2", "report.tex.j2"
# Stands in for our page, so that an organisation's gives only what it adds.
_EMPTY_PAGE = """{% block header %}{% endblock %}{% for section in report.sections %}
{% block before_section scoped %}{% endblock %}<ours></ours>{% block after_section scoped %}{% endblock %}
{% if loop.first %}{% block contents %}{% endblock %}{% endif %}
{% if loop.last %}{% block footer %}{% endblock %}{% else %}<ours></ours>{% endif %}{% endfor %}"""  # noqa: E501


def require_protocol(report: Report, ours: list[Block]) -> None:
    """`ours` is the statement as our template makes it, in the organisation's wording."""

    def facts(blocks: list[Block]) -> list[list[str]]:
        tables = (one for one in blocks if isinstance(one, Table) and one.name == "protocol")
        rows = (row for table in tables for row in table.rows)
        return [["".join(span.text for span in spans(cell)) for cell in row] for row in rows]

    found = facts(report.blocks)
    if found != facts(ours) or len(found) < _FEWEST_FACTS or not all(map(all, found)):
        raise MarkupError(
            "the statement of the protocol cannot be dropped, in whole or in part. A section must "
            f'have {{% include "{PROTOCOL}" %}}'
        )


def _refusal(folder: Path, path: Path, reason: str) -> ReportError:
    return ReportError(
        f"The template in {folder} cannot be honoured in {path.name}: {reason}. Make the change "
        "under sections/, where it serves every format."
    )


def _changes_in_latex(file: Path) -> list[str]:
    """Other than to its preamble, which is style."""
    if not file.is_file():
        return []
    text = file.read_text("utf-8-sig", errors="replace")
    if not re.search(r"<%[-+]?\s*extends", text):
        return ["the whole page"]
    return sorted(set(re.findall(r"<%[-+]?\s*block\s+(\w+)", text)) - {"preamble"})


def for_format(report: Report, source: Source, path: Path) -> Report:
    """The report, with what the organisation's page adds if that page is not this format's."""
    if not (folder := source.template.folder):
        return report
    own = {".tex": _TEX, ".docx": None}.get(path.suffix.lower(), _PAGE)
    changes = _changes_in_latex(folder / _TEX)
    if not (folder / _PAGE).is_file():
        if changes and own != _TEX:
            raise _refusal(folder, path, f"{_TEX} changes {listing(changes)} in LaTeX alone")
        return report
    if own == _PAGE or (own == _TEX and changes):
        return report
    try:
        return _with_additions(report, source, folder)
    except Exception as error:  # a template can fail as any Python expression can
        raise _refusal(folder, path, f"in {_PAGE}, {error}") from None


def _with_additions(report: Report, source: Source, folder: Path) -> Report:
    empty = DictLoader({f"nestreport/{_PAGE}": _EMPTY_PAGE})
    jinja = environment(ChoiceLoader([empty, FileSystemLoader(folder, encoding="utf-8-sig")]))
    jinja.filters |= {"inline": escape, "plain": escape}
    record, document = public_record(source.complete, worded=True), source.document.model_dump()
    page = jinja.get_template(_PAGE).render(report=report, record=record, document=document)
    parts = page.split("<ours></ours>")
    if len(parts) != 2 * len(report.sections):
        raise MarkupError("the whole page is replaced")
    added = (list(Reader([], str).blocks(tree(Markup(part)))) for part in parts)
    sections = [
        one._replace(blocks=[*next(added), *one.blocks, *next(added)]) for one in report.sections
    ]
    return replace(report, sections=sections)
