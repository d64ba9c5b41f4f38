"""The author's own statements, which the report prints apart from generated text."""

import datetime
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from nestreport.spec.base import Spec


def _as_text(value: Any) -> Any:
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    # A float must be quoted, since version 1.10 would be printed as 1.1.
    return str(value) if isinstance(value, datetime.date | int) else value


Statement = Annotated[Annotated[str, Field(max_length=20_000)] | None, BeforeValidator(_as_text)]
Label = Annotated[str, Field(pattern=r"\S", max_length=200)]
TemplateName = Literal["paper", "clinical", "model_risk", "SR 11-7"]


class Document(Spec):
    """The `[document]` table. None of it affects a result, so it can change after the run."""

    template: TemplateName | None = None
    paper_size: Literal["A4", "Letter"] = "A4"
    labels: dict[str, Label] = {}  # a column's or a model's name → the words printed for it
    row: Label | None = None  # what one row of the data is, such as "patient"
    rows: Label | None = None  # its plural, unless that adds an s

    authors: Statement = None
    organisation: Statement = None
    date: Statement = None
    version: Statement = None
    status: Statement = None
    model_id: Statement = None
    model_tier: Statement = None
    owner: Statement = None

    purpose: Statement = None
    intended_use: Statement = None
    population: Statement = None
    data_source: Statement = None
    eligibility: Statement = None
    outcome_definition: Statement = None
    predictor_definitions: Statement = None
    sample_size_rationale: Statement = None
    prior_processing: Statement = None
    model_rationale: Statement = None
    metric_rationale: Statement = None
    fairness: Statement = None
    interpretation: Statement = None
    adjustments: Statement = None
    earlier_runs: Statement = None
    limitations: Statement = None
    monitoring: Statement = None
    data_availability: Statement = None
    code_availability: Statement = None
    protocol: Statement = None
    registration: Statement = None
    ethics: Statement = None
    funding: Statement = None
    conflicts: Statement = None
    public_involvement: Statement = None

    prepared_by: Statement = None
    reviewed_by: Statement = None
    approved_by: Statement = None
