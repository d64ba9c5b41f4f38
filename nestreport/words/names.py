"""The author's words for columns and models, which are in use while a report is written."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

ROW, ROWS = "(row)", "(rows)"  # among the labels: what a row of the data is, such as a patient

_labels: ContextVar[Mapping[str, str] | None] = ContextVar("labels", default=None)


def labels() -> Mapping[str, str]:
    return _labels.get() or {}


@contextmanager
def labelled(words: Mapping[str, str]) -> Iterator[None]:
    token = _labels.set(words)
    try:
        yield
    finally:
        _labels.reset(token)
