"""What a section's template can read."""

import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from jinja2 import Undefined
from markupsafe import Markup

from nestreport.errors import NestreportError, ReportError
from nestreport.record.base import AUTOMATIC
from nestreport.record.public import SMALLEST
from nestreport.record.schema import Record
from nestreport.report import columns
from nestreport.report.jinja import each, phrases
from nestreport.report.markup import plain
from nestreport.report.source import Source
from nestreport.report.table import Column
from nestreport.report.template import outline
from nestreport.words import using
from nestreport.words.names import labelled


@contextmanager
def wording(source: Source, *, raw_names: bool = False) -> Iterator[None]:
    """Use the organisation's and the author's words, and say where a template fails."""
    template = source.template
    names = {} if raw_names else source.labels
    with (
        using(template.folder, template.reword.apply if template.reword else None),
        labelled(names),
    ):
        try:
            yield
        except NestreportError:
            raise
        except Exception as error:  # a template can fail as any Python expression can
            if not template.folder:
                raise
            frames = traceback.extract_tb(error.__traceback__)
            places = [
                f"{f.filename}, line {f.lineno}: " for f in frames if f.filename[-3:] == ".j2"
            ]
            raise ReportError(
                f"The template in {template.folder} cannot be rendered: "
                f"{''.join(places[-1:])}{error}."
            ) from None


def _thresholds(record: Record) -> Iterator[dict[str, Any]]:
    """Each acceptance threshold, and whether the estimate and its whole interval meet it."""
    for name, threshold in record.study.get("acceptance", {}).items():
        estimate, info = record.metrics[name], record.measure_info[name]
        sign, worst = (1, estimate.lower) if info.higher_is_better else (-1, estimate.upper)
        met = {
            key: None if value is None else sign * value >= sign * threshold
            for key, value in (("met", estimate.value), ("interval_met", worst))
        }
        yield {"estimate": estimate, "info": info, "threshold": threshold, **met}


def _classes_or_causes(study: dict[str, Any]) -> list[str]:
    causes = [study["event"], *study["competing"]] if study.get("competing") else []
    return [str(one) for one in study["levels"] or causes]


def _totals(source: Source) -> dict[str, int]:
    """How many results there were, before those of small groups were withheld."""
    whole, found = source.complete, source.complete.diagnostics
    return {
        "groups": len(found.by_group),
        "periods": len(found.by_period),
        "subgroups": sum(map(len, found.by_subgroup.values())),
        "coefficients": len(whole.final.coefficients),
        "equation": whole.final.equation is not None,
        "losses": sum(fold.loss is not None for fold in whole.outer_folds),
        "folds_withheld": whole.outer_folds != source.record.outer_folds,
    }


def _statements(source: Source) -> dict[str, dict[str, Any]]:
    """Those of a dropped section move to the last, so that none is lost."""
    kept = source.template.outline
    return {
        key: {
            "section": section if section in kept else kept[-1],
            "label": plain(Markup(source.template.reword.apply(label))),
            "text": source.said(key) and re.split(r"\n\s*\n", source.said(key)),
        }
        for section, labels in outline()["statements"].items()
        for key, label in labels.items()
    }


def _unprinted(rows: list[Any], /, *names: str, **paths: str) -> list[Column]:
    """Columns for `result.tables()` alone: attributes of each row, under their names or others."""

    def values(path: str) -> list[Any]:
        past_the_end = Undefined if path[-1].isdigit() else ()
        return [None if isinstance(one, past_the_end) else one for one in each(rows, path)]

    keyed = {name: name for name in names} | paths
    return [Column(key, None, values(path)) for key, path in keyed.items()]


def context(source: Source, held: list[list[Column]]) -> dict[str, Any]:
    """Columns are added to `held`, and a tag stands for them in the template's text."""

    def holding(make: Callable[..., list[Column]]) -> Callable[..., Markup]:
        def tag(*given: Any, **named: Any) -> Markup:
            held.append(make(*given, **named))
            return Markup(f'<columns n="{len(held) - 1}"></columns>')

        return tag

    record, template = source.record, source.template
    makers = (columns.column, columns.labels, columns.texts, columns.counts, columns.numbers)
    found = {
        "record": record,
        **{key: getattr(record, key) for key in ("study", "outcome", "protocol", "estimate")},
        "measure": record.measure_info[record.estimate.measure],
        "tuned": len(record.candidates) > 1 and source.about is None,
        "fixed": len(record.candidates) == 1
        and not record.model_info[record.final.model].is_fitted,
        "external": record.study["outer"]["scheme"] == "all_rows",
        "warnings": [check for check in record.checks if check.status == "warning"],
        "thresholds": list(_thresholds(record)),
        "automatic": AUTOMATIC,
        "assessments": source.assessments,
        "assessment": None if source.about is None else source.assessments[source.about],
        "position": source.about,
        "developed": source.complete.metrics,
        "totals": _totals(source),
        "smallest": SMALLEST,
        "document": source.document.model_dump(),
        "classes_or_causes": _classes_or_causes(record.study),
        "labelled": source.labels,
        "said": lambda key: source.said(key),
        "statements": _statements(source),
        "sections": template.outline,
        "parts": template.parts if source.about is None else frozenset(),
        "crosswalks": template.crosswalks,
        "asked_as_superseded": template.asked_as_superseded,
        **{make.__name__: holding(make) for make in makers},
        "intervals": holding(partial(columns.intervals, record.estimate.confidence)),
        "unprinted": holding(_unprinted),
    }
    found["words"] = phrases("report", "words", found)
    if source.about is not None:
        return found | {"assessed": phrases("assessed", "assessed", found)}
    latest = context(source.assessed(), held)["assessed"] if source.assessments else None
    return found | {"assessed": latest}
