"""What the learners for other libraries' models share: parameters that only they know."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, TypeVar

from nestreport.errors import MissingCodeError, StudyError, listing
from nestreport.models.base import Learner
from nestreport.spec.estimator import LibraryModel
from nestreport.spec.models import Params
from nestreport.spec.study import StudySpec

L = TypeVar("L", bound=LibraryModel)


def _spelled(value: Any) -> str:
    if isinstance(value, dict) and "class" in value:
        given = (f"{key}={_spelled(one)}" for key, one in value.items() if key != "class")
        return f"{value['class']}({', '.join(given)})"
    return str(value)


class LibraryLearner(Learner[L]):
    tunable: tuple[str, ...] = ("screen", "pca", "missing_indicators")  # our own parameters

    def __init__(self, spec: L, study: StudySpec) -> None:
        super().__init__(spec, study)
        self.classifies = self.family.must_vary == "classes"
        if self.family.must_vary == "events":
            raise StudyError(f'cannot fit a survival response with `type = "{spec.type}"`.')
        self._require_code()
        if code := [*filter(None, [spec.code]), *spec.objects]:
            self.custom_code = f"the estimator {listing(code, 50)}"

    @abstractmethod
    def own_parameters(self) -> list[str]:
        """The library's."""

    def parameters(self) -> dict[str, bool]:
        ours = {name: given for name, given in super().parameters().items() if name in self.tunable}
        return {
            name: name in (self.spec.model_extra or {}) for name in self.own_parameters()
        } | ours

    def point(self, values: Params) -> L:
        """It holds only the tuned parameters, whose names may be those of our own keys."""
        ours = {name: values.get(name, getattr(self.spec, name)) for name in self.tunable}
        point = self.spec.from_mapping({"code": "a grid point", **ours})
        if (extra := point.model_extra) is not None:
            extra.update({name: value for name, value in values.items() if name not in ours})
        return point

    def values_of(self, point: L) -> Params:
        """The library's parameters, with each Python object in the place of its text."""
        objects = self.spec.objects
        return {
            name: objects.get(value, value) if isinstance(value, str) else value
            for name, value in (point.model_extra or {}).items()
        }

    def _require_code(self) -> None:
        spec = self.spec
        absent = [text for text, value in spec.objects.items() if value is None]
        if spec.estimator is None and spec.class_name is None:
            absent.append(str(spec.code))
        if absent:
            raise MissingCodeError(
                f"needs your own code, {listing(absent)}. Run the study from Python with it."
            )

    @staticmethod
    def spelled(values: Mapping[str, Any]) -> dict[str, str]:
        return {name: _spelled(value) for name, value in values.items()}
