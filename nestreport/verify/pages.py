"""A PDF's pages against the rerun: all their text if it can be set again, and always the tables."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from itertools import zip_longest
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unicodedata import normalize

from nestreport import report
from nestreport.errors import NoPangoError, counted, listing
from nestreport.record.public import headline, printable
from nestreport.record.rendering import READS_UNUSED_COLUMNS
from nestreport.record.schema import Record, Run
from nestreport.report.blocks import Report
from nestreport.report.table import Table
from nestreport.report.writers.pdf import typesetters
from nestreport.verify.differences import NUMBER, Tolerance
from nestreport.verify.pdf import Pdf, read_pdf
from nestreport.verify.verdict import MismatchError, UndecidedError, Verification

Template = str | PathLike[str] | None
_NEEDS_OTHER_FONTS = re.compile(r"\[U\+|(?=\w)[^\0-\u052f\u1e00-\u1fff]")
_WORD = re.compile(rf"{NUMBER.pattern}|[^\W\d]+|\S")


def _mismatch(cause: str) -> MismatchError:
    return MismatchError("printed pages", cause)


def _value(number: str) -> Decimal:
    return Decimal(number.replace("−", "-").replace(",", ""))


def _agree(old: str, new: str, tolerance: Tolerance) -> bool:
    return tolerance.agree(float(_value(old)), float(_value(new)))


def compare_pages(
    pdf: Pdf, fresh: Record, template: Template, tolerance: Tolerance, found: Verification
) -> None:
    fresh = _as_printed(pdf, fresh)
    for text in headline(fresh):
        spaced = r"\s*".join(map(re.escape, text.replace(" ", "")))
        if not re.search(rf"(?<![\d.,−]){spaced}(?![.,]?\d)", pdf.pages[0]):
            raise _mismatch(f"The rerun gives “{text}”, which page 1 of the PDF does not print.")
    checked, left_out = _compare_tables(pdf, fresh, tolerance)
    if not (obstacle := _compare_text(pdf, fresh, template, tolerance)):
        found.compared.append(f"the text of all {len(pdf.pages)} pages")
        found.not_compared.append("the lines and marks of the figures")
        return
    if not checked:
        raise UndecidedError(
            f"The record agrees, but the pages cannot be set again, since {obstacle}, and their "
            "tables are not tagged. Ask for the file that nestreport wrote."
        )
    found.compared.append(
        f"page 1's headline, and every number in {counted(len(checked), 'table')}"
    )
    tables = f", and the tables {listing(left_out, 40)}" * bool(left_out)
    found.not_compared.insert(0, f"the running text and the figures{tables}, since {obstacle}")


def _as_printed(pdf: Pdf, fresh: Record) -> Record:
    """The rerun's results, with the PDF's word for all that is listed as not compared."""
    old, given = pdf.record, pdf.rendering
    data = old.data.model_copy(update={"notes": given.notes} if given else {})
    stored = {one.code: one for one in old.checks}
    checks = {one.code: one for one in fresh.checks} | {
        one.code: one
        for one in (given.checks if given else [])
        if one.code == READS_UNUSED_COLUMNS and one.status == stored[one.code].status
    }
    taken = {key: getattr(old, key) for key in ("run_id", "study", "versions", "hashes", "lock")}
    if old.first_format == 1:  # it printed a mean even of a factor's codes
        plain = {"is_coded": False, "overall": None}
        taken["characteristics"] = [one.model_copy(update=plain) for one in fresh.characteristics]
    return fresh.model_copy(update=taken | {"data": data, "checks": list(checks.values())})


def _compare_text(pdf: Pdf, fresh: Record, template: Template, tolerance: Tolerance) -> str | None:
    """Return why that cannot be done, if it cannot."""
    given = pdf.rendering
    if pdf.record.first_format == 1:
        return "the run is from another version, which worded them otherwise"
    if given and not (template := given.template or template):
        return "they were set with an organisation's template (give it with --template)"
    try:
        now = typesetters()
    except NoPangoError:
        return "Pango is not installed"
    run = Run(fresh, {}, {}, given.assessments if given else [])
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path, document = Path(folder, "again.pdf"), given.document if given else None
        again = read_pdf(report.write_report(run, path, template=template, document=document))
    for number, texts in enumerate(zip_longest(pdf.pages, again.pages, fillvalue=""), 1):
        if change := _first_change(*texts, tolerance):
            then = given.typeset_by if given else now
            others = [f"{name} {one}" for name, one in then.items() if one != now.get(name)]
            others += ["the author's fonts"] * bool(_NEEDS_OTHER_FONTS.search("".join(again.pages)))
            if others:
                return f"they were set with {listing(others)}, and page {number} differs here"
            raise _mismatch(
                f"Page {number} prints “{change[0]}”, but the rerun gives “{change[1]}”."
            )
    return None


def _first_change(printed: str, again: str, tolerance: Tolerance) -> list[str]:
    """The first words that differ, with a few on either side."""
    sides = [list(_WORD.finditer(text)) for text in (printed, again)]
    for at, (old, new) in enumerate(zip_longest(*([word[0] for word in side] for side in sides))):
        numbers = all(NUMBER.fullmatch(word or "") for word in (old, new))
        if old != new and not (numbers and _agree(old, new, tolerance)):
            near = [side[max(at - 5, 0) : at + 6] for side in sides]
            return [
                " ".join(w[0].string[w[0].start() : w[-1].end()].split()) if w else "" for w in near
            ]
    return []


def _compare_tables(pdf: Pdf, fresh: Record, tolerance: Tolerance) -> tuple[set[str], list[str]]:
    """The tables checked, and those that hold no results, are not the rerun's, or are missing."""
    filed = pdf.rendering.assessments if pdf.rendering else []
    stated = pdf.rendering.document if pdf.rendering else None
    document = report.everything(Run(printable(fresh), {}, {}, filed), stated)
    names = {one.name or f"on page {one.page}" for one in pdf.tables}
    results = {  # another version may have printed what is now only in `tables()`
        table.name: table
        for table in document.tables
        if (table.printed or table.name in names)
        and any(one.numeric or table.name == "learned" for one in table.columns)
    }
    for printed in pdf.tables:
        if table := results.get(printed.name):
            lines = list(_lines(table, document))
            for row in printed.rows:
                if not _is_a_line(printed.header, row, lines, tolerance):
                    raise _mismatch(
                        f"Page {printed.page} prints “{' | '.join(row)}” in the table "
                        f"`{table.name}`, and no line of the rerun's has those numbers."
                    )
    return names & results.keys(), sorted(names ^ results.keys())


def _distinct(headers: list[str]) -> list[str]:
    """A table may repeat a header, as for the width of each level's limits."""
    return [name + "'" * headers[:at].count(name) for at, name in enumerate(headers)]


def _lines(table: Table, document: Report) -> Iterator[dict[str | None, str]]:
    """Each line's cells by header. Under None is everything that the line holds, unrounded."""

    def plain(text: Any) -> str:
        return " ".join(normalize("NFKC", document.plain(text)).split())

    headers = _distinct([plain(one.header) for one in table.columns])
    for at, row in enumerate(replace(table, picked=range(table.length)).rows):
        cells: dict[str | None, str] = dict(zip(headers, map(plain, row), strict=True))
        raw = [v for one in table.all_columns if isinstance(v := one.values[at], int | float)]
        yield {
            **cells,
            None: " ".join([*cells.values(), *(f"{v:.17f} {100 * v:.17f}" for v in raw)]),
        }


def _is_a_line(
    header: list[str], row: list[str], lines: list[dict[str | None, str]], tolerance: Tolerance
) -> bool:
    """Another version may have named, ordered and rounded the columns otherwise."""
    pairs = list(zip_longest(_distinct(header), row, fillvalue="?"))
    for name, cell in pairs:  # a label picks out its lines
        same = [
            line for line in lines if line.get(name, "").replace(" ", "") == cell.replace(" ", "")
        ]
        lines = same or lines
    return any(
        all(
            _holds(line, name, cell, tolerance)
            for name, cell in pairs
            if line.get(name, "").replace(" ", "") != cell.replace(" ", "")
        )
        for line in lines
    )


def _holds(line: dict[str | None, str], name: str, cell: str, tolerance: Tolerance) -> bool:
    """Whether a printed cell's numbers are in the line's cell or, without one, in the line."""
    printed, own = NUMBER.findall(cell), NUMBER.findall(line.get(name, line[None]))
    if name not in line:  # a whole number there may be a count, or part of a label
        own = [f"{one}.{'0' * 17}" if one.replace(",", "").isdigit() else one for one in own]
    elif len(printed) == len(own):  # so that one limit cannot stand for the other
        return all(_rounds_to(*pair, tolerance) for pair in zip(printed, own, strict=True))
    return all(any(_rounds_to(number, one, tolerance) for one in own) for number in printed)


def _rounds_to(printed: str, own: str, tolerance: Tolerance) -> bool:
    """Whether they can be one number, each rounded to its own digits."""
    old, new = _value(printed), _value(own)
    unit = Decimal(10) ** max(int(one.as_tuple().exponent) for one in (old, new))
    return abs(old - new) <= unit / 2 or _agree(printed, own, tolerance)
