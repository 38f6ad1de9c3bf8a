"""The JSON Schema of a spec as a user writes it, for editors."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from accgap.client.local_spec import upload_keys
from accgap.shared.importing.upload import ImportOptions
from accgap.shared.spec.domains import Corpus, Texts
from accgap.shared.spec.experiment import Spec

PATH = {"type": "string", "description": "A file or a folder to upload, starting from the spec's folder."}
SOURCES: dict[type[Corpus | Texts], tuple[str, ...]] = {
    Corpus: ("path", "dataset", "hub", "preset"),
    Texts: ("path", "dataset"),
}


def spec_schema() -> dict[str, Any]:
    schema = Spec.model_json_schema()
    options = ImportOptions.model_json_schema()["properties"]
    options["human_label"]["anyOf"].append({"type": ["number", "boolean"]})
    for model, sources in SOURCES.items():
        section = schema["$defs"][model.__name__]
        section["properties"] |= {"path": PATH} | {key: options[key] for key in sorted(upload_keys(model))}
        section["required"] = []
        section["anyOf"] = [{"required": [source]} for source in sources]
    return {"$schema": GenerateJsonSchema.schema_dialect, **schema}
