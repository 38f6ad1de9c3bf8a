"""`accgap init`: a first spec, and the schema that an editor checks it with."""

import json
import os
import tempfile
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2
import yaml

from accgap.cli import display_data
from accgap.cli.options import require_file
from accgap.cli.terminal import notice
from accgap.client.spec_schema import spec_schema
from accgap.client.transport import without_none
from accgap.shared.errors import InputError
from accgap.shared.importing.summary import DatasetSummary
from accgap.shared.importing.upload import ImportOptions, files_under
from accgap.shared.settings import load_settings
from accgap.shared.spec.domains import DEFAULT_SAMPLES
from accgap.shared.spec.experiment import MAX_DOMAINS
from accgap.shared.spec.loading import validate

SCHEMA_FILE = "accgap.schema.json"
FIRST_SAMPLES = 1000
USABLE_SHARE = 0.5  # leaves room for documents that turn out too short, or duplicates
FEWEST_SAMPLES = 10
FEW_SAMPLES = 300

Domains = dict[str, dict[str, Any]]


def examples() -> dict[str, str]:
    files = sorted(resources.files("accgap.examples").iterdir(), key=lambda file: file.name)
    return {file.name.removesuffix(".yaml"): file.read_text() for file in files if file.name.endswith(".yaml")}


def write(spec: Path, data: Path | None, example: str | None, reading: dict[str, Any]) -> Path:
    """Gives the schema's path. A schema that is there already stays."""
    if data and example:
        raise InputError("give --data or --example, not both")
    require_file(data, "--data", reading)
    if spec.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{spec} would hold YAML, so end its name in .yaml. A file of texts goes after --data")
    text = _example(example) if example else _render(spec, data, validate(ImportOptions, reading))
    schema = spec.with_name(SCHEMA_FILE)
    try:
        _create(spec, f"# yaml-language-server: $schema=./{SCHEMA_FILE}\n{text}")
        with suppress(FileExistsError):
            _create(schema, json.dumps(spec_schema(), indent=2) + "\n")
    except OSError as error:
        raise InputError(f"cannot write {error.filename} ({error.strerror}); give another name") from None
    return schema


def _create(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)


def _example(name: str) -> str:
    if name not in (found := examples()):
        raise InputError(f"there is no example called {name!r}; choose one of: {', '.join(found)}")
    return found[name]


def _render(spec: Path, data: Path | None, options: ImportOptions) -> str:
    domains: Domains = {"review": {"corpus": {"preset": "imdb"}, "samples": FIRST_SAMPLES}}
    if data:
        domains = _domains(data, os.path.relpath(data.absolute(), spec.parent.resolve()), options)
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    environment.filters["yaml"] = _inline
    template = environment.from_string(resources.files("accgap.cli").joinpath("starter.yaml.jinja").read_text())
    is_imported = any("texts" in domain for domain in domains.values())
    is_small = any(domain.get("samples", FIRST_SAMPLES) < FIRST_SAMPLES for domain in domains.values())
    return template.render(
        name=spec.stem, domains=domains, is_imported=is_imported, is_small=is_small, usual=DEFAULT_SAMPLES
    )


def _domains(data: Path, relative: str, options: ImportOptions) -> Domains:
    found, name = _inspect(data, options), data.resolve().name.partition(".")[0] or "texts"
    source = {"path": relative} | without_none(options.model_dump(exclude={"corpus"}))
    if found.kind == "corpus" or options.corpus:
        if found.text_field is None:
            raise InputError(f"say which of {', '.join(found.columns)} holds the text, with --text-field")
        samples = max(FEWEST_SAMPLES, min(FIRST_SAMPLES, int(USABLE_SHARE * found.humans(None))))
        if samples < FEW_SAMPLES:
            notice(f"With {samples} samples the detectors may learn little. Give more texts if you can.")
        return {name: {"corpus": source, "samples": samples}}
    if len(named := found.domains()) == 1:
        return {named[0] or name: {"texts": source}}
    if len(named := [domain for domain in named if domain]) > MAX_DOMAINS:
        notice(
            f"A spec holds at most {MAX_DOMAINS} domains, so the other {len(named) - MAX_DOMAINS} are left out."
        )
    return {domain: {"texts": source | {"domain": domain}} for domain in named[:MAX_DOMAINS]}


def _inspect(data: Path, options: ImportOptions) -> DatasetSummary:
    """Read here as the service will read it, so that nothing has to be sent or started."""
    from accgap.shared.importing.importer import import_files

    with tempfile.TemporaryDirectory() as folder:
        found = import_files(
            files_under(data), options, Path(folder, "rows"), load_settings().max_dataset_bytes
        )
    notice(display_data.describe(str(data), found))
    return found


def _inline(value: object) -> str:
    """As YAML that fits inside a line, quoted where a name needs it."""
    as_list = yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=2**20)
    return as_list.strip()[1:-1]
