"""The sandbox in which sections are written, and the filters and functions that it has."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache, reduce
from types import SimpleNamespace
from typing import Any

from jinja2 import BaseLoader, Environment, Template, TemplateNotFound
from jinja2.loaders import split_template_path
from jinja2.runtime import Macro
from markupsafe import Markup, escape

from nestreport.record.results import stated
from nestreport.report import columns, drivers, formatting, scores, table_one
from nestreport.report.markup import plain
from nestreport.report.text import clip
from nestreport.words import macros
from nestreport.words.filters import code, in_words, listing, tidy
from nestreport.words.layers import Layer, layers
from nestreport.words.rounding import Rounding

OURS = "nestreport/"  # before a name, passes over an organisation's file, which can so extend it


def source(layer: Layer, name: str) -> str | None:
    file = layer.folder.joinpath(*split_template_path(name))
    return layer.edit(file.read_text("utf-8-sig")) if file.is_file() else None


@lru_cache(256)
def compiled(name: str, text: str) -> Template:
    jinja = environment()
    return Template.from_code(jinja, jinja.compile(text, name, name), jinja.make_globals(None))


class _Layers(BaseLoader):
    def load(self, environment: Environment, name: str, globals: Any = None) -> Template:
        for layer in layers()[-1:] if name.startswith(OURS) else layers():
            if (text := source(layer, name.removeprefix(OURS))) is not None:
                return compiled(name, text)
        raise TemplateNotFound(name)


def phrases(topic: str, name: str, context: Mapping[str, Any]) -> SimpleNamespace:
    """The macros of `text/TOPIC.j2`, each from the first layer that has it.

    They see `context`, and each other under `name`.
    """

    def tidied(macro: Macro) -> Callable[..., Markup]:
        return lambda *facts, **named: tidy(macro(*facts, **named))

    found, file = SimpleNamespace(), f"text/{topic}.j2"
    for text in filter(None, (source(layer, file) for layer in reversed(layers()))):
        module = vars(compiled(file, text).make_module({**context, name: found}))
        vars(found).update({k: tidied(one) for k, one in module.items() if isinstance(one, Macro)})
    return found


def each(rows: Iterable[Any], what: str | int | Callable[..., Any]) -> list[Any]:
    """An attribute of each row, such as "train.rows"; or what a macro makes of it, if anything."""
    if not callable(what):
        path = [int(part) if part.isdigit() else part for part in str(what).split(".")]
        return [reduce(environment().getitem, path, row) for row in rows]
    made = (what(*row) if isinstance(row, tuple) else what(row) for row in rows)
    tidied = (tidy(one) if isinstance(one, Markup) else one for one in made)
    return [None if one == "" else one for one in tidied]


def _clipped(text: str, most: int) -> str:
    """Text that fits keeps its markup."""
    whole = plain(text)
    return text if (short := clip(whole, most)) == whole else short


def prose(text: str, most: int = 1500) -> Markup:
    """The record's sentences, with a typographer's apostrophe in possessives."""
    possessive = r"(?<=[a-z])(?:'|&#39;)(?=s )|(?<=[a-z]s)(?:'|&#39;)(?= [a-z])"
    return Markup(re.sub(possessive, "’", str(escape(_clipped(text, most)))))


def sentence(text: str) -> Markup:
    return tidy(text) + "." * (plain(text)[-1:] not in ".?!")


def sentences(parts: Iterable[str | None]) -> Markup:
    return Markup(" ").join(sentence(part) for part in parts if part)


def series(items: list[str], most: int) -> Markup:
    """A listing, with a comma before its "and" if an item has one of its own."""
    if items[1:] and any(" and " in item for item in items):
        items = [*items[:-2], escape(items[-2]) + ",", items[-1]]
    return listing(items, most)


def uncapital(text: str) -> Markup:
    return Markup(str(escape(text))[:1].lower() + str(escape(text))[1:])


def naming(phrase: str, name: str) -> Markup:
    """Set a column's name in code type where the phrase first has it."""
    parts = re.split(rf"(?<!\S){re.escape(name)}(?![^\s,)])", plain(phrase), maxsplit=1)
    return (
        code(clip(name, 240)).join(parts)
        if parts[1:] and in_words(name) == name
        else escape(phrase)
    )


def with_citation(phrase: str, citation: str) -> Markup:
    """Put a citation inside the brackets that a phrase ends with, if it has any."""
    text = escape(phrase)
    return text[:-1] + f"; {citation[2:]}" if citation and text[-1] == ")" else text + citation


def ref(kind: str, name: str) -> Markup:
    """Printed as "Section 4" or "Table 2", once everything is numbered."""
    return Markup('<ref to="{}-{}"></ref>').format(kind, name)


def flattened(parts: Mapping[str, list[Any]]) -> list[tuple[str, Any]]:
    return [(key, one) for key, part in parts.items() for one in part]


@cache
def environment() -> Environment:
    jinja = macros.environment(_Layers())
    jinja.cache = None  # `compiled` keeps them by their source, whichever layers are in use
    filters = (each, prose, sentence, sentences, series, uncapital, naming, with_citation, stated)
    jinja.filters |= {one.__name__: one for one in (*filters, formatting.setting)}
    jinja.filters["clip"] = _clipped
    jinja.globals |= {
        name: one
        for module in (formatting, drivers, scores, table_one)
        for name, one in vars(module).items()
        if getattr(one, "__module__", "") == module.__name__
    }
    jinja.globals |= {
        "common": Rounding.of,
        "matching": Rounding.matching,
        "interval": columns.interval,
        "flattened": flattened,
        "ref": ref,
        "zip": lambda *parts: list(zip(*parts, strict=False)),
    }
    return jinja
