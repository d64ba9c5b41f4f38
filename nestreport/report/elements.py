"""From a section's tags to its blocks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

from nestreport.report import blocks
from nestreport.report.markup import MarkupError, as_text, inline, words_of
from nestreport.report.table import Column, Table
from nestreport.report.text import strong

_STYLES: dict[str, Any] = {style: style for style in ("note", "reference", "command")}


def _children(element: Element, *allowed: str) -> list[Element]:
    """Whatever would be lost is refused."""
    for text in (element.text, *(child.tail for child in element)):
        if text and text.strip():
            raise MarkupError(f"“{text.strip()[:40]}” stands outside any paragraph or cell")
    for child in element:
        if allowed and child.tag not in allowed:
            tags = ", ".join(f"<{tag}>" for tag in allowed)
            raise MarkupError(f"<{child.tag}> cannot be shown in every format. Use {tags}")
    return list(element)


def _figure(element: Element) -> blocks.Figure:
    """Every tag but the caption and alternative text gives the chart a word, such as <x>."""
    caption = element.find("caption")
    words = {one.tag: words_of(one, "\n") for one in _children(element) if one is not caption}
    description = words.pop("alt", None) or words_of(caption)
    return blocks.Figure(element.attrib["name"], inline(caption), description, words)


def _typed_columns(rows: list[Element]) -> list[Column]:
    """From rows of cells. Rows that each start with <th> are a list of labelled facts."""
    cells = [_children(row, "th", "td") for row in rows]
    if len({len(row) for row in cells}) > 1:
        raise MarkupError("a table's rows differ in their number of cells")
    if all([cell.tag for cell in row] == ["th", "td"] for row in cells):
        items = Column("item", "", [words_of(row[0]) for row in cells], strong)
        return [items, Column("value", "", [inline(row[1]) for row in cells], lambda text: text)]
    headed = all(cell.tag == "th" for cell in cells[0])
    headers = [words_of(cell) if headed else "" for cell in cells[0]]
    return [
        Column(None, header, [inline(row[k]) for row in cells[headed:]], lambda text: text)
        for k, header in enumerate(headers)
    ]


class Reader:
    """`held` has the columns that a template's `<columns n="…">` tags stand for."""

    def __init__(self, held: list[list[Column]], cut_short: Callable[..., str]) -> None:
        self.held, self.cut_short = held, cut_short

    def blocks(self, section: Element) -> Iterator[blocks.Block]:
        tags = ("p", "h3", "ul", "table", "figure", "figures", "equation", "statement", "headline")
        for one in _children(section, *tags):
            match one.tag:
                case "p" if text := inline(one):
                    yield blocks.Paragraph(text, _STYLES.get(one.get("class", ""), "body"))
                case "h3":
                    yield blocks.Heading(words_of(one))
                case "ul" if items := _children(one, "li"):
                    yield blocks.Bullets([inline(item) for item in items])
                case "table" if table := self.table(one):
                    yield table
                case "figure":
                    yield _figure(one)
                case "figures":
                    found = [_figure(child) for child in _children(one, "figure")]
                    yield from (blocks.Figures(found[k : k + 2]) for k in range(0, len(found), 2))
                case "equation":
                    yield blocks.Equation(*map(words_of, _children(one, "tex", "alt")))
                case "statement":
                    label, *paragraphs = map(words_of, _children(one, "label", "p"))
                    yield blocks.Statement(label, paragraphs)
                case "headline":
                    parts = [words_of(child) for child in _children(one, "dt", "dd")]
                    yield blocks.Headline(list(zip(parts[::2], parts[1::2], strict=True)))

    def table(self, element: Element) -> Table | None:
        """None if it has no rows."""
        _children(element, "caption", "columns", "tr", "note")
        rows, caption = element.findall("tr"), inline(element.find("caption"))
        if "name" not in element.attrib or (rows and not caption):
            raise MarkupError('a table needs a name and a caption: <table name="…"><caption>…')
        columns = _typed_columns(rows) if rows else []
        columns += [c for one in element.iter("columns") for c in self.held[int(one.attrib["n"])]]
        if not columns or not (length := len(columns[0].values)):
            return None
        most = int(element.get("most", element.get("only", len(rows) or 40)))
        pick, shown = element.get("pick", ""), range(min(length, most))
        if length > most and pick == "evenly":
            picked = [(length - 1) * k // (most - 1) for k in shown]
        elif pick in ("", "evenly", "last"):
            picked = [k + (length - len(shown)) * (pick == "last") for k in shown]
        else:
            picked = [int(k) for k in pick.split()]
        table = Table(
            element.attrib["name"], caption, columns, picked, inline(element.find("note"))
        )
        if length > most and "only" not in element.attrib:
            cut = as_text(self.cut_short(len(picked), length, first=not pick))
            table = replace(table, footnote=[cut, " ", table.footnote])
        if caption:
            _ = table.rows  # now, while the organisation's wording is in use
        return table
