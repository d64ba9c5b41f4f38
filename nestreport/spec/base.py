"""What every part of a study shares: strict validation, with errors a user can act on."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from nestreport.errors import StudyError, listing, respelling, suggestion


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


class _UnknownKeyError(ValueError):
    def __init__(self, key: object, known: list[str]) -> None:
        self.key = str(key)
        self.hint = suggestion(self.key, known) or f" The keys are {listing(known, 40)}."


_KINDS = {
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "dict_type": "a table of `name = value` (in Python, a dict)",
    "float_type": "a number",
    "int_type": "a whole number",
    "list_type": "a list, in square brackets",
    "string_type": "text, in quotes",
}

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
            raise StudyError(_explain(cls, error, keys)) from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, keys: Any) -> Any:
        if isinstance(keys, dict) and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in keys:
                if key not in known:
                    raise _UnknownKeyError(key, known)
        return keys

    @classmethod
    def _home_of(cls, key: str, *, nested: bool) -> str:
        """A sentence on where a key belongs that is unknown here, or in a part of this."""
        return ""

    def __repr_args__(self) -> list[tuple[str | None, Any]]:
        given = self.model_fields_set - {"type", "scheme"}
        return [(name, value) for name, value in super().__repr_args__() if name in given]


def _explain(root: type[Spec], error: ValidationError, keys: Any) -> str:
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
        elif isinstance(unknown := context.get("error"), _UnknownKeyError):
            home = root._home_of(unknown.key, nested=bool(path))
            text = f"has an unknown key `{unknown.key}`.{f' {home}' if home else unknown.hint}"
        elif fault["type"] == "value_error":
            text = str(context["error"])
        elif fault["type"] == "union_tag_not_found":
            text = f"needs a {context['discriminator'].replace(chr(39), '`')} key"
        else:
            if fault["type"] == "union_tag_invalid":
                path.append(context["discriminator"].strip("'"))
            text = _wrong_value(fault, in_model=path[:1] == ["models"])
        subject = f"`{'.'.join(path)}`" if path else error.title.removesuffix("Spec")
        lines.setdefault(subject, f"{subject} {text}{'' if text[-1] in '.?' else '.'}")
    return "\n".join(list(lines.values())[:10])


def _wrong_value(fault: Mapping[str, Any], *, in_model: bool) -> str:
    context = fault.get("ctx", {})
    got, hint = context.get("tag", fault["input"]), ""
    rule = fault["msg"].partition(" ")[2] if " should " in fault["msg"] else "is not valid"
    if expected := context.get("expected_tags") or context.get("expected"):
        expected = expected.replace(", 'custom'", "")  # a record's name for the user's splitter
        rule = f"should be one of {expected}"
        hint = respelling(got, expected.split("'")[1::2]) if isinstance(got, str) else ""
    elif kind := _KINDS.get(fault["type"]):
        rule = f"should be {kind}"
        if in_model and isinstance(got, list) and "number" in kind:
            hint = " Values to choose among go in the model's `grid`."
    if getattr(got, "ndim", 0):
        hint = " Give a column's name, and not its values." * (fault["type"] == "string_type")
        return f"{rule}, not {type(got).__name__}.{hint}"
    return f"{rule}, not {got!r:.60}.{hint}"
