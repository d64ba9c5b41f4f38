"""MkDocs hooks for pages that are also read in the repository."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files


def on_files(files: Files, config: MkDocsConfig) -> None:
    """The README is the site's first page."""
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    content = readme.replace("](docs/", "](").replace('src="docs/', 'src="')
    files.append(File.generated(config, "index.md", content=content))


def on_page_markdown(markdown: str, **_: object) -> str:
    """The site holds no source files, so a link to one becomes its path."""
    return re.sub(r"\[[^]]+\]\(\.\./((?:examples|templates|tests)[^)]*)\)", r"`\1`", markdown)
