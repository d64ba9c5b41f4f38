"""Which columns are imputed together, and what cannot be imputed at all."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from nestreport.data.table import Mask, Table
from nestreport.errors import DataError, StudyError, counted, listing
from nestreport.models.imputation import Scope
from nestreport.models.model import Model
from nestreport.planning.rows import missing_counts
from nestreport.planning.sample import missing_cells
from nestreport.spec import limits
from nestreport.spec.study import StudySpec
from nestreport.splits.rows import RowSet
from nestreport.splits.structure import Ranges

IMPUTATIONS = 10


def with_imputation_defaults(study: StudySpec) -> StudySpec:
    if study.missing != "multiple":
        return study
    keys = {
        "imputations": study.imputations or IMPUTATIONS,
        "impute_with_response": study.impute_with_response is not False,
    }
    return study.model_copy(update=keys)


def _takes_fills(model: Model) -> bool:
    return model.learner.is_fitted and not model.learner.raw_columns


def sharing_imputations(models: Sequence[Model], table: Table, used: Mask) -> list[Model]:
    """Under `missing = "multiple"`, these models get one set of chained equations."""
    every = [terms for model in models if _takes_fills(model) for terms in model.terms]
    if not every or models[0].learner.study.missing != "multiple":
        return list(models)
    scope = Scope.of(every, table)
    others = [
        x for one in every for x in one.columns if x not in {*scope.imputed, *one.may_be_missing}
    ]
    if missing := missing_cells(table, others, used):
        raise DataError(
            f"Values are missing that multiple imputation cannot supply: {missing_counts(missing)}."
            " It imputes no offset, no grouping of random effects, and no column of more than "
            f"{limits.IMPUTED_LABELS} labels. Fill them in, or remove those rows."
        )
    if (width := scope.width(table)) > limits.IMPUTED_COLUMNS:
        raise StudyError(
            f'missing = "multiple" would regress each of {width:,} columns on the others, past the '
            f'limit of {limits.IMPUTED_COLUMNS}. Use fewer predictors, or missing = "impute".'
        )
    for name in missing_cells(table, scope.imputed, used):
        if (size := scope.width(table, [name]) * width) > limits.CLASS_COEFFICIENTS:
            raise StudyError(
                f"Imputing the labels of `{name}` would take {size:,} coefficients, past the limit "
                f"of {limits.CLASS_COEFFICIENTS:,}. Merge its rare labels, or use fewer predictors."
            )
    return [
        replace(model, scope=scope)
        if _takes_fills(model) and any({*one.columns} & {*scope.imputed} for one in model.terms)
        else model
        for model in models
    ]


def check_observed(names: Iterable[str], table: Table, training: Sequence[RowSet]) -> None:
    """Refuse a column that is to be imputed from a training set in which it has no value."""
    for name in names:
        is_known = Ranges(1.0 * ~np.isnan(table[name].values))
        if empty := [rows for rows in training if not is_known(rows)[1]]:
            raise DataError(
                f"`{name}` has no observed value in {counted(len(empty), 'training set')}, so it "
                f"cannot be imputed there; the first has rows {listing(empty[0].rows() + 1, 3)}. "
                "Leave it out of the formula, or split so that every training set holds some of it."
            )
