"""What an extension builds on, and `register`, which adds it. See docs/architecture.md."""

from os import PathLike
from pathlib import Path
from typing import Any

from nestreport import registry, words
from nestreport.errors import FitError, StudyError
from nestreport.families import catalogue  # noqa: F401 (takes the built-in names first)
from nestreport.families.base import Coding, Family
from nestreport.families.target import Target
from nestreport.metrics.measure import Average, Measure
from nestreport.metrics.outcomes import Outcomes
from nestreport.models.base import Features, Fit, Learner, Training
from nestreport.models.catalogue import keys_for
from nestreport.spec.models import ModelSpec
from nestreport.words import say

__all__ = [
    "Average",
    "Coding",
    "Family",
    "Features",
    "Fit",
    "FitError",
    "Learner",
    "Measure",
    "ModelSpec",
    "Outcomes",
    "Target",
    "Training",
    "say",
]


def register(
    name: str, *parts: Any, version: str = "", templates: str | PathLike[str] | None = None
) -> None:
    """Add families, learners, kinds of model and measures.

    Args:
        name: The extension's name, which a run that uses it records. Registering it again replaces
            its parts.
        *parts: Measures, and subclasses of `Family`, `Learner` and `ModelSpec`.
        version: Recorded with the name.
        templates: A folder with the extension's sentences in `text/`.

    Examples:
        >>> cubic = extend.Average(
        ...     name="cubic", label="cubed error", numerator=lambda y, p: abs(y.observed - p) ** 3
        ... )
        >>> nr.register("cubic_errors", cubic, version="1")
        >>> data = pd.DataFrame({"x": range(40), "y": [2 * k + k % 3 for k in range(40)]})
        >>> nr.Study("y ~ x", loss="cubic").run(data).record.extensions
        {'cubic_errors': '1'}
    """
    folder = None if templates is None else Path(templates).resolve()
    if folder and not folder.is_dir():
        raise StudyError(f"The templates of `{name}` should be a folder, but {folder} is none.")
    registry.add({key: part for part in parts for key in _keys(part)}, (name, version))
    if folder:
        words.add_folder(folder)


def _keys(part: Any) -> list[registry.Key]:
    if isinstance(part, Measure):
        return [("measure", part.name)]
    kind = part if isinstance(part, type) else object
    if issubclass(kind, Family) and "name" in vars(kind):
        return [("family", kind.name)]
    if issubclass(kind, Learner) and kind.types:
        return keys_for(kind.types, kind.families)
    if issubclass(kind, ModelSpec) and not kind.model_fields["type"].is_required():
        return [("model", kind.model_fields["type"].default)]
    raise StudyError(
        f"{part!r:.80} cannot be registered. Give a measure, or a subclass: of Family with a "
        "`name`, of Learner with its `types`, or of ModelSpec with a default `type`."
    )
