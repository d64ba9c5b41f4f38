"""Write the JSON Schemas in docs/schemas/."""

import json
import re
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from nestreport.record.assessment import Assessment
from nestreport.record.schema import Record
from nestreport.spec.study import StudySpec

FOLDER = Path(__file__).parents[2] / "docs" / "schemas"
BOUNDS = {"ge": "minimum", "le": "maximum", "gt": "exclusiveMinimum", "lt": "exclusiveMaximum"}


class AsWritten(GenerateJsonSchema):
    """A schema of files, which hold no functions and may use the spellings that TOML allows."""

    def callable_schema(self, schema):
        return {"type": "null"}

    def field_title_should_be_set(self, schema):
        return False

    def generate(self, schema, mode="validation"):
        text = json.dumps(super().generate(schema, mode))
        for ours, standard in BOUNDS.items():  # pydantic leaves these unmapped behind a validator
            text = text.replace(f'"{ours}":', f'"{standard}":')
        return {"$schema": self.schema_dialect, **json.loads(text)}


def schemas():
    kinds = {"study": StudySpec, "record": Record, "assessment": Assessment}
    found = {
        name: kind.model_json_schema(schema_generator=AsWritten) for name, kind in kinds.items()
    }
    for schema in found.values():
        for part in [schema, *schema["$defs"].values()]:
            if "description" in part:  # without the arguments and examples in Python
                part["description"] = re.split(r"\n\n(?:Args:|Examples:|>>>)", part["description"])[
                    0
                ]
    _allow_shorthands(found["study"])
    return found


def _allow_shorthands(study):
    """What the study's validators convert before they check it."""
    names = study["properties"]["outer"]["anyOf"][0]["discriminator"]["mapping"]
    for key in ("outer", "inner"):
        study["properties"][key]["anyOf"].append({"enum": sorted(names)})
    for statement in study["$defs"]["Document"]["properties"].values():
        if "maxLength" in statement.get("anyOf", [{}])[0]:
            statement["anyOf"] += [
                {"type": "number"},
                {"type": "array", "items": {"type": "string"}},
            ]


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, schema in schemas().items():
        text = json.dumps(schema, indent=1, ensure_ascii=False)
        (FOLDER / f"{name}.json").write_text(f"{text}\n", encoding="utf-8")
