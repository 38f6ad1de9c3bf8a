"""Specs as the text that the editor shows."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import yaml
from pydantic import BaseModel

from accgap.shared.errors import AccgapError
from accgap.shared.spec.experiment import EXAMPLES, Spec
from accgap.shared.views import DatasetView

MOST_FAULTS = 20


@dataclass(frozen=True)
class Fault:
    field: str
    message: str
    line: int | None


def examples() -> dict[str, str]:
    shipped = sorted(
        (file for file in files("accgap.examples").iterdir() if file.name.endswith(".yaml")), key=str
    )
    return {"starter": _yaml(EXAMPLES[0])} | {
        file.name.removesuffix(".yaml"): file.read_text("utf-8") for file in shipped
    }


def study_of(dataset: DatasetView) -> str:
    """A first spec for an upload."""
    source = {"dataset": dataset.id}
    if dataset.kind == "corpus":
        return _yaml(EXAMPLES[0] | {"name": dataset.name, "domains": {"text": {"corpus": source}}})
    domains = {
        name or "text": {"texts": source | ({"domain": name} if name else {})} for name in dataset.domains()
    }
    return _yaml({"name": dataset.name, "domains": domains})


def spec_yaml(spec: Spec) -> str:
    """A resolved spec without its defaults. Submitting it names the same jobs."""
    document = spec.model_dump(mode="json", exclude_defaults=True)
    for name, domain in spec.domains.items():
        _keep_differences(document["domains"][name], "text", domain.text, spec.text)
    for name, generator in spec.generators.items():
        _keep_differences(document["generators"][name], "sampling", generator.sampling, spec.sampling)
    return _yaml(document)


def faults(error: AccgapError, text: str) -> list[Fault]:
    if not error.faults:
        mark = getattr(error.__context__, "problem_mark", None)  # where YAML's parser gave up
        return [Fault("", error.message, mark and mark.line + 1)]
    root = yaml.compose(text, yaml.SafeLoader)
    return [Fault(field, message, _line(root, field)) for field, message in error.faults[:MOST_FAULTS]]


def _keep_differences(section: dict[str, Any], key: str, override: BaseModel | None, base: BaseModel) -> None:
    """An override's default is the spec's own value, not the field's."""
    section.pop(key, None)
    if differences := {name: value for name, value in override or () if value != getattr(base, name)}:
        section[key] = differences


def _yaml(document: dict[str, Any]) -> str:
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)


def _line(node: yaml.Node | None, field: str) -> int | None:
    """The line of as much of the field as the text has. Names may hold dots, so the longest one goes first."""
    for name, start, child in sorted(_children(node), key=lambda found: -len(found[0])):
        if f"{field}.".startswith(f"{name}."):
            return _line(child, field[len(name) + 1 :]) or start.start_mark.line + 1
    return None


def _children(node: yaml.Node | None) -> list[tuple[str, yaml.Node, yaml.Node]]:
    if isinstance(node, yaml.MappingNode):
        return [(str(key.value), key, value) for key, value in node.value]
    items = node.value if isinstance(node, yaml.SequenceNode) else []
    return [(str(index), item, item) for index, item in enumerate(items)]
