"""The further runs of the whole procedure from which two published intervals get their variance."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from nestreport.errors import StudyError, blaming, counted
from nestreport.spec import limits
from nestreport.spec.study import StudySpec
from nestreport.splits.all_rows import AllRows
from nestreport.splits.dealing import renumbered
from nestreport.splits.folds import GroupKFold, KFold
from nestreport.splits.rows import RowSet, Split
from nestreport.splits.scheme import Request, Scheme, each_block_held_out, refuse_too_many

MOST_SPLITS = 20_000


class Scored(NamedTuple):
    """Some or all of the test rows of the fit at that place among the replicates' splits."""

    split: Split
    place: int


Pair = tuple[list[Scored], list[Scored]]  # two sets of folds whose scores are compared


class Replicates(NamedTuple):
    splits: list[Split]
    pairs: list[Pair]
    searches: list[list[Split]]  # each split's inner ones; [] if none is tuned


def check_method(study: StudySpec, outer: Scheme, splits: list[Split]) -> None:
    method, other = study.confidence_method, 'confidence_method = "auto"'
    if method != "auto" and isinstance(outer, AllRows):
        raise StudyError(f"allows for refitting, but nothing is fitted here. Use {other}.")
    if method == "corrected_t" and len(splits) < 2:
        raise StudyError(f"needs several outer splits, but there is one. Use folds, or {other}.")
    if method != "bates":
        return
    wanted = GroupKFold if study.group else KFold
    if not isinstance(outer, wanted) or outer.folds < 3:
        raise StudyError(
            f"needs the outer scheme `{wanted().scheme}`, with 3 folds or more. Use that, or"
            ' confidence_method = "conservative_z".'
        )


def replicates_of(
    study: StudySpec, outer: Scheme, inner: Scheme | None, request: Request
) -> Replicates:
    """`inner` is None if nothing is tuned."""
    found = Replicates([], [], [])
    for repeat in range(study.confidence_repeats or 0):
        name = f"{study.confidence_method} {repeat}"
        own = replace(request, name=name, stream=request.stream.child(name))
        with blaming("There, the outer scheme"):
            if study.confidence_method == "bates":
                _add_nested_folds(found, outer, own)
            else:
                first, second = (_added(found, outer.make(half)) for half in _halves(own))
                found.pairs.append((first, second))
            refuse_too_many(len(found.splits), MOST_SPLITS)
    if not inner:
        return found
    for place, split in enumerate(found.splits):
        name = f"{study.confidence_method} inner {place}"
        own = Request(request.layout, split.train, name, request.stream.child(name))
        with blaming(f"There the inner scheme, given {counted(split.train.size, 'row')},"):
            found.searches.append(inner.make(own))
            refuse_too_many(len(found.searches[0]) * len(found.splits), limits.SPLITS)
    return found


def _added(found: Replicates, splits: list[Split]) -> list[Scored]:
    start = len(found.splits)
    found.splits.extend(splits)
    return [Scored(split, place) for place, split in enumerate(splits, start)]


def _halves(request: Request) -> Iterator[Request]:
    """Unstratified, or the halves would hide how much the event rate varies between samples."""
    rows, groups = request.rows.rows(), request.layout.groups
    units = renumbered(groups.codes[rows] if groups else rows)
    half_of_unit = request.stream.permutation(int(units.max()) + 1) % 2
    partition = request.partition(rows, half_of_unit[units])
    for half in (0, 1):
        name, stream = f"{request.name} half {half}", request.stream.child(half)
        yield Request(request.layout, RowSet(partition, (half,)), name, stream)


def _add_nested_folds(found: Replicates, outer: Scheme, request: Request) -> None:
    """Each fold, beside a cross-validation of the others. A fit without two serves both."""
    scheme = outer.model_copy(update={"stratify": False, "repeats": 1})
    partition = scheme.make(request)[0].test.partition
    folds, groups = partition.whole().blocks, request.layout.groups
    for rows in map(partition.rows_of, folds):
        if len(np.unique(groups.codes[rows] if groups else rows)) < 2:
            raise StudyError(
                f"needs two or more {'groups' if groups else 'rows'} in each fold. Use fewer folds."
            )
    inner: dict[int, list[Scored]] = {fold: [] for fold in folds}
    for both in combinations(folds, 2):
        train = RowSet(partition, tuple(fold for fold in folds if fold not in both))
        [(_, place)] = _added(found, [Split(train, RowSet(partition, both))])
        for aside, tested in (both, both[::-1]):
            split = Split(train, RowSet(partition, (tested,)), fold=len(inner[aside]))
            inner[aside].append(Scored(split, place))
    held = _added(found, each_block_held_out(partition))
    found.pairs.extend((inner[fold], [one]) for fold, one in zip(folds, held, strict=True))
