"""Reading new rows so that their cells mean what the development data's did."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np

from nestreport.data import Reading, Wanted, read_table
from nestreport.data.labels import NUMBER
from nestreport.data.numbers import Mark
from nestreport.data.request import option, toml
from nestreport.data.table import Table
from nestreport.errors import DataError
from nestreport.formula import Lag
from nestreport.formula.rowwise import renamed
from nestreport.record.files import damaged
from nestreport.record.model import StoredModel
from nestreport.spec.read import ReadOptions
from nestreport.spec.study import StudySpec


@dataclass(frozen=True, eq=False)
class NewData:
    study: StudySpec
    stored: StoredModel
    decimal: Mark  # of the development file
    options: dict[str, Any]  # `[read]` keys for the new files

    def read(self, source: Any, also: Sequence[str], labels: Sequence[str]) -> Reading:
        """Read new data as the development data were: a label stays one if it looks numeric."""
        study, kinds = self.study, self.stored.kinds
        labels = [*labels, *(name for name, kind in kinds.items() if kind == "label")]
        types = {name: "label" for name in labels if name != study.time} | study.read.types
        # Where the header or the sheet was belongs to the old file; what cells mean carries over.
        carried = {key: getattr(study.read, key) for key in ("missing", "dates", "decimal", "case")}
        if not isinstance(study.read.missing, list):  # "NA" is a label where a frame had it as one
            known = [name for name, texts in self._known_labels.items() if "NA" in texts]
            carried["missing"] = {name: [] for name in known} | (study.read.missing or {}) or None
        options = ReadOptions.from_mapping(
            carried | self.options | {"types": types | self.options.get("types", {})}
        )
        groups = [study.group] if study.group else []
        time = study.time if study.time in [*kinds, *also] else None
        wanted = Wanted([*kinds, *also], False, groups, time, self.decimal)
        reading = read_table(source, options, wanted)
        if options.decimal and "decimal" not in self.options:
            _refuse_other_mark(source, options, wanted, reading.table)
        return replace(reading, table=self._matched(reading.table))

    @cached_property
    def _known_labels(self) -> dict[str, list[str]]:
        """The labels that the model was fitted to, by column of the data."""
        stored = self.stored
        lagged = {Lag(*lag).name: lag[0] for lag in stored.lags}
        known: dict[str, list[str]] = {}
        try:
            effects = (stored.fit or {}).get("effects", [])
            for design in stored.design.get("full", stored.design), *(e["design"] for e in effects):
                for name, labels in design["labels"].items():
                    known.setdefault(lagged.get(name, name), []).extend(map(str, labels))
        except (LookupError, TypeError, AttributeError) as error:
            raise damaged("The stored model", f"{error!r:.200}") from error
        return known

    def _matched(self, table: Table) -> Table:
        """Keep another spelling of a known label from passing for a new one."""
        case = self.options.get("case", self.study.read.case)
        columns = {}
        for name, known in self._known_labels.items():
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
                    raise DataError(
                        f"{doubt} Set {option('case', 'merge')} if they are one label, or "
                        f"{option('case', 'keep')} if two."
                    )
            if merged:
                columns[name] = renamed(column.values, [merged.get(x, x) for x in column.levels])
        return table.with_columns(columns)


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
    """What is left of a label without its letter case, outer spaces or way of writing a number."""
    return Decimal(label) if NUMBER.fullmatch(label) else label.strip().casefold()
