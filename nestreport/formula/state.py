"""What was learned, as plain data; and the way back, for new rows that may be typed differently."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from nestreport.data.table import Column, Kind, Table
from nestreport.errors import DataError, RecordError, suggestion
from nestreport.formula.expression import Expr, Functions
from nestreport.formula.formula import Formula
from nestreport.formula.rowwise import as_labels, recoded, renamed
from nestreport.formula.source import Source
from nestreport.formula.syntax import read_sides
from nestreport.formula.terms import Terms
from nestreport.formula.training import Evidence, Training
from nestreport.spec import limits

_NOUNS = {"number": "numbers", "logical": "TRUE or FALSE", "date": "dates", "label": "text"}


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class _Factor(_Strict):
    levels: list[str] = Field(min_length=1)  # lists, since JSON objects need not keep their order
    counts: list[Annotated[int, Field(gt=0, lt=2**53)]]


class _State(_Strict):
    formula: str = Field(max_length=10 * limits.FORMULA_CHARACTERS)  # its dot is written out
    kinds: dict[str, Kind]
    labels: dict[str, list[str]]  # of each text column
    imputed: dict[str, float | str] | None
    factors: dict[str, _Factor]
    transforms: dict[str, dict[str, list[float]]]
    indicators: list[str]
    evidence: dict[str, list[list[Annotated[float, Field(ge=0)]]]] = {}  # events, then non-events
    zones: dict[str, str] = {}  # so that a quoted date is the same instant for new data


def write_state(terms: Terms, training: Training, indicators: tuple[str, ...]) -> dict[str, Any]:
    def fill(leaf: Expr) -> float | str:
        value = training.fill(leaf.detail)
        return training.source.table[leaf.detail].text(value) if leaf.kind == "label" else value

    leaves, needed = terms.leaves, terms.needed
    counts = {expr.text: training.counts(expr) for expr in terms.factors}
    return _State(
        formula=terms.text,
        kinds=terms.kinds,
        labels={x.detail: training.column_levels(x.detail) for x in leaves if x.kind == "label"},
        imputed={x.detail: fill(x) for x in needed if not x.lag} if training.impute else None,
        factors={k: _Factor(levels=list(n), counts=list(n.values())) for k, n in counts.items()},
        transforms={expr.text: training.parameters(expr) for expr in terms.transforms},
        indicators=list(indicators),
        zones=terms.zones,
        evidence={expr.text: list(training.evidence(expr)) for expr in terms.evidence},
    ).model_dump(exclude_defaults=True)


class _Stored(Training):
    """A training set of which only the lessons are left."""

    error = DataError

    def __init__(self, source: Source, state: _State) -> None:
        super().__init__(source, np.empty(0, np.intp), impute=state.imputed is not None)
        self._column_levels, self._parameters = state.labels, state.transforms
        self._evidence = {text: Evidence(*sums) for text, sums in state.evidence.items()}
        for text, factor in state.factors.items():
            self._counts[text] = dict(zip(factor.levels, factor.counts, strict=True))
        for name, fill in (state.imputed or {}).items():
            self._stand_ins[name] = (
                state.labels[name].index(fill) if isinstance(fill, str) else fill
            )

    def column_levels(self, name: str) -> list[str]:
        return self._column_levels[name]


def read_state(
    stored: Mapping[str, Any], table: Table, functions: Functions
) -> tuple[Terms, Training, tuple[str, ...]]:
    damaged = "The stored model's formula state is damaged ({}). Run the study again."
    try:
        state = _State.model_validate(stored)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise RecordError(damaged.format(f"at `{place[:80]}`")) from None
    text = f"~ {state.formula}"
    headers = {
        name: Column(kind, np.empty(0), zone=state.zones.get(name, ""))
        for name, kind in state.kinds.items()
    }
    terms = Formula(text, None, read_sides(text)[1]).terms(Table(headers, 0), (), {}, functions)
    if not _is_consistent(state, terms):
        raise RecordError(damaged.format("it does not match its formula"))
    columns = {
        x.detail: conformed(x.detail, x.kind, table, state.labels.get(x.detail, []))
        for x in terms.leaves
    }
    source = Source(Table(columns, table.n_rows), functions)
    return terms, _Stored(source, state), tuple(state.indicators)


def _is_consistent(state: _State, terms: Terms) -> bool:
    def can_fill(leaf: Expr, fill: float | str) -> bool:
        if leaf.kind == "label":
            return fill in state.labels[leaf.detail]
        return fill in (0, 1) if leaf.kind == "logical" else isinstance(fill, float)

    unlagged = {leaf.detail: leaf for leaf in terms.needed if not leaf.lag}
    return (
        state.labels.keys() == {leaf.detail for leaf in terms.leaves if leaf.kind == "label"}
        and all(len(set(labels)) == len(labels) for labels in state.labels.values())
        and state.factors.keys() == {expr.text for expr in terms.factors}
        and all(
            len(set(f.levels)) == len(f.levels) == len(f.counts) for f in state.factors.values()
        )
        and state.transforms.keys() == {expr.text for expr in terms.transforms}
        and all(expr.detail.accepts(state.transforms[expr.text]) for expr in terms.transforms)
        and {text: [len(one) for one in sums if any(one)] for text, sums in state.evidence.items()}
        == {x.text: [len(state.factors[x.args[0].text].levels)] * 2 for x in terms.evidence}
        and set(state.indicators) <= unlagged.keys()
        and (state.imputed is None or state.imputed.keys() == unlagged.keys())
        and all(can_fill(unlagged[name], fill) for name, fill in (state.imputed or {}).items())
    )


def conformed(name: str, kind: Kind, table: Table, levels: list[str]) -> Column:
    """Give a column of new data the type that it had in training."""
    if name not in table:
        raise DataError(f"The new data have no column `{name}`.{suggestion(name, table)}")
    column = table[name]
    if kind == "label":
        labels = column if column.kind == "label" else _respelled(name, column, levels)
        return recoded(labels, dict.fromkeys([*levels, *labels.levels]))
    if column.kind != kind:
        known = column.values[~np.isnan(column.values)]
        is_binary = {column.kind, kind} == {"number", "logical"} and np.isin(known, (0, 1)).all()
        if len(known) and not is_binary:
            raise DataError(
                f"`{name}` held {_NOUNS[kind]} when the model was fitted, but holds "
                f"{_NOUNS[column.kind]} in the new data. Give it the same type."
            )
    return Column(kind, column.values, (), column.zone, column.offsets)


def _respelled(name: str, column: Column, levels: list[str]) -> Column:
    """Match values to levels that a file with few rows lost the spelling of, as 7 for 007."""
    spellings: dict[str, list[str]] = {}
    for level in levels:
        read_as = level.upper()
        with suppress(ValueError):
            read_as = Column("number", column.values).text(float(level))
        spellings.setdefault(read_as, []).append(level)
    labels = as_labels(column)
    matches = [spellings.get(label, [label]) for label in labels.levels]
    for first, *others in matches:
        if others:
            raise DataError(
                f"A value of `{name}` in the new data could be the level `{first}` or "
                f"`{others[0]}`. Supply the column as text."
            )
    return renamed(labels.values, [match[0] for match in matches])
