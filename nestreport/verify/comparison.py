"""A stored run against a fresh one, stage by stage, so that the first difference is the cause."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from nestreport.errors import counted
from nestreport.record.public import public_record
from nestreport.record.rendering import READS_UNUSED_COLUMNS
from nestreport.record.schema import Record, Run
from nestreport.verify.corrections import CORRECTIONS, FILLED_SINCE
from nestreport.verify.differences import ABSENT, Difference, Tolerance, shown
from nestreport.verify.format_1 import called_given_learned, came_later, judged
from nestreport.verify.verdict import MismatchError, Stage, UndecidedError, Verification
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
    "baseline.json": "predictions",
}
# The rerun's input, or facts about the machine, the file and the past, which no rerun can give.
_NOT_RESULTS: dict[str, Any] = {
    **dict.fromkeys(["study", "run_id", "versions", "hashes", "lock", "first_format"], True),
    "data": {"source", "notes", "decimal", "coding", "labels"},
}


def _results(record: Record, **options: Any) -> dict[str, Any]:
    keys = record.model_dump(mode="json", exclude=_NOT_RESULTS, **options)
    return keys | {"checks": {check["code"]: check for check in keys["checks"]}}


def _is_text(difference: Difference, messages: dict[str, Any]) -> bool:
    """Whether the rerun has a message there, or a list of them, or the works that one cites."""
    if difference.is_within(["interval_methods.*.references"]):
        return True
    found = difference.found_in(messages)
    found = found[0] if isinstance(found, list) and found else found
    return isinstance(found, dict) and found.keys() == {"code", "facts"}


class Comparison:
    """Each method raises `MismatchError`, or adds what agreed to `found`."""

    def __init__(self, stored: Run, fresh: Run, found: Verification, source: str) -> None:
        self.stored, self.fresh, self.found, self.source = stored, fresh, found, source
        self.format_1 = stored.record.first_format == 1
        self._unclear: list[Difference] = []
        scale = min(abs(fresh.record.estimate.value or 1), 1)
        self.tolerance = Tolerance(found.tolerance, floor=scale / 1000)

    def everything(self) -> None:
        """From a folder, value by value. A PDF has no tables, so there by hash and aggregate."""
        new, from_folder = self.fresh.record, bool(self.stored.tables)
        self._unless_alike("rows", (one for one in self._differences if one.path[0] == "rows"))
        self._tables("rows", exact=["rows"])
        self.found.compared.append(f"the {counted(new.rows.used, 'row')} used")
        self._tables("splits", exact=["blocks", "splits"])
        self.found.compared.append("every split")
        self._tables("inner scores")
        if not from_folder:
            tuning = (one for one in self._differences if one.path[0] == "tuning")
            self._unless_alike("inner scores", (one for one in tuning if one.path[-1] != "wins"))
        if new.tuning:
            self.found.compared.append("every inner score" if from_folder else "the tuning summary")
        self.choices()
        if from_folder:
            self._tables("predictions")
            model = self.tolerance.differences(self.stored.model, self.fresh.model, "model.json")
            held = (one for one in model if not (self.format_1 and one.old is ABSENT))
            self._unless_alike("predictions", held)
            for key in ("benchmarks", "inputs") if self.stored.baseline else ():
                pair = self.stored.baseline.get(key), self.fresh.baseline[key]
                self._unless_alike(
                    "predictions", self.tolerance.differences(*pair, "baseline.json", key)
                )
            self.found.compared += ["every prediction", "the final model"]
        else:
            self._hashed_tables()
        self.figures()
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

    def figures(self) -> None:
        self._unless_alike("reported figures", self._differences)
        if self._unclear:
            raise UndecidedError(
                f"{self._unclear[0].sentence(self.source)} That may be an earlier version's "
                "wording, or an edit. Run the study again, and use its new report."
            )

    @cached_property
    def _differences(self) -> list[Difference]:
        """In whatever the record holds, so that a fact added to it is compared from the start."""
        stored, fresh = self.stored.record, self.fresh.record
        if self.fresh.tables and not self.stored.tables:
            fresh = Record.model_validate(public_record(fresh))
        context = WHOLE_SENTENCES if self.format_1 else None
        old, new = (_results(record, context=context) for record in (stored, fresh))
        found = list(self.tolerance.differences(old, new))
        unused = [one for one in found if one.path[:2] == ("checks", READS_UNUSED_COLUMNS)]
        if unused and READS_UNUSED_COLUMNS in old["checks"]:
            found = [one for one in found if one not in unused]
            self.found.not_compared.append(
                f"the check `{READS_UNUSED_COLUMNS}`, which differs, as it may, since it also "
                "reads columns that the study does not use"
            )
        return self._held_against_format_1(found, fresh) if self.format_1 else found

    def _held_against_format_1(self, found: list[Difference], fresh: Record) -> list[Difference]:
        record, added, reworded = self.stored.record, [], []
        held: list[Difference] = []
        stated, messages = _results(record, exclude_defaults=True), _results(fresh)
        for one in found:
            later = came_later(one.path) and one.found_in(stated) is ABSENT
            verdict = judged(one, self.tolerance) if _is_text(one, messages) else "false"
            verdict = "reworded" if called_given_learned(one) else verdict
            reaching = [x for x in CORRECTIONS if one.is_within(x.facts) and x.applies(record)]
            if later or (not one.old and one.is_within(FILLED_SINCE)):
                added.append(one)
            elif verdict == "reworded":
                reworded.append(one)
            elif reaching:
                self.found.corrections += {x.name for x in reaching} - {*self.found.corrections}
            else:
                (self._unclear if verdict == "unclear" else held).append(one)
        for some, noun, why in (
            (added, "fact", "that the run's version did not record"),
            (reworded, "sentence", "that its version worded otherwise"),
        ):
            if some:
                text = f"{counted(len(some), noun)} {why}, the first at {some[0].place}"
                self.found.not_compared.append(text)
        return held

    def _unless_alike(self, stage: Stage, differences: Iterable[Difference]) -> None:
        for difference in differences:
            raise MismatchError(stage, difference.sentence(self.source))

    def _tables(self, stage: Stage, exact: Iterable[str] = ()) -> None:
        """`exact` names hashes of whole numbers, which are the same on every machine."""
        for name, table in self.fresh.tables.items():
            if self.stored.tables and STAGE_OF_FILE[f"{name}.csv"] == stage:
                if (stored := self.stored.tables.get(name)) is None:
                    raise MismatchError(stage, f"The record lists no {name}.csv.")
                table = table.filter(items=list(stored)) if self.format_1 else table
                if cause := self.tolerance.table_difference(name, stored, table):
                    raise MismatchError(stage, cause)
        for name in exact:
            old, new = (run.record.hashes[name] for run in (self.stored, self.fresh))
            self._unless_alike(stage, self.tolerance.differences(old, new, "hashes", name))

    def _hashed_tables(self) -> None:
        old, new = self.stored.record.hashes, self.fresh.record.hashes
        subjects = {
            "development": "single outcomes",
            "inner_scores": "single inner scores",
            "tuning": "each search's scores",
            "predictions": "single predictions",
            "model_predictions": "each model's own predictions",
            "model": "the final model's coefficients",
            "baseline": "the benchmarks' final fits",
        }
        for name in (name for name in subjects if name in new and name in old):
            if old.get(name) == new[name]:
                self.found.compared.append(f"{subjects[name]}, by their hash")
            else:
                self.found.not_compared.append(
                    f"{subjects[name]} (the PDF holds only their hash, which differs, as it would "
                    "for a change in the last digit)"
                )
