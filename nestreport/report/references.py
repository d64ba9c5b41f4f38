"""The works that a report can cite."""

import tomllib
from functools import cache
from typing import Any

from nestreport.report.template import packaged

Entry = dict[str, Any]


@cache
def bibliography() -> dict[str, Entry]:
    return tomllib.loads(packaged("references.toml").read_text("utf-8"))


def _known(keys: tuple[Any, ...]) -> dict[str, Entry]:
    """A record from a later version may cite what this one lacks; that is left uncited."""
    flat = (key for part in keys for key in (part if isinstance(part, list) else [part]))
    return {key: bibliography()[key] for key in flat if key in bibliography()}


class Citations:
    """The works cited so far."""

    def __init__(self) -> None:
        self.keys: dict[str, Entry] = {}

    def always(self, *keys: Any) -> str:
        """Such as " (Varma and Simon 2006)", or "" for nothing."""
        self.keys |= _known(keys)
        cited = []
        for entry in _known(keys).values():
            names = [author.partition(",")[0] for author in entry["author"]]
            who = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
            cited.append(f"{who} {entry['year']}")
        return f" ({'; '.join(cited)})" if cited else ""

    def once(self, *keys: Any) -> str:
        return self.always([key for key in _known(keys) if key not in self.keys])

    def formatted(self) -> list[str]:
        lines = []
        for entry in self.keys.values():
            names = [
                author.replace(",", "").replace(". ", "").rstrip(".") for author in entry["author"]
            ]
            who = ", ".join([*names[:3], "et al."] if len(names) > 6 else names)
            where = entry.get("journal") or entry.get("booktitle") or entry["publisher"]
            if "volume" in entry:
                where += f" {entry['volume']}: {entry['pages']}"
            doi = f" doi:{entry['doi']}" if "doi" in entry else ""
            lines.append(f"{who} ({entry['year']}). {entry['title']}. {where}.{doi}")
        return sorted(lines, key=str.casefold)

    def bibtex(self) -> str:
        entries = []
        for key, entry in sorted(self.keys.items()):
            kind = (
                "article"
                if "journal" in entry
                else "inproceedings"
                if "booktitle" in entry
                else "book"
            )
            # The inner braces keep a title's capitals.
            fields = {
                **entry,
                "author": " and ".join(entry["author"]),
                "title": f"{{{entry['title']}}}",
            }
            lines = (f"  {name} = {{{value}}}".replace("–", "--") for name, value in fields.items())
            entries.append(f"@{kind}{{{key},\n" + ",\n".join(lines) + "\n}\n")
        return "\n".join(entries)
