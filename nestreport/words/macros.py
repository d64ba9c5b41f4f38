"""The Jinja environment that words everything, and the search for a message's macro.

A template's own text is markup, with `<code>` for keys and column names. Facts are escaped.
"""

import re
from pathlib import Path
from typing import Any

from jinja2 import BaseLoader, FileSystemLoader, StrictUndefined
from jinja2.runtime import Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from nestreport.errors import NestreportError, ReportError
from nestreport.words.filters import FILTERS, tidy
from nestreport.words.layers import Layer, layers
from nestreport.words.message import Message


def environment(loader: BaseLoader) -> ImmutableSandboxedEnvironment:
    jinja = ImmutableSandboxedEnvironment(
        loader=loader,
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: markup(value) if isinstance(value, Message) else value,
    )
    jinja.filters |= FILTERS
    jinja.globals["say"] = wording
    return jinja


def macros_of(layer: Layer, topic: str) -> dict[str, Macro]:
    if topic not in layer.topics:
        name, found = f"text/{topic}.j2", {}
        if (layer.folder / name).is_file():
            loader = FileSystemLoader(layer.folder, encoding="utf-8-sig")
            source = layer.edit((layer.folder / name).read_text("utf-8-sig"))
            found = vars(environment(loader).from_string(source).module)
        layer.topics[topic] = {key: one for key, one in found.items() if isinstance(one, Macro)}
    return layer.topics[topic]


def wording(code: str, /, **facts: Any) -> Markup:
    """Call the first macro of that name. It need take only the facts that it uses."""
    topic, _, name = code.partition(".")
    for layer in layers():
        try:
            if macro := macros_of(layer, topic).get(name):
                return tidy(macro(**{key: facts[key] for key in macro.arguments if key in facts}))
        except NestreportError:
            raise
        except Exception as error:  # a template can fail as any Python expression can
            raise _failure(layer.folder / "text" / f"{topic}.j2", name, error) from error
    return wording("common.unknown", code=code, facts=facts)


def _failure(file: Path, name: str, error: Exception) -> ReportError:
    line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
    cause = re.sub(r"\s+", " ", str(error))
    return ReportError(f"{file}{line} cannot word `{name}`: {cause}. Mend that macro.")


def markup(message: Message) -> Markup:
    return wording(message.code, **{name: _read(fact) for name, fact in message.facts.items()})


def _read(fact: Any) -> Any:
    if isinstance(fact, dict):
        return Message.model_validate(fact).worded()
    return [_read(one) for one in fact] if isinstance(fact, list) else fact
