"""Jinja's sandbox, for our templates and an organisation's alike."""

from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import ChoiceLoader, FileSystemLoader, PackageLoader, PrefixLoader, StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from nestreport.errors import ReportError
from nestreport.record.public import public_record
from nestreport.report.blocks import Report
from nestreport.report.source import Source


def render(
    name: str,
    report: Report,
    source: Source,
    filters: Mapping[str, Callable[..., Any]],
    values: dict[str, Any],
    **syntax: Any,
) -> str:
    """Render the organisation's file of that name if it has one, else ours.

    Ours is always there to extend, as "nestreport/NAME".
    """
    ours, folder = PackageLoader("nestreport_templates", "."), source.template.folder
    loaders = [PrefixLoader({"nestreport": ours}), FileSystemLoader(folder or []), ours]
    environment = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader(loaders),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        **syntax,
    )
    environment.filters |= {"kind": lambda block: type(block).__name__.lower(), **filters}
    values = {"report": report, "document": source.document.model_dump(), **values}
    if not folder:
        return environment.get_template(name).render(values)
    try:
        page = environment.get_template(name).render(
            values, record=public_record(source.complete, worded=True)
        )
    except Exception as error:  # whatever an organisation's template does wrong
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        raise ReportError(
            f"The template in {folder} cannot be rendered ({type(error).__name__}{line}): {error}"
        ) from None
    rows = next(table.rows for table in report.tables if table.name == "protocol")
    if not all(filters["inline"](fact) in page for _, fact in rows):
        raise ReportError(
            f"The template in {folder} cannot be used: its {name} drops the statement of the "
            f'protocol. Make it extend "nestreport/{name}".'
        )
    return page
