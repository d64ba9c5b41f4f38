"""The Jinja environment that words everything, and the search for a message's macro.

A template's own text is markup, with `<code>` for keys and column names. Facts are escaped.
"""

import marshal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import jinja2
from jinja2 import BaseLoader, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup
from pydantic import BaseModel

from nestreport.errors import NestreportError, ReportError
from nestreport.words.filters import FILTERS, READ_LABELS, tidy
from nestreport.words.layers import Layer, layers, only_ours
from nestreport.words.message import Message
from nestreport.words.rounding import Rounding

_PYDANTIC = frozenset(dir(BaseModel))


class Sandbox(ImmutableSandboxedEnvironment):
    """A record's own fields can be read, but not pydantic's methods, some of which read files."""

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        if isinstance(obj, BaseModel):
            return attr not in _PYDANTIC and not attr.startswith("_")
        return super().is_safe_attribute(obj, attr, value)

    def compile(self, source: Any, *names: Any, **options: Any) -> Any:
        """Keeps our own templates' code beside our modules' bytecode, which saves a second a run.

        Jinja's own cache would load a pickle.
        """
        if options or not only_ours():
            return super().compile(source, *names, **options)
        key = source, names, jinja2.__version__, sys.version, Path(__file__).stat().st_mtime_ns
        kept = Path(__file__).with_name("__pycache__") / sha256(repr(key).encode()).hexdigest()
        with suppress(
            OSError, EOFError, TypeError, ValueError
        ):  # it is absent, or still being written
            return marshal.loads(kept.read_bytes())
        code = super().compile(source, *names)
        with suppress(OSError):
            kept.parent.mkdir(exist_ok=True)
            kept.write_bytes(marshal.dumps(code))
        return code


def _at_rendering(function: Callable[..., Any]) -> Callable[..., Any]:
    """Jinja would apply a filter to a constant on compiling, and keep one report's words."""
    return pass_context(lambda _, *given: function(*given))


def environment(loader: BaseLoader) -> Sandbox:
    jinja = Sandbox(
        loader=loader,
        autoescape=True,
        optimized=False,  # a sixth of the time to compile, for templates that run once
        undefined=StrictUndefined,
        finalize=lambda value: markup(value) if isinstance(value, Message) else value,
    )
    jinja.filters |= FILTERS | {name: _at_rendering(FILTERS[name]) for name in READ_LABELS}
    jinja.globals |= {"say": wording, "rounding": Rounding.around}
    return jinja


def macros_of(layer: Layer, topic: str) -> dict[str, tuple[Path, Macro]]:
    """From `text/TOPIC.j2` and, for a long topic, from each file in `text/TOPIC/`."""
    if topic not in layer.topics:
        stem = layer.folder / "text" / topic
        found: dict[str, tuple[Path, Macro]] = {}
        jinja = environment(FileSystemLoader(layer.folder, encoding="utf-8-sig"))
        for file in filter(Path.is_file, [*sorted(stem.glob("*.j2")), stem.with_suffix(".j2")]):
            with _blaming(file):
                module = jinja.from_string(layer.edit(file.read_text("utf-8-sig"))).module
            found |= {
                key: (file, one) for key, one in vars(module).items() if isinstance(one, Macro)
            }
        layer.topics[topic] = found
    return layer.topics[topic]


def wording(code: str, /, **facts: Any) -> Markup:
    """Call the first macro of that name. It need take only the facts that it uses."""
    topic, _, name = code.partition(".")
    for layer in layers():
        if found := macros_of(layer, topic).get(name):
            file, macro = found
            with _blaming(f"`{name}` in {file}"):
                return tidy(macro(**{key: facts[key] for key in macro.arguments if key in facts}))
    return wording("common.unknown", code=code, facts=facts)


@contextmanager
def _blaming(place: object) -> Iterator[None]:
    try:
        yield
    except NestreportError:
        raise
    except Exception as error:  # a template can fail as any Python expression can
        line = f", line {error.lineno}," if hasattr(error, "lineno") else ""
        raise ReportError(f"The wording of {place}{line} cannot be used: {error}") from error


def markup(message: Message) -> Markup:
    return wording(message.code, **{name: _read(fact) for name, fact in message.facts.items()})


def _read(fact: Any) -> Any:
    if isinstance(fact, dict):
        return Message.model_validate(fact).worded()
    return [_read(one) for one in fact] if isinstance(fact, list) else fact
