"""The response and the weights, as the models and measures take them."""

from typing import NamedTuple

import numpy as np

from nestreport.data.table import Column, Floats, Table
from nestreport.families.catalogue import choose_family
from nestreport.families.reading import miscoded, refuse_rows
from nestreport.formula import Response
from nestreport.metrics.outcomes import Outcomes
from nestreport.spec.study import StudySpec


class Outcome(NamedTuple):
    study: StudySpec  # with its family, and any event or levels, filled in
    values: Outcomes  # for every row; `observed` is NaN where there is no response


def code_outcome(study: StudySpec, response: Response, table: Table) -> Outcome:
    columns = response.evaluate(table, study.functions)
    if np.isnan(columns[0].values).all():
        raise miscoded(
            f"The response `{response.text}` has no values. Check the column and how it is read."
        )
    family = choose_family(study, response, columns[0])
    observed, extra, keys = family.read(response, columns)
    weight = _weights(study, table) * extra.get("trials", 1.0)
    return Outcome(family.study.model_copy(update=keys), Outcomes(observed, weight, dict(extra)))


def numeric_role(table: Table, role: str, name: str) -> Column:
    if table[name].kind not in ("number", "logical"):
        raise miscoded(
            f"`{role}` must name a column of numbers, but `{name}` holds {table[name].kind}s."
        )
    return table[name]


def _weights(study: StudySpec, table: Table) -> Floats:
    if not study.weights:
        return np.ones(table.n_rows)
    column = numeric_role(table, "weights", study.weights)
    rule = f"The weights `{study.weights}` must not be negative"
    refuse_rows(column.values < 0, column, rule, "Correct or remove such rows.")
    return column.values
