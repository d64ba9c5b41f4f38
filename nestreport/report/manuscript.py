"""The methods and results paragraphs, for an author to paste into a manuscript."""

from collections.abc import Mapping
from typing import Any

from nestreport.report.jinja import phrases, prose
from nestreport.report.markup import plain
from nestreport.report.references import Citations
from nestreport.report.text import printable_text

MOST_WORDS = 300
FEWEST_WORDS = 150
BRIEFEST = 4


class Methods(str):
    """The methods paragraph. It also has `results`, `references` and their `bibtex`."""

    results: str
    references: list[str]
    bibtex: str


def methods_of(context: Mapping[str, Any]) -> Methods:
    """Say as much as fits in 300 words."""
    cited = Citations()
    manuscript = phrases("manuscript", "manuscript", {**context, "cite": cited.once})

    def written(markup: str) -> str:
        return printable_text(plain(prose(markup, len(markup) * 2)))

    def paragraph(brevity: int, *, padded: bool = False) -> str:
        cited.keys.clear()
        return written(manuscript.methods(brevity, padded))

    for brevity in range(BRIEFEST + 1):
        if len((text := paragraph(brevity)).split()) <= MOST_WORDS:
            break
    methods = Methods(paragraph(brevity, padded=True) if len(text.split()) < FEWEST_WORDS else text)
    parts = manuscript.results, manuscript.choice, manuscript.findings, manuscript.other_data
    methods.results = "\n\n".join(filter(None, (written(part()) for part in parts)))
    methods.references, methods.bibtex = cited.formatted(), cited.bibtex()
    return methods
