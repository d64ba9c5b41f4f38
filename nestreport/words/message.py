"""A message as the record stores it, and as a reader gets it."""

import html
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    SerializationInfo,
    ValidationInfo,
    model_serializer,
)

# The context in which to validate, or to dump, sentences in place of messages, as format 1 did.
WHOLE_SENTENCES = "whole sentences"


class Message(BaseModel):
    """The code `topic.name` is worded by the macro `name` in `text/topic.j2`, given the facts.

    An object among the facts is another message.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    code: str = Field(pattern=r"^[A-Za-z][A-Za-z0-9_]*\.[A-Za-z][A-Za-z0-9_]*$")
    facts: dict[str, JsonValue] = {}

    def __hash__(self) -> int:
        return hash((self.code, json.dumps(sorted(self.facts))))

    def __str__(self) -> str:
        return str(self.worded())

    @model_serializer(mode="wrap")
    def _dumped(self, as_facts: Callable[[Any], Any], info: SerializationInfo):  # type: ignore[no-untyped-def]
        return str(self) if info.context == WHOLE_SENTENCES else as_facts(self)

    def worded(self) -> "Worded":
        from nestreport.words.macros import markup

        source = str(markup(self))
        text = Worded(html.unescape(re.sub(r"</?\w[^>]*>", "", re.sub("</?code>", "`", source))))
        text.message, text.markup = self, source
        return text


class Worded(str):
    """A message's words as plain text, with code between backticks. A template gets its markup."""

    message: Message
    markup: str

    def __html__(self) -> str:
        return self.markup


def say(code: str, /, **facts: object) -> Message:
    """Make a message, which the record stores as facts and a template words.

    Args:
        code: `FILE.MACRO`, for that macro in `text/FILE.j2`.
        **facts: Numbers, text, other messages, and collections of them. Text is printed as it is,
            and is never taken for markup. A mapping becomes a list of pairs.

    Returns:
        The message. `str` gives its words.

    Examples:
        >>> extend.say("checks.grid_edge", axis="df", count=4).facts
        {'axis': 'df', 'count': 4}
    """
    return Message(code=code, facts={name: _plain(fact) for name, fact in facts.items()})


def _plain(fact: Any) -> Any:
    fact = fact.tolist() if hasattr(fact, "tolist") else unworded(fact)
    if isinstance(fact, Message):
        return {"code": fact.code, "facts": fact.facts}
    if isinstance(fact, float) and not math.isfinite(fact):
        return str(fact)  # strict JSON has none; the filters for numbers read it back
    if isinstance(fact, Iterable) and not isinstance(fact, str):
        return [_plain(one) for one in (fact.items() if isinstance(fact, Mapping) else fact)]
    return fact


def worded(value: Any) -> Any:
    """Word a message, or those in a list. Anything else is returned as it is."""
    if isinstance(value, list):
        return [worded(one) for one in value]
    return value.worded() if isinstance(value, Message) else value


def unworded(value: Any) -> Any:
    """The reverse of `worded`."""
    if isinstance(value, list):
        return [unworded(one) for one in value]
    return value.message if isinstance(value, Worded) else value


def _validated(value: Any, info: ValidationInfo) -> Any:
    if info.context == WHOLE_SENTENCES and isinstance(value, str):
        return say("common.stored", text=value)
    return unworded(value)


Text = Annotated[Message | str, BeforeValidator(_validated)]  # a string is not ours: a user's, say
