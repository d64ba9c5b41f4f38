"""An organisation's `reword` table, applied to the words of a template and never to its code."""

import re
from collections.abc import Callable, Iterable

_CODE = r"\{#.*?#\}|\{\{.*?\}\}|\{%.*?%\}|</?\w[^<>]*>"
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')
_IS_PROSE = re.compile(r"^[A-Z][a-z]|\w \w")  # and not a key


class Rewording(dict[str, str]):
    """Whole words as a template has them, wherever it breaks its lines → their replacement."""

    def apply(self, source: str) -> str:
        return self._replaced(source, self.__getitem__) if self else source

    def unused(self, sources: Iterable[str]) -> list[str]:
        used: dict[str, str] = {}
        for source in sources:
            self._replaced(source, lambda old: used.setdefault(old, ""))
        return [old for old in self if old not in used]

    def _replaced(self, source: str, new: Callable[[str], str]) -> str:
        """In one pass, so that no new wording is itself reworded."""
        olds = sorted(filter(str.strip, self), key=len, reverse=True)
        words = "|".join(map(_pattern, olds)) or "(?!)"

        def quoted(found: re.Match[str]) -> str:
            return new(olds[(found.lastindex or 1) - 1]).replace("\\", "\\\\").replace('"', '\\"')

        def string(found: re.Match[str]) -> str:
            return (
                f'"{re.sub(words, quoted, found[1])}"' if _IS_PROSE.search(found[1]) else found[0]
            )

        def piece(found: re.Match[str]) -> str:
            if found.lastindex:
                return new(olds[found.lastindex - 1])
            return _STRING.sub(string, found[0]) if found[0][:2] in ("{{", "{%") else found[0]

        return re.sub(f"{words}|{_CODE}", piece, source, flags=re.DOTALL)


def _pattern(old: str) -> str:
    loose = r"\s+".join(map(re.escape, old.split()))
    return rf"(?!(?<=\w)\w)({loose})(?!(?<=\w)\w)"
