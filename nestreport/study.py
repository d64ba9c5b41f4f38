"""What a user declares."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Any, Self

from pydantic import field_validator

from nestreport.errors import StudyError
from nestreport.evaluation.outline import Outline
from nestreport.evaluation.plan import Plan, make_plan
from nestreport.evaluation.prepare import prepare, read_data
from nestreport.evaluation.progress import progress_bar
from nestreport.evaluation.run import evaluate
from nestreport.result import Result
from nestreport.spec import limits
from nestreport.spec.study import StudySpec
from nestreport.splits.catalogue import scheme_for


class Study(StudySpec):
    """A response, candidate models and two split schemes: all that a nested estimate needs.

    Arguments after the formula are given by name, and are the keys of a study file.

    >>> import nestreport as nr, pandas as pd
    >>> data = pd.DataFrame({"x": range(40), "y": [k * k + k % 3 for k in range(40)]})
    >>> models = {"curve": nr.GLM("~ poly(x, {degree})", grid={"degree": [1, 2]})}
    >>> nr.Study("y ~ x", models=models).run(data).record.final.params
    {'degree': 2}
    """

    @field_validator("outer", "inner")
    @classmethod
    def _with_behaviour(cls, scheme: Any) -> Any:
        return scheme and scheme_for(scheme)

    @classmethod
    def from_toml(cls, path: str | PathLike[str]) -> Self:
        """Read a study file. Its `data` is a path relative to the file."""
        path = Path(path)
        try:
            if path.stat().st_size > limits.STUDY_BYTES:
                raise StudyError(
                    f"{path} is past the limit of {limits.STUDY_BYTES:,} bytes for a study file. Is"
                    " it the data?"
                )
            keys = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise StudyError(f"Cannot read the study file {path}: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise StudyError(
                f"{path} is not valid TOML: {error}. Text needs straight quotes."
            ) from None
        if isinstance(keys.get("data"), str):
            keys["data"] = str(path.parent / keys["data"])
        return cls.from_mapping(keys)

    def plan(self, data: Any = None) -> Outline:
        """Make and check every split, and count the fits, without fitting anything."""
        return Outline(self._plan(data))

    def run(self, data: Any = None, *, jobs: int | None = None) -> Result:
        """Run the study on a DataFrame or a file, which is never modified.

        `jobs` is the number of processes, or −1 for one a core. By default it is 1, unless
        `joblib.parallel_config` says otherwise. No result depends on it.
        """
        plan = self._plan(data)
        with progress_bar() as progress:
            return Result(evaluate(plan, jobs, progress=progress))

    def _plan(self, data: Any) -> Plan:
        if data is None and self.data is None:
            raise StudyError(
                "The study has no data. Give a DataFrame or a file, or set `data` in the study"
                " file."
            )
        return make_plan(prepare(self, read_data(self, self.data if data is None else data)))
