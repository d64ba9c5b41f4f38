"""What a report's PDF embeds, and what it prints."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from nestreport.errors import RecordError
from nestreport.record.files import damaged, parse_json, read_bytes, validated
from nestreport.record.loading import RECORD, record_from
from nestreport.record.rendering import RENDERING, Rendering
from nestreport.record.schema import Record


class PrintedTable(NamedTuple):
    name: str  # empty for one that an organisation's template laid out itself
    page: int
    header: list[str]
    rows: list[list[str]]


class Pdf(NamedTuple):
    record: Record
    rendering: Rendering | None  # format 1 had none
    pages: list[str]
    tables: list[PrintedTable]  # one for each page that a table runs over


def read_pdf(path: Path) -> Pdf:
    from pypdf import PdfReader

    content = read_bytes(path)
    logging.getLogger("pypdf").addHandler(logging.NullHandler())  # we say what is wrong, once
    try:
        reader = PdfReader(BytesIO(content))
        embedded, printed = dict(reader.attachments), _Printed(reader)
        tables = list(printed.tables())
    except Exception as error:  # pypdf has errors of many kinds for a damaged file
        raise damaged(path, f"it cannot be read as a PDF ({error!s:.200})") from None
    if RECORD not in embedded:
        raise RecordError(
            f"{path} embeds no {RECORD}. Printing or re-saving a PDF can remove it: ask for the "
            "file that nestreport wrote, or for the run folder."
        )
    name, rendering = f"The record in {path}", None
    record = record_from(parse_json(embedded[RECORD][0], name), name)
    if RENDERING in embedded:
        rendering = validated(Rendering, parse_json(embedded[RENDERING][0], name), name)
    return Pdf(record, rendering, printed.pages, tables)


def _children(element: Any) -> list[Any]:
    kids = element.get("/K", [])
    kids = kids.get_object() if kids else kids
    return [kid.get_object() for kid in (kids if isinstance(kids, list) else [kids])]


def _tagged(element: Any, *tags: str) -> Iterator[Any]:
    for child in _children(element):
        if isinstance(child, dict):
            yield from [child] if child.get("/S") in tags else _tagged(child, *tags)


class _Printed:
    """The pages' text, and the tables, which a tagged PDF builds from marked pieces of it."""

    def __init__(self, reader: Any) -> None:
        self.reader = reader
        self.text: dict[tuple[int, int], str] = defaultdict(str)
        self.heights: dict[tuple[int, int], float] = {}
        self.pages = [self._page(number) for number in range(len(reader.pages))]

    def _page(self, number: int) -> str:
        marks = [-1]

        def before(operator: bytes, operands: list[Any], *_: Any) -> None:
            if operator == b"BDC" and isinstance(operands[1], dict):
                marks.append(operands[1].get("/MCID", -1))

        def shown(text: str, page: list[float], line: list[float], *_: Any) -> None:
            self.text[number, marks[-1]] += text
            if text.strip():
                self.heights.setdefault((number, marks[-1]), line[5] * page[3] + page[5])

        page = self.reader.pages[number]
        return normalize(
            "NFKC", page.extract_text(visitor_operand_before=before, visitor_text=shown)
        )

    def _marks(self, element: Any) -> Iterator[tuple[int, int]]:
        for child in _children(element):
            if isinstance(child, dict):
                yield from self._marks(child)
            else:
                yield self.reader.get_page_number(element["/Pg"]), child

    def _cell(self, cell: Any) -> str:
        return " ".join(
            normalize("NFKC", " ".join(map(self.text.__getitem__, self._marks(cell)))).split()
        )

    def tables(self) -> Iterator[PrintedTable]:
        anchors = sorted(
            (self.reader.get_destination_page_number(one), -float(one.top), name)
            for name, one in self.reader.named_destinations.items()
            if name.startswith("table-") and not name.endswith("-caption")
        )
        last = PrintedTable("", 0, [], [])
        for table in _tagged(self.reader.root_object.get("/StructTreeRoot", {}), "/Table"):
            if first := next((one for one in self._marks(table) if one in self.heights), None):
                above = [name for *at, name in anchors if at <= [first[0], -self.heights[first]]]
                name = above[-1].removeprefix("table-") if above else ""
                header = list(map(self._cell, _tagged(table, "/TH")))
                lines = (
                    list(map(self._cell, _tagged(row, "/TD"))) for row in _tagged(table, "/TR")
                )
                if name == last.name and (first[0], header) != (last.page, last.header):
                    yield PrintedTable("", first[0] + 1, header, [])
                    continue
                last = PrintedTable(name, first[0] + 1, header, list(filter(None, lines)))
                yield last
