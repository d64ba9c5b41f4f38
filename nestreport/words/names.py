"""The author's words for columns and models, which are in use while a report is written."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_labels: ContextVar[Mapping[str, str] | None] = ContextVar("labels", default=None)


def label_of(name: str) -> str | None:
    return (_labels.get() or {}).get(name)


@contextmanager
def labelled(labels: Mapping[str, str]) -> Iterator[None]:
    token = _labels.set(labels)
    try:
        yield
    finally:
        _labels.reset(token)
