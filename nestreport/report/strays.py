"""What Jinja would pass over in silence in an organisation's folder."""

from collections.abc import Iterator
from pathlib import Path

from jinja2 import Environment, TemplateSyntaxError, nodes

from nestreport.errors import suggestion

_TEX_SYNTAX = ("<%", "%>", "<<", ">>", "<#", "#>")
_TEMPLATE_SUFFIXES = (".j2", ".jinja", ".jinja2", ".html", ".txt")


def _parsed(file: Path) -> nodes.Template:
    jinja = Environment(*_TEX_SYNTAX if file.name.endswith(".tex.j2") else ())
    return jinja.parse(file.read_text("utf-8-sig", errors="replace"))


def _prints(node: nodes.Node) -> bool:
    parts = node.nodes if isinstance(node, nodes.Output) else []
    return any(not isinstance(one, nodes.TemplateData) or one.data.strip() for one in parts)


def _lost_by_extending(name: str, own: nodes.Template, roots: list[Path]) -> Iterator[str]:
    """A template that extends another shows nothing but its versions of that one's blocks."""
    if not (extends := own.find(nodes.Extends)):
        return
    parent = str(getattr(extends.template, "value", "")).removeprefix("nestreport/")
    for file in [root / parent for root in roots if (root / parent).is_file()][-1:]:
        known = {block.name for block in _parsed(file).find_all(nodes.Block)}
        for node in own.body:
            if isinstance(node, nodes.Block) and node.name not in known:
                hint = suggestion(node.name, known)
                yield f"{name} has the block `{node.name}`, which {parent} lacks.{hint}"
            elif _prints(node) and node.lineno >= extends.lineno:
                yield f"{name} has text outside its blocks, near line {node.lineno}. Move it in."


def strays(folder: Path, roots: list[Path]) -> Iterator[str]:
    """`roots` are the folders of our templates and the extensions', ours last."""
    found = [*folder.glob("*.j2"), *folder.glob("sections/**/*"), *folder.glob("text/**/*")]
    files = {
        file.relative_to(folder).as_posix(): file
        for file in sorted(found)
        if file.is_file() and file.suffix in _TEMPLATE_SUFFIXES and file.name[0] != "."
    }
    try:
        trees = {name: _parsed(file) for name, file in files.items()}
    except TemplateSyntaxError:
        return  # rendering says where
    used = {str(one.value) for tree in trees.values() for one in tree.find_all(nodes.Const)}
    used |= {file.relative_to(root).as_posix() for root in roots for file in root.rglob("*.j2")}
    for name, file in files.items():
        is_checked_elsewhere = file.parent == folder / "sections" or name.startswith("text/")
        if name not in used and not (is_checked_elsewhere and file.suffix == ".j2"):
            yield f"Nothing reads {name}.{suggestion(name, used)}"
        yield from _lost_by_extending(name, trees[name], roots)
