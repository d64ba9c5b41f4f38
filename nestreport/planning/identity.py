"""What tells one study of some data from another: its settings, values and software."""

import platform
from functools import cache
from importlib.metadata import version
from pathlib import PurePath
from typing import Any

from nestreport import registry
from nestreport.data.fingerprint import coding, fingerprints
from nestreport.models.catalogue import keys_for
from nestreport.models.imports import installed_version
from nestreport.planning.plan import Plan
from nestreport.planning.prepare import Problem
from nestreport.record.descriptions import DataInfo
from nestreport.record.files import digest
from nestreport.record.identity import run_id
from nestreport.spec.metric import Metric
from nestreport.spec.study import StudySpec


def data_info(problem: Problem) -> DataInfo:
    reading = problem.reading
    columns = fingerprints(reading.table, list(problem.roles))
    return DataInfo(
        source=reading.source,
        notes=list(reading.notes),
        decimal=reading.decimal,
        columns=columns,
        coding={name: coding(reading.table[name]) for name in columns},
        fingerprint=digest(columns),
        dot=problem.dot,
        labels={k: text for k, text in reading.table.variable_labels.items() if k in columns},
    )


def custom_code(plan: Plan) -> list[str]:
    study = plan.study
    code = [f"the formula function {name}" for name in study.functions]
    code += [
        f"the measure {one.name}"
        for one in [study.loss, *(study.metrics or [])]
        if isinstance(one, Metric)
    ]
    schemes = [study.outer, *([study.inner] if plan.searches else [])]
    code += [f"the splitter {one.name}" for one in schemes if one and one.scheme == "custom"]
    code += [model.learner.custom_code for model in plan.all_models if model.learner.custom_code]
    return list(dict.fromkeys(code))


def extensions(plan: Plan) -> dict[str, str]:
    family, models = str(plan.study.family), plan.all_models
    kinds = tuple(model.spec.type for model in models)
    parts = [("family", family), *keys_for(kinds, (family, ""))]
    return registry.versions([*parts, *(("measure", name) for name in plan.problem.measures)])


def study_keys(study: StudySpec) -> dict[str, Any]:
    """The study as plain data. Of the data's path it keeps the name, and not the user's folders."""
    return study.model_dump(mode="json", by_alias=True) | {
        "data": study.data and PurePath(study.data).name
    }


def possible_run_ids(plan: Plan) -> list[str]:
    """Before fitting it is not known whether a benchmark on trial will be kept."""
    data = data_info(plan.problem)
    return [run_id(study_keys(study), data) for study in (plan.study, plan.with_trial_kept)]


@cache
def _own_version() -> str:
    return version("nestreport")  # which searches the whole path


def versions(plan: Plan | None = None) -> dict[str, str]:
    """Of what every run uses, and of what this plan's models use."""
    models = plan.all_models if plan else []
    libraries = ["numpy", "scipy", "pandas", "patsy"]
    libraries += sorted({name for model in models for name in model.learner.libraries})
    ours = {"nestreport": _own_version(), "python": platform.python_version()}
    return ours | {name: found for name in libraries if (found := installed_version(name))}
