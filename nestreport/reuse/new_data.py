"""Reading new rows so that their cells mean what the development data's did."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np

from nestreport.data import Reading, Wanted, read_table
from nestreport.data.infer import ONE_OR_TWO
from nestreport.data.labels import NUMBER, plain
from nestreport.data.request import option, toml
from nestreport.data.table import SEVERAL_ZONES, Column, Table, instants_shown
from nestreport.errors import DataError
from nestreport.formula import Lag
from nestreport.formula.rowwise import renamed
from nestreport.record.descriptions import DataInfo
from nestreport.record.files import damaged
from nestreport.record.model import StoredModel
from nestreport.spec.read import ReadOptions
from nestreport.spec.study import StudySpec
from nestreport.words import Message, say

_CARRIED = ("missing", "flags", "dates", "decimal", "case")


@dataclass(frozen=True, eq=False)
class NewData:
    study: StudySpec
    stored: StoredModel
    developed: Reading | DataInfo
    options: dict[str, Any]  # `[read]` keys for the new files

    def read(
        self, source: Any, also: Sequence[str], labels: Mapping[str, Sequence[str]]
    ) -> Reading:
        """Read new data as the development data were: a label stays one if it looks numeric.

        `labels` names further columns of labels, each with any that it is known to hold.
        """
        study, kinds = self.study, self.stored.kinds
        texts = [*labels, *(name for name, kind in kinds.items() if kind == "label")]
        types = {name: "label" for name in texts if name != study.time} | study.read.types
        # Where the header or the sheet was belongs to the old file; what cells mean carries over.
        carried = {key: getattr(study.read, key) for key in _CARRIED}
        if not isinstance(study.read.missing, list):  # "NA" is a label where a frame had it as one
            known = [name for name, texts in self._known_labels.items() if "NA" in texts]
            carried["missing"] = {name: [] for name in known} | (study.read.missing or {}) or None
        options = ReadOptions.from_mapping(
            carried | self.options | {"types": types | self.options.get("types", {})}
        )
        groups = [study.group] if study.group else []
        time = study.time if study.time in [*kinds, *also] else None
        wanted = Wanted(
            [*kinds, *also],
            False,
            groups,
            time,
            self.developed.decimal,
            earlier_encoding=study.read.encoding,
            earlier_suffix=PurePath(self.developed.source).suffix,
        )
        reading = read_table(source, options, wanted)
        if options.decimal and "decimal" not in self.options:
            _refuse_other_mark(source, options, wanted, reading.table)
        table = self._matched(reading.table, {**labels, **self._known_labels})
        zoned = {
            name: _in_zone(name, table[name], zone)
            for name, zone in self.stored.zones.items()
            if name in table and table[name].kind == "date" and not table[name].zone
        }
        return replace(reading, table=table.with_columns(zoned))

    @cached_property
    def _known_labels(self) -> dict[str, list[str]]:
        """The labels that the model was fitted to, by column of the data."""
        stored = self.stored
        lagged = {Lag(*lag).name: lag[0] for lag in stored.lags}
        known: dict[str, list[str]] = {}
        try:
            fit = stored.fit or {}
            for one in fit["imputer"]["variables"] if "imputer" in fit else []:
                known[one["name"]] = list(map(str, one["labels"]))
            effects = fit.get("fits", [fit])[0].get("effects", [])
            for design in stored.design.get("full", stored.design), *(e["design"] for e in effects):
                for name, labels in design["labels"].items():
                    known.setdefault(lagged.get(name, name), []).extend(map(str, labels))
        except (LookupError, TypeError, AttributeError) as error:
            raise damaged("The stored model", f"{error!r:.200}") from error
        return known

    def _matched(self, table: Table, labels: Mapping[str, Sequence[str]]) -> Table:
        """Keep another spelling of a known label from passing for a new one."""
        case = self.options.get("case", self.study.read.case)
        columns = {}
        for name, known in labels.items():
            if name not in table or (column := table[name]).kind != "label":
                continue
            unknown = set(column.codes()[1]).difference(known)
            alike = {_meaning(label): label for label in known} if unknown else {}
            merged = {}
            for label in sorted(unknown):
                if (twin := alike.get(meaning := _meaning(label))) is None:
                    continue
                doubt = f"`{name}` has {toml(label)}, where the model knows {toml(twin)}."
                if isinstance(meaning, Decimal):
                    if name not in self.options.get("types", {}):
                        raise DataError(
                            f"{doubt} Supply it as text, spelled the same, or set "
                            f"{option('types', {name: 'label'})} if it is another label."
                        )
                elif case == "merge":
                    merged[label] = twin
                elif case != "keep":
                    raise DataError(f"{doubt} {ONE_OR_TWO}")
            if merged:
                columns[name] = renamed(column.values, [merged.get(x, x) for x in column.levels])
        return table.with_columns(columns)


def far_outside(stored: StoredModel, table: Table, names: Iterable[str]) -> Iterator[Message]:
    """The columns that pass an end of their training range by its whole width, or more.

    For positive measurements, such as heights, that width is also taken as a ratio.
    """
    for name in names:
        if name not in stored.ranges or name not in table or table[name].kind == "label":
            continue
        column, (low, high) = table[name], stored.ranges[name]
        is_scale = column.kind == "number" and low > 0 and high < 100 * low
        floor, ceiling = low * low / high if is_scale else 2 * low - high, 2 * high - low
        excess = np.maximum(floor - column.values, column.values - ceiling)
        if (far := excess >= 0 if low < high else excess > 1e-9 * abs(low)).any():
            shown = [low, high, column.values[np.nanargmax(excess)]]
            texts = [column.text(x) if column.kind == "date" else f"{x:.6g}" for x in shown]
            facts = dict(zip(("low", "high", "furthest"), texts, strict=True))
            yield say("new_data.far_outside", column=name, rows=far.sum(), of=len(far), **facts)


def poorly_imputed(stored: StoredModel, new: Table) -> Iterator[Message]:
    """Where multiple imputation has less to go on than it had in validation."""
    if not stored.imputed:
        return
    names = dict.fromkeys([*stored.predictors, *stored.imputed])
    gaps = {name: np.isnan(new[name].values) for name in names if name in new}
    absent = [name for name in stored.imputed if name not in new]
    if absent and any(gaps[name].any() for name in stored.predictors):
        yield say("new_data.imputed_without", columns=absent)
    elif gaps and not stored.lags and (count := int(np.all([*gaps.values()], axis=0).sum())):
        yield say("new_data.wholly_imputed", count=count, rows=new.n_rows)


def _in_zone(name: str, clock: Column, zone: str) -> Column:
    """Take times that name no zone as those of the development data's clocks."""
    if zone == SEVERAL_ZONES:
        raise DataError(
            f"`{name}` had several offsets from UTC in the development data, and has none here. "
            "Write them, as in 2020-01-31T09:00+01:00."
        )
    return Column("date", instants_shown(clock.values, zone), zone=zone)


def _refuse_other_mark(source: Any, options: ReadOptions, wanted: Wanted, table: Table) -> None:
    """Stop where a new file shows another decimal mark than the study gave for the old one."""
    try:
        alone = read_table(source, options.model_copy(update={"decimal": None}), wanted).table
    except DataError:
        return
    for name in wanted.names:
        if name in table and table[name].kind == "number" == alone[name].kind:
            given, shown = table[name], alone[name]
            if (differs := np.abs(given.values - shown.values) > 0).any():
                row = int(differs.argmax())
                raise DataError(
                    f"`{name}` has a value that is {given.text(given.values[row])} under the "
                    f"study's {option('decimal', options.decimal)}, but looks like "
                    f"{shown.text(shown.values[row])} in this file. Give `decimal` with the new "
                    "data."
                )


def _meaning(label: str) -> Decimal | str:
    """What is left of a label without its letter case, punctuation or way of writing a number."""
    return Decimal(label) if NUMBER.fullmatch(label) else plain(label)
