"""A spec as a user writes it, where it may name local paths."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from accgap.shared.errors import InputError, at_field
from accgap.shared.importing.upload import ImportOptions
from accgap.shared.spec.domains import Corpus, Texts
from accgap.shared.spec.experiment import Spec
from accgap.shared.spec.loading import MAX_SPEC_BYTES, parse_document, validate

AnyPath = str | os.PathLike[str]
Upload = Callable[[Path, ImportOptions], str]
Section = dict[str, Any]


class LocalSpec:
    def __init__(self, source: AnyPath | Mapping[str, Any] | Spec, folder: Path | None = None) -> None:
        """Checked at once. Its paths start from `folder`: by default a file's own, or the working one."""
        if isinstance(source, str | os.PathLike):
            document, own_folder = _read(local_path(source)), local_path(source).parent
        else:
            document, own_folder = source, Path()
        self._json = _as_json(document)
        self._folder = folder or own_folder
        validate(Spec, self.with_uploads(lambda _path, _options: "0" * 32))

    def with_uploads(self, upload: Upload) -> dict[str, Any]:
        """The spec to submit, with a `dataset` for each `path`, and model folders made absolute."""
        spec: Section = json.loads(self._json)
        for field, source, model in _sources(spec):
            if "path" in source:
                with at_field(field):
                    self._replace_path(source, model, upload)
        for section, key in product(_model_sections(spec), ("model", "second_model")):
            if str(section.get(key)).startswith((".", "~")) and section.get("provider") is None:
                section[key] = str(self._locate(section[key]).resolve())
        return spec

    def _replace_path(self, source: Section, model: type[Corpus | Texts], upload: Upload) -> None:
        if "dataset" in source:
            raise InputError("give `path` or `dataset`, not both")
        path = self._locate(str(source.pop("path")))
        if not path.exists():
            raise InputError(f"there is no {path}; a relative path starts from the spec's folder", field="path")
        options = {key: source.pop(key) for key in upload_keys(model) & source.keys()}
        source["dataset"] = upload(path, validate(ImportOptions, options | {"corpus": model is Corpus}))

    def _locate(self, path: str) -> Path:
        return self._folder / local_path(path)


def local_path(path: AnyPath) -> Path:
    return Path(os.path.expanduser(path))  # noqa: PTH111 - pathlib's raises where `~name` is no user


def upload_keys(model: type[Corpus | Texts]) -> set[str]:
    """The keys beside a `path` that say how to read the file, and so go with the upload."""
    return ImportOptions.model_fields.keys() - model.model_fields.keys() - {"corpus"}


def _read(path: Path) -> object:
    try:
        with path.open("rb") as file:
            return parse_document(file.read(MAX_SPEC_BYTES + 1), is_json=path.suffix.lower() == ".json")
    except OSError as error:
        raise InputError(f"{path} cannot be read ({error.strerror}); `accgap init` writes a spec") from None


def _as_json(document: object) -> bytes:
    """Paths and dates are passed on as they print, to be judged with the field's name."""
    try:
        return to_json(document, fallback=str)
    except ValueError as error:
        raise InputError(f"the spec holds something other than text and numbers ({error})") from None


def _sources(spec: Section) -> Iterator[tuple[str, Section, type[Corpus | Texts]]]:
    for name, domain in _entries(spec, "domains").items():
        yield f"domains.{name}.corpus", _section(domain, "corpus"), Corpus
        yield f"domains.{name}.texts", _section(domain, "texts"), Texts
    for name, generator in _entries(spec, "generators").items():
        yield f"generators.{name}.finetune.corpus", _section(_section(generator, "finetune"), "corpus"), Corpus


def _model_sections(spec: Section) -> Iterator[Section]:
    yield _section(spec, "detector")
    yield from _entries(spec, "generators").values()
    yield from _entries(spec, "baselines").values()


def _entries(parent: Section, key: str) -> dict[str, Section]:
    return {name: _section(parent[key], name) for name in _section(parent, key)}


def _section(parent: Section, key: str) -> Section:
    """Empty where it is no mapping, which validation then reports."""
    found = parent.get(key)
    return found if isinstance(found, dict) else {}
