"""A stored run against a fresh one, stage by stage, so that the first difference is the cause."""

from typing import Any

from nestreport.errors import counted
from nestreport.record.public import public_record
from nestreport.record.schema import Record, Run
from nestreport.verify.corrections import CORRECTIONS, FILLED_SINCE
from nestreport.verify.differences import ABSENT, Difference, Tolerance, shown
from nestreport.verify.verdict import MismatchError, Stage, Verification
from nestreport.words.message import WHOLE_SENTENCES

STAGE_OF_FILE: dict[str, Stage] = {
    "development.csv": "rows",
    "blocks.csv": "splits",
    "splits.csv": "splits",
    "inner_scores.csv": "inner scores",
    "tuning.csv": "inner scores",
    "predictions.csv": "predictions",
    "model_predictions.csv": "predictions",
    "model.json": "predictions",
}
# The rerun's input, or facts about the machine, the file and the past, which no rerun can give.
_NOT_RESULTS: dict[str, Any] = {
    **dict.fromkeys(["study", "run_id", "versions", "hashes", "lock", "first_format"], True),
    "data": {"source", "notes", "decimal", "coding"},
}
_READS_UNUSED_COLUMNS = "hidden_groups"


def _results(record: Record, **options: Any) -> dict[str, Any]:
    keys = record.model_dump(mode="json", exclude=_NOT_RESULTS, **options)
    return keys | {"checks": {check["code"]: check for check in keys["checks"]}}


def _tuning(record: Record) -> list[dict[str, Any]]:
    return [one.model_dump(exclude={"wins"}) for one in record.tuning]


class Comparison:
    """Each method raises `MismatchError`, or adds what agreed to `found`."""

    def __init__(
        self, stored: Run, fresh: Run, found: Verification, source: str, *, format_1: bool = False
    ) -> None:
        self.format_1 = format_1
        self.stored, self.fresh, self.found, self.source = stored, fresh, found, source
        scale = min(abs(fresh.record.estimate.value or 1), 1)
        self.tolerance = Tolerance(found.tolerance, floor=scale / 1000)

    def everything(self) -> None:
        """From a folder, value by value. A PDF has no tables, so there by hash and aggregate."""
        old, new, from_folder = self.stored.record, self.fresh.record, bool(self.stored.tables)
        self._part("rows", old.rows.model_dump(), new.rows.model_dump(), "rows")
        self._tables("rows", exact=["rows"])
        self.found.compared.append(f"the {counted(new.rows.used, 'row')} used")
        self._tables("splits", exact=["blocks", "splits"])
        self.found.compared.append("every split")
        if from_folder:
            self._tables("inner scores")
        else:
            self._part("inner scores", _tuning(old), _tuning(new), "tuning")
        if new.tuning:
            self.found.compared.append("every inner score" if from_folder else "the tuning summary")
        self.choices()
        if from_folder:
            self._tables("predictions")
            self._part("predictions", self.stored.model, self.fresh.model, "model.json")
            self.found.compared += ["every prediction", "the final model"]
            self.figures(new)
        else:
            self.figures(Record.model_validate(public_record(new)))
            self._hashed_tables()
        self.found.compared.append("every figure in the record")

    def choices(self) -> None:
        old, new = self.stored.record, self.fresh.record
        names = [f"Outer fold {one.fold} of repeat {one.repeat}" for one in new.outer_folds]
        choices = zip([*old.outer_folds, old.final], [*new.outer_folds, new.final], strict=False)
        for name, pair in zip([*names, "The final selection"], choices, strict=False):
            then, now = ([one.model, one.params] for one in pair)
            # To scikit-learn, 1 is one column and 1.0 is all of them.
            old_types, new_types = ({k: type(v) for k, v in one.params.items()} for one in pair)
            if old_types != new_types or any(self.tolerance.differences(then, now)):
                raise MismatchError(
                    "choices",
                    f"{name} is recorded as choosing `{then[0]}` {shown(then[1])}, but "
                    f"{self.source} `{now[0]}` {shown(now[1])}.",
                )
        if new.tuning:
            self.found.compared.append("every choice")

    def figures(self, fresh: Record) -> None:
        """Whatever the record holds, so that a figure added to it is compared from the start."""
        context = WHOLE_SENTENCES if self.stored.record.first_format == 1 else None
        old = _results(self.stored.record, exclude_unset=True, context=context)
        revised: list[Difference] = []
        unused_columns_differ = False
        for difference in self.tolerance.differences(old, _results(fresh, context=context)):
            is_revision = difference.is_wording or difference.old is ABSENT
            if difference.path[:2] == ("checks", _READS_UNUSED_COLUMNS):
                unused_columns_differ = True
            elif self.format_1 and not difference.old and difference.is_within(FILLED_SINCE):
                revised.append(difference)
            elif self.format_1 and (names := self._corrections(difference)):
                self.found.corrections += [
                    one for one in names if one not in self.found.corrections
                ]
            elif is_revision and "nestreport" in self.found.versions:
                revised.append(difference)
            else:
                raise MismatchError("reported figures", difference.sentence(self.source))
        if unused_columns_differ:
            self.found.not_compared.append(
                f"the check `{_READS_UNUSED_COLUMNS}`, which differs, as it may, since it also "
                "reads columns that the study does not use"
            )
        if revised:
            self.found.not_compared.append(
                f"{counted(len(revised), 'item')} that this version of nestreport adds or words "
                f"otherwise, the first at {revised[0].place}"
            )

    def _corrections(self, difference: Difference) -> list[str]:
        reaching = (one for one in CORRECTIONS if difference.is_within(one.facts))
        return [one.name for one in reaching if one.applies(self.stored.record)]

    def _part(self, stage: Stage, old: Any, new: Any, name: str) -> None:
        for difference in self.tolerance.differences(old, new, name):
            raise MismatchError(stage, difference.sentence(self.source))

    def _tables(self, stage: Stage, exact: list[str] | None = None) -> None:
        """`exact` names hashes of whole numbers, which are the same on every machine."""
        for name, table in self.fresh.tables.items():
            if self.stored.tables and STAGE_OF_FILE[f"{name}.csv"] == stage:
                if name not in self.stored.tables:
                    raise MismatchError(stage, f"The record lists no {name}.csv.")
                if cause := self.tolerance.table_difference(name, self.stored.tables[name], table):
                    raise MismatchError(stage, cause)
        for name in exact or []:
            hashes = (run.record.hashes[name] for run in (self.stored, self.fresh))
            self._part(stage, next(hashes), next(hashes), f"hashes.{name}")

    def _hashed_tables(self) -> None:
        old, new = self.stored.record.hashes, self.fresh.record.hashes
        subjects = {
            "development": "single outcomes",
            "inner_scores": "single inner scores",
            "tuning": "each search's scores",
            "predictions": "single predictions",
            "model_predictions": "each model's own predictions",
            "model": "the final model's coefficients",
        }
        for name in (name for name in subjects if name in new):
            if old.get(name) == new[name]:
                self.found.compared.append(f"{subjects[name]}, by their hash")
            else:
                self.found.not_compared.append(
                    f"{subjects[name]} (the PDF holds only their hash, which differs, as it would "
                    "for a change in the last digit)"
                )
