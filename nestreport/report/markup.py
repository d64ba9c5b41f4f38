"""What a section's template writes: a few tags, which every format can show.

Jinja escapes each value that it prints, so users' text reaches here as text and never as a tag.
"""

from collections.abc import Iterator
from html.parser import HTMLParser
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder

from nestreport.report.text import NEW_LINE, Span, Text
from nestreport.words.filters import tidy

_KINDS: dict[str, Any] = {"code": "code", "strong": "strong", "b": "strong"}


class MarkupError(ValueError):
    pass


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.builder = TreeBuilder()
        self.open = [self.builder.start("section", {})]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.open.append(self.builder.start(tag, {key: value or "" for key, value in attrs}))
        if tag in ("br", "img", "hr"):
            self.builder.end(self.open.pop().tag)

    def handle_endtag(self, tag: str) -> None:
        if tag not in ("br", "img", "hr"):
            if self.open[-1].tag != tag:
                raise MarkupError(f"</{tag}> comes where <{self.open[-1].tag}> is still open")
            self.builder.end(self.open.pop().tag)

    def handle_data(self, data: str) -> None:
        self.builder.data(data)


def tree(markup: str) -> Element:
    parser = _Parser()
    parser.feed(f"{tidy(markup)}</section>")
    return parser.builder.close()


def _spans(element: Element, kind: Any) -> Iterator[Span]:
    yield Span(kind, element.text or "")
    for child in element:
        if child.tag == "br":
            yield NEW_LINE
        elif child.tag == "ref":
            yield Span("ref", child.attrib["to"])
        elif child.tag in _KINDS:
            yield from _spans(child, _KINDS[child.tag])
        else:
            raise MarkupError(
                f"<{child.tag}> cannot be shown inside <{element.tag}> in every format. Text may "
                "hold <strong>, <code> and <br>"
            )
        yield Span(kind, child.tail or "")


def inline(element: Element | None) -> list[Text]:
    """An element's running text, less the spaces at its ends."""
    found = [] if element is None else list(_spans(element, "plain"))
    if found:
        found[0] = Span("plain", found[0].text.lstrip(" "))
        found[-1] = Span("plain", found[-1].text.rstrip(" "))
    return [span for span in found if span.text]


def words_of(element: Element | None, line_end: str = " ") -> str:
    found = (span for span in inline(element) if isinstance(span, Span))
    return "".join(line_end if span is NEW_LINE else span.text for span in found)


def as_text(value: Any) -> Any:
    """Markup as spans. Any other value is left as it is."""
    return inline(tree(value)) if hasattr(value, "__html__") else value


def plain(text: str) -> str:
    if not hasattr(text, "__html__"):
        return text
    source = tidy(text)
    return words_of(tree(source)) if "<" in source else source.unescape()
