"""What every part of a study shares: strict validation, with errors a user can act on."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from nestreport.errors import StudyError, listing, suggestion


def plain(value: Any) -> Any:
    """Turn NumPy values, ranges and tuples into the Python values that TOML would give."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, range):
        if len(value[:1_000_001]) > 1_000_000:
            raise ValueError("has over a million values; list fewer")
        return list(value)
    if isinstance(value, list | tuple):
        return [item.item() if isinstance(item, np.generic) else item for item in value]
    return value


Whole = Annotated[int, Field(strict=True, le=2**63 - 1), BeforeValidator(plain)]
Real = Annotated[float, Field(strict=True, allow_inf_nan=False), BeforeValidator(plain)]
Name = Annotated[str, Field(min_length=1)]
Label = bool | int | float | str  # a value of a column, as the user types it


if TYPE_CHECKING:
    _SpecType = type(BaseModel)
else:

    class _SpecType(type(BaseModel)):
        # Here and not in __init__, which pydantic also calls for nested parts, losing their path.
        def __call__(cls, *first, **keys):
            if len(first) > bool(cls.first_argument) or (first and cls.first_argument in keys):
                raise StudyError(f"Give the arguments of {cls.__name__} after the first by name.")
            return cls.from_mapping({cls.first_argument: first[0], **keys} if first else keys)


class Spec(BaseModel, metaclass=_SpecType):  # type: ignore[metaclass]
    """A frozen part of a study, the same from Python as from TOML."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
    first_argument: ClassVar[str] = ""

    @classmethod
    def from_mapping(cls, keys: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate(keys)
        except ValidationError as error:
            raise StudyError(_explain(error, keys)) from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in keys:
                if key not in known:
                    hint = suggestion(str(key), known) or f" The keys are {listing(known, 40)}."
                    raise ValueError(f"has an unknown key `{key}`.{hint}")
        return keys

    def __repr_args__(self) -> list[tuple[str | None, Any]]:
        given = self.model_fields_set - {"type", "scheme"}
        return [(name, value) for name, value in super().__repr_args__() if name in given]


def _explain(error: ValidationError, keys: Any) -> str:
    """One line for each faulty key, named as the user wrote it."""
    lines: dict[str, str] = {}
    for fault in error.errors(include_url=False):
        # pydantic's location also names union members, which are no keys of the user's.
        path, part = [], keys
        for step in fault["loc"]:
            if isinstance(part, Mapping) and step in part:
                path.append(str(step))
                part = part[step]
        context = fault.get("ctx", {})
        if fault["type"] == "missing":
            path.append(str(fault["loc"][-1]))
            text = "is required"
        elif fault["type"] == "value_error":
            text = str(context["error"])
        elif fault["type"] == "union_tag_not_found":
            text = f"needs a {context['discriminator'].replace(chr(39), '`')} key"
        else:
            expected = context.get("expected_tags") or context.get("expected")
            got = context.get("tag", fault["input"])
            rule = fault["msg"].partition(" ")[2] if " should " in fault["msg"] else "is not valid"
            text = f"{f'should be one of {expected}' if expected else rule}, not {got!r:.60}."
            if expected and isinstance(got, str):
                text += suggestion(got, str(expected).split("'")[1::2])
        subject = f"`{'.'.join(path)}`" if path else error.title.removesuffix("Spec")
        lines.setdefault(subject, f"{subject} {text}{'' if text[-1] in '.?' else '.'}")
    return "\n".join(list(lines.values())[:10])
