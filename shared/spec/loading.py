"""From YAML or JSON to a spec, with errors that name their field."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from accgap.shared.errors import InputError, TooLargeError

MAX_SPEC_BYTES = 256 * 1024
MAX_DEPTH = 20
MAX_VALUES = 50_000
TOO_DEEP = f"the spec is nested more than {MAX_DEPTH} levels deep; no valid spec is"

Model = TypeVar("Model", bound=BaseModel)


class InvalidFieldsError(InputError):
    """Every fault that validation found, by field."""

    def __init__(self, errors: Iterable[Mapping[str, Any]]) -> None:
        self.faults = [(_field(error), error["msg"].removeprefix("Value error, ")) for error in errors]
        super().__init__("; ".join(f"{field}: {fault}" if field else fault for field, fault in self.faults))


def validate(model: type[Model], values: object) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise InvalidFieldsError(error.errors()) from None


def parse_document(content: bytes, *, is_json: bool) -> dict[str, Any]:
    if len(content) > MAX_SPEC_BYTES:
        raise TooLargeError(f"a spec may have at most {MAX_SPEC_BYTES // 1024} KiB; upload texts as a data set")
    try:
        document = json.loads(content, object_pairs_hook=_mapping) if is_json else _parse_yaml(content)
    except RecursionError:
        raise TooLargeError(TOO_DEEP) from None
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"this is not valid {'JSON' if is_json else 'YAML'}: {error}") from None
    if not isinstance(document, dict):
        raise InputError("expected a mapping of keys to values, such as a spec's `domains` and `generators`")
    return document


def _field(error: Mapping[str, Any]) -> str:
    unknown = [error["ctx"]["key"]] if error["type"] == "unknown_key" else []
    return ".".join(str(part) for part in [*error["loc"], *unknown])


def _mapping(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Both parsers would let the last of two equal keys win, silently dropping a generator."""
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        key.encode()  # half a surrogate pair could not even be named in an error
        if key in mapping:
            raise InputError(f"the key `{key}` is given twice in one mapping; rename or remove one")
        mapping[key] = value
    return mapping


def _parse_yaml(content: bytes) -> Any:
    _check_nodes(yaml.compose(content, yaml.SafeLoader))
    try:
        return yaml.safe_load(content)
    except (LookupError, AttributeError):
        raise ValueError("a value does not fit its `!!` tag; remove the tag") from None


def _check_nodes(root: yaml.Node | None) -> None:
    """Follows aliases, with which a few lines can stand for billions of values."""
    pending = [(root, 0)]
    seen = 0
    while pending:
        node, depth = pending.pop()
        seen += 1
        if depth > MAX_DEPTH:
            raise TooLargeError(TOO_DEEP)
        if seen > MAX_VALUES:
            raise TooLargeError(f"the spec expands to more than {MAX_VALUES:,} values; use fewer aliases")
        if isinstance(node, yaml.MappingNode):
            _mapping((key.value, value) for key, value in node.value if isinstance(key, yaml.ScalarNode))
            pending.extend((child, depth + 1) for pair in node.value for child in pair)
        elif isinstance(node, yaml.SequenceNode):
            pending.extend((child, depth + 1) for child in node.value)
