"""What a user declares."""

from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from typing import Any, Self

from pydantic import field_validator

from nestreport.collector import collector_paused
from nestreport.errors import StudyError
from nestreport.evaluation.checkpoints import checkpoints
from nestreport.evaluation.progress import progress_bar
from nestreport.evaluation.run import evaluate
from nestreport.planning.identity import possible_run_ids
from nestreport.planning.outline import Outline
from nestreport.planning.plan import Plan, make_plan
from nestreport.planning.prepare import prepare, read_data
from nestreport.record.evidence import Audit
from nestreport.record.folder import Destination
from nestreport.result import Result
from nestreport.spec.paths import user_path
from nestreport.spec.study import StudySpec
from nestreport.spec.toml import read_toml
from nestreport.splits.catalogue import scheme_for
from nestreport.verify.audit import FOLDS, audit_plan
from nestreport.verify.lock import Lock


class Study(StudySpec):
    """A response, candidate models and two split schemes: all that a nested estimate needs.

    Args:
        formula: The response and the default right side, in R's notation.
        **keys: The [keys of a study file](study.md#keys), by name.

    Examples:
        >>> data = pd.DataFrame({"x": range(40), "y": [k * k + k % 3 for k in range(40)]})
        >>> models = {"curve": nr.GLM("~ poly(x, {degree})", grid={"degree": [1, 2]})}
        >>> study = nr.Study("y ~ x", models=models, outer=nr.KFold(4))
    """

    @field_validator("outer", "inner")
    @classmethod
    def _with_behaviour(cls, scheme: Any) -> Any:
        return scheme and scheme_for(scheme)

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> Self:
        """Read a study file.

        Args:
            path: A TOML file. Its `data` is a path relative to it.

        Returns:
            The study, which honours a lock beside the file.

        Examples:
            >>> with open("study.toml", "w") as file:
            ...     print('formula = "y ~ x"', 'group = "site"', sep="\\n", file=file)
            >>> nr.Study.from_toml("study.toml").group
            'site'
        """
        path = user_path(path)
        keys = read_toml(path)
        if isinstance(keys.get("data"), str):
            keys["data"] = str(path.parent / user_path(keys["data"]))
        study = cls.from_mapping(keys)
        vars(study)["_file"] = path.absolute()  # no key: copies keep it, and equality ignores it
        return study

    def plan(self, data: Any = None) -> Outline:
        """Make and check every split, and count the fits, without fitting anything.

        Args:
            data: A DataFrame or a file, which is never modified. By default, the study's `data`.

        Returns:
            An outline. `.folds` describes the outer folds, `.inner_folds(k)` the inner folds of
            one, `.splits()` gives row positions and `.fits` the numbers of fits.

        Examples:
            >>> study.plan(data).folds["n_test"].tolist()
            [10, 10, 10, 10]
        """
        return Outline(self._plan(data))

    def run(
        self,
        data: Any = None,
        *,
        jobs: int | None = None,
        out: str | PathLike[str] | None = None,
        overwrite: bool = False,
        audit: bool = False,
    ) -> Result:
        """Run both loops, and fit the final model.

        Args:
            data: A DataFrame or a file, which is never modified. By default, the study's `data`.
            jobs: The number of processes, or −1 for one a core. By default 1, unless
                `joblib.parallel_config` says otherwise. No result depends on it.
            out: A folder to save the run in. The same call resumes it if it is stopped.
            overwrite: Replace a different run in `out`.
            audit: Put the outcome of `Study.audit` into the record.

        Returns:
            The finished study.

        Examples:
            >>> study.run(data).record.final.params
            {'degree': 2}
        """
        plan, lock = self._plan(data), self._lock()
        destination = None if out is None else Destination(user_path(out), overwrite)
        status = lock.status(plan) if lock else None
        if lock:
            lock.require_log()
        with destination.claim(possible_run_ids(plan)) if destination else nullcontext():
            audited = audit_plan(plan, jobs) if audit else None
            with checkpoints(plan, destination) as saved, progress_bar() as progress:
                evaluation = evaluate(plan, jobs, saved, progress)
            result = Result(replace(evaluation, audit=audited, lock=status))
            if destination:
                result._save(destination)
        if lock:
            lock.add_to_log(result.record)
        return result

    def audit(self, data: Any = None, *, folds: int = FOLDS, jobs: int | None = None) -> Audit:
        """Look for leakage: no choice or prediction may move when held-out rows change.

        Args:
            data: A DataFrame or a file, which is never modified. By default, the study's `data`.
            folds: How many outer folds to test.
            jobs: As for `run`.

        Returns:
            The verdict as `.passed`, a sentence for each test in `.findings`, and `.blind_spots`.

        Examples:
            >>> study.audit(data, folds=1).passed
            True
        """
        if folds < 1:
            raise StudyError(f"An audit needs at least one fold, not {folds}.")
        return audit_plan(self._plan(data), jobs, folds)

    def _lock(self) -> Lock | None:
        """The lock beside the study's file, if it came from one and that is locked."""
        file = vars(self).get("_file")
        return Lock(file) if file and Lock(file).path.exists() else None

    def _plan(self, data: Any) -> Plan:
        if data is None and self.data is None:
            raise StudyError(
                "The study has no data. Give a DataFrame or a file, or set `data` in the study"
                " file."
            )
        implied = lock.implied_keys() if (lock := self._lock()) else {}
        unset = {key: value for key, value in implied.items() if getattr(self, key) is None}
        study = self.model_copy(update=unset)
        with collector_paused():  # thousands of columns make many objects
            return make_plan(prepare(study, read_data(self, self.data if data is None else data)))
