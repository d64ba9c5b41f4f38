"""Facts and tables, laid out for a terminal or a notebook."""

import shutil
import textwrap
from collections.abc import Mapping
from html import escape

import pandas as pd

MOST_LINES = 30


def _visible(text: str) -> str:
    """A label must not be able to steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def facts_text(facts: Mapping[str, object]) -> str:
    indent = max(map(len, facts), default=0) + 2
    width = max(min(shutil.get_terminal_size((100, 24)).columns, 100), indent + 30)
    lines = (
        textwrap.fill(
            str(text), width, initial_indent=name.ljust(indent), subsequent_indent=" " * indent
        )
        for name, text in facts.items()
    )
    return _visible("\n".join(lines))


def table_text(table: pd.DataFrame) -> str:
    if "repeat" in table and not table["repeat"].any():
        table = table.drop(columns="repeat")
    text = table.to_string(
        index=False, max_rows=MOST_LINES, na_rep="", float_format="{:.5g}".format
    )
    return _visible(text)


def facts_html(facts: Mapping[str, str]) -> str:
    left = 'style="text-align: left"'
    cells = (
        f"<tr><th {left}>{escape(name)}</th><td {left}>{escape(_visible(text))}</td></tr>"
        for name, text in facts.items()
    )
    return f"<table>{''.join(cells)}</table>"
