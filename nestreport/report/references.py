"""The works that a report can cite."""

import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any

from nestreport.report.template import packaged

Entry = dict[str, Any]


@cache
def bibliography() -> dict[str, Entry]:
    return tomllib.loads(packaged("references.toml").read_text("utf-8"))


def _known(keys: Iterable[str]) -> dict[str, Entry]:
    """A record from a later version may cite what this one lacks; that is left uncited."""
    return {key: bibliography()[key] for key in keys if key in bibliography()}


def cite(keys: Iterable[str]) -> str:
    """Such as " (Varma and Simon 2006)", or "" for nothing."""
    cited = []
    for entry in _known(keys).values():
        names = [author.partition(",")[0] for author in entry["author"]]
        who = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
        cited.append(f"{who} {entry['year']}")
    return f" ({'; '.join(cited)})" if cited else ""


def with_citation(phrase: str, citation: str) -> str:
    """Put a citation inside the brackets that a phrase ends with, if it has any."""
    return f"{phrase[:-1]}; {citation[2:]}" if citation and phrase[-1] == ")" else phrase + citation


def formatted(keys: Iterable[str]) -> list[str]:
    lines = []
    for entry in _known(keys).values():
        names = [
            author.replace(",", "").replace(". ", "").rstrip(".") for author in entry["author"]
        ]
        who = ", ".join([*names[:3], "et al."] if len(names) > 6 else names)
        where = entry.get("journal") or entry.get("booktitle") or entry["publisher"]
        if "volume" in entry:
            where += f" {entry['volume']}: {entry['pages']}"
        doi = f" doi:{entry['doi']}" if "doi" in entry else ""
        lines.append(f"{who} ({entry['year']}). {entry['title']}. {where}.{doi}")
    return sorted(lines)


def bibtex(keys: Iterable[str]) -> str:
    entries = []
    for key, entry in sorted(_known(keys).items()):
        kind = (
            "article" if "journal" in entry else "inproceedings" if "booktitle" in entry else "book"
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
