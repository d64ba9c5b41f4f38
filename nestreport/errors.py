"""The errors users see. Each message gives the cause and the remedy."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class NestreportError(Exception):
    """Base of every error that nestreport raises on purpose.

    Examples:
        >>> try:
        ...     nr.KFold(folds=1)
        ... except nr.NestreportError as error:
        ...     print(error)
        `folds` should be greater than or equal to 2, not 1.
    """


class StudyError(NestreportError):
    """The study is malformed, does not suit the data, or would give an unsound estimate."""


class FormulaError(StudyError):
    """A formula cannot be read or evaluated."""


class MissingCodeError(StudyError):
    """The study needs code that is not at hand: the user's own, or a package."""


class DataError(NestreportError):
    """The data cannot be read, or can be read in more than one way."""


class FitError(NestreportError):
    """A model could not be fitted to a training set.

    Raise it from `Learner.fit` with the reason. In an inner fold, the candidate becomes ineligible
    and is counted.

    Examples:
        >>> issubclass(extend.FitError, nr.NestreportError)
        True
    """


class RecordError(NestreportError):
    """A run folder cannot be written or read."""


class ReportError(NestreportError):
    """A report cannot be rendered."""


class NoPangoError(ReportError):
    """A PDF needs a system library that is not installed."""


@contextmanager
def blaming(subject: str) -> Iterator[None]:
    """Begin the message of any `StudyError` with this."""
    try:
        yield
    except StudyError as error:
        raise type(error)(f"{subject} {error}") from error.__cause__


def nearest(word: str, known: Iterable[str]) -> str | None:
    by_folded = {name.casefold(): name for name in known}
    near = get_close_matches(word.casefold()[:200], by_folded, n=1)
    return by_folded[near[0]] if near else None


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return " Did you mean `x`?" for the known name nearest to `word`, or "" if none is near."""
    return "" if (name := nearest(word, known)) is None else f" Did you mean `{name}`?"


def respelling(word: str, known: Iterable[str]) -> str:
    """A `suggestion` for the name of a method, which is made only for a slip of the hand.

    The name that is merely nearest is often another method, as `sqrt` is to `square`.
    """
    return suggestion(word, [name for name in known if _is_slip(word[:200], name)])


def _is_slip(word: str, name: str) -> bool:
    word, name = (re.sub(r"[\W_]", "", text.casefold()) for text in (word, name))
    if word == name or word[:1] != name[:1] or re.search(r"\d", word + name):
        return word == name
    short, long = sorted([word, name], key=len)
    for at in range(len(long)):
        before, here, after = long[:at], long[at], long[at + 1 :]
        is_swapped = short == before + after[:1] + here + after[1:]
        is_doubled = len(short) > 3 and short == before + after and after[:1] == here
        is_mistyped = len(short) > 4 and short in (
            before + after,
            before + short[at : at + 1] + after,
        )
        if is_swapped or is_doubled or is_mistyped:
            return True
    return False


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items as prose, "a, b and c", cutting a long list short."""
    words = [str(item) for item in items]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def counted(number: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
